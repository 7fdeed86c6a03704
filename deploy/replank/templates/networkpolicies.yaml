{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $components := include "replank.components" . | fromYaml | keys | sortAlpha }}
{{- $roles := dict "matchLabels" (dict "app.kubernetes.io/name" "replank") "matchExpressions" (list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" $components)) }}
{{- $nats := dict "matchLabels" (include "replank.selector" "nats" | fromYaml) }}
{{- $dns := "{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}" }}
{{- if and .Values.monitoring.serviceMonitor (not $policy.metricsFrom) }}
{{- fail "the NetworkPolicy would keep Prometheus out; name it in networkPolicy.metricsFrom" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "replank.metadata" (list . "replank") | nindent 2 }}
spec:
  podSelector: {{ toJson $roles }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- with $policy.metricsFrom }}
  ingress:
    - {from: {{ toJson . }}, ports: [{port: 9464}]}
  {{- end }}
  {{- with $policy.egress }}
  egress:
    - {{ $dns }}
    - {to: [{podSelector: {{ toJson $nats }}}], ports: [{port: 4222}]}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if include "replank.ownNATS" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "replank.metadata" (list . "replank-nats") | nindent 2 }}
spec:
  podSelector: {{ toJson $nats }}
  policyTypes: [Ingress, Egress]
  ingress:
    - {from: {{ prepend $policy.subscribersFrom (dict "podSelector" $roles) | toJson }}, ports: [{port: 4222}]}
    - {from: [{podSelector: {{ toJson $nats }}}], ports: [{port: 6222}]}
  egress:
    - {{ $dns }}
    - {to: [{podSelector: {{ toJson $nats }}}], ports: [{port: 6222}]}
{{- end }}
{{- end }}
