# Ingest watches these, and the actuator reads them again before it acts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: replank-read
  labels:
    {{- include "replank.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.kwok.sh]
    resources: [kwoknodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers]
    verbs: [list, watch]
  - apiGroups: [replank.dev]
    resources: [disruptionpolicies]
    verbs: [list, watch]
---
# Only the actuator writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: replank-write
  labels:
    {{- include "replank.labels" . | nindent 4 }}
rules:
  # Taints, the command annotation and the load-balancer exclusion.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # patch surges a pod. delete serves only a policy's deadline.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [create, delete]
  # A claim blocks its pool's deletion, which OwnerReferencesPermissionEnforcement checks against this.
  - apiGroups: [karpenter.sh]
    resources: [nodepools/finalizers]
    verbs: [update]
  - apiGroups: [replank.dev]
    resources: [disruptionpolicies/status]
    verbs: [patch]
---
# For people who run pause, resume, abort, approve and replace. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: replank-operator
  labels:
    {{- include "replank.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, patch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, patch]
  - apiGroups: [replank.dev]
    resources: [disruptionpolicies]
    verbs: [list]
