{{- $components := list }}
{{- if eq .Values.profile "roles" }}{{ $components = keys .Values.roles | sortAlpha }}{{ end }}
{{- if include "replank.ownNATS" . }}{{ $components = append $components "nats" }}{{ end }}
{{- range $components }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "replank.metadata" (list $ (include "replank.name" .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if ne . "nats" }}
  # While ingest or NATS is down no role is ready, and that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "replank.selector" . | nindent 6 }}
{{- end }}
