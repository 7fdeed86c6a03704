{{/* Templates that take a list take the root context first. */}}

{{- define "replank.selector" -}}
app.kubernetes.io/name: replank
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "replank.labels" -}}
app.kubernetes.io/name: replank
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* (root, name) */}}
{{- define "replank.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "replank.labels" $root | nindent 2 }}
{{- end }}

{{/* The settings of each Deployment, by component. */}}
{{- define "replank.components" -}}
{{- if eq .Values.profile "single" }}{{ toYaml (dict "single" .Values.single) }}{{ else }}{{ toYaml .Values.roles }}{{ end }}
{{- end }}

{{/* The name of a component's Deployment and ServiceAccount. */}}
{{- define "replank.name" -}}
{{- if eq . "single" }}replank{{ else }}replank-{{ . }}{{ end }}
{{- end }}

{{/* Not empty if the chart runs a NATS cluster. */}}
{{- define "replank.ownNATS" -}}
{{- if and (eq .Values.profile "roles") (not .Values.nats.external.url) }}true{{ end }}
{{- end }}

{{/* (root, prefix, port): the three servers, with commas. */}}
{{- define "replank.natsServers" -}}
{{- range $i := until 3 }}{{ if $i }},{{ end }}{{ index $ 1 }}replank-nats-{{ $i }}.replank-nats.{{ (first $).Release.Namespace }}.svc:{{ last $ }}{{ end }}
{{- end }}

{{- define "replank.tlsSecret" -}}
{{ .Values.nats.tls.secretName | default "replank-nats-tls" }}
{{- end }}

{{/* The Secret of a NATS user. The command line looks for those of replank and subscriber. */}}
{{- define "replank.secret" -}}
{{- if eq . "replank" }}replank-nats{{ else }}replank-nats-{{ . }}{{ end }}
{{- end }}

{{/* (variable, user, key) */}}
{{- define "replank.secretVariable" -}}
- name: {{ first . }}
  valueFrom: {secretKeyRef: {name: {{ include "replank.secret" (index . 1) }}, key: {{ last . }}}}
{{- end }}

{{- define "replank.mebibytes" -}}
{{ mul (regexFind "^[0-9]+" .) (hasSuffix "Gi" . | ternary 1024 1) }}
{{- end }}
