{{- if eq .Values.profile "single" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "replank.metadata" (list . "replank") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  {{- include "replank.volumeClaim" . | nindent 2 }}
{{- end }}
