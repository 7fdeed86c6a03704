{{- /* A template, since Helm never upgrades what is in crds/. */}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/replank.dev_disruptionpolicies.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
