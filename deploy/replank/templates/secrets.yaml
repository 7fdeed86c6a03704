{{- if .Values.credentials.create }}
{{- $users := list "replank" "subscriber" }}
{{- if include "replank.ownNATS" . }}
{{- $users = concat $users (list "ingest" "projector" "decider" "actuator" "mirror" "route") }}
{{- end }}
{{- range $user := $users }}
{{- $name := include "replank.secret" $user }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "replank.metadata" (list $ $name) | nindent 2 }}
data:
  user: {{ b64enc $user }}
  password: {{ lookup "v1" "Secret" $.Release.Namespace $name | dig "data" "password" (randAlpha 40 | b64enc) }}
{{- end }}

{{- if and .Values.nats.tls.enabled (not .Values.nats.tls.secretName) }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace "replank-nats-tls").data }}
{{- if not $data }}
{{- $service := printf "replank-nats.%s.svc" .Release.Namespace }}
{{- $ca := genCA "replank-nats-ca" 3650 }}
{{- /* Loopback is for kubectl port-forward. */}}
{{- $cert := genSignedCert $service (list "127.0.0.1") (list $service (print "*." $service) "localhost") 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "replank.metadata" (list . "replank-nats-tls") | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
