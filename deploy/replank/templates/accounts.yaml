{{- range $component, $settings := include "replank.components" . | fromYaml }}
{{- $name := include "replank.name" $component }}
{{- $subject := dict "kind" "ServiceAccount" "name" $name "namespace" $.Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "replank.metadata" (list $ $name) | nindent 2 }}
  annotations: {{ toJson $settings.serviceAccountAnnotations }}
{{- range get (dict "ingest" (list "read") "actuator" (list "read" "write") "single" (list "read" "write")) $component | default list }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: replank-{{ $component }}-{{ . }}
  labels:
    {{- include "replank.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: replank-{{ . }}}
subjects: [{{ toJson $subject }}]
{{- end }}
{{- if ne $component "single" }}
{{- $lease := printf "replank-%s-%s" (lower $.Values.cluster | replace "_" "-") $component }}
---
# Made here, because RBAC cannot limit create to one name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "replank.metadata" (list $ $lease) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "replank.metadata" (list $ $name) | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $lease }}], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "replank.metadata" (list $ $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{{ toJson $subject }}]
{{- end }}
{{- end }}
---
# For people who run history, replay, export and events. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "replank.metadata" (list . "replank-auditor") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [replank-nats, replank-nats-subscriber], verbs: [get]}
