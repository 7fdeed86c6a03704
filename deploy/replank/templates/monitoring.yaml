{{- $monitoring := .Values.monitoring }}
apiVersion: v1
kind: Service
metadata:
  {{- include "replank.metadata" (list . "replank-metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  # NATS's pods match too, but have no port of this name.
  selector: {app.kubernetes.io/name: replank}
  ports: [{name: metrics, port: 9464, targetPort: metrics}]
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "replank.metadata" (list . "replank") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "replank.selector" "metrics" | nindent 6 }}
  endpoints: [{port: metrics, interval: 30s}]
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "replank.metadata" (list . "replank") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "replank.metadata" (list . "replank-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  replank.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
