{{/* (root, component): what every pod's spec has. */}}
{{- define "replank.pod" -}}
{{- $values := (first .).Values }}
{{- $selector := include "replank.selector" (last .) -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- range $field, $value := pick $values.pods "nodeSelector" "tolerations" "priorityClassName" | merge (pick $values "imagePullSecrets") }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- if ne (last .) "single" }}
{{- $peers := dict "matchLabels" (fromYaml $selector) }}
{{- $sameNode := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $peers }}
affinity:
  podAntiAffinity:
    {{- if eq $values.pods.spread "hard" }}
    requiredDuringSchedulingIgnoredDuringExecution: [{{ toJson $sameNode }}]
    {{- else }}
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: {{ toJson $sameNode }}}]
    {{- end }}
topologySpreadConstraints:
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {{ toJson $peers }}}
{{- end }}
{{- end }}

{{- define "replank.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "replank.volumeClaim" -}}
accessModes: [ReadWriteOnce]
resources: {requests: {storage: {{ .Values.storage.size }}}}
{{- with .Values.storage.className }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}
