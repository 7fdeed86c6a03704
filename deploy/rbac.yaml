# The least that Replank needs. docs/running.md says which role needs which part.
apiVersion: v1
kind: Namespace
metadata:
  name: replank
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: replank
  namespace: replank
---
# Ingest watches these, and the actuator reads them again before it acts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: replank-read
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: replank-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: replank-read}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-ingest, namespace: replank}
  - {kind: ServiceAccount, name: replank-actuator, namespace: replank}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: replank-write
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: replank-write}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-actuator, namespace: replank}
---
# The rest is for roles in separate processes, with --lease-namespace replank and the default --cluster.
# The Leases are made here, because the right to create one cannot be limited to its name.
apiVersion: v1
kind: ServiceAccount
metadata: {name: replank-ingest, namespace: replank}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: replank-default-ingest, namespace: replank}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: replank-ingest, namespace: replank}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [replank-default-ingest], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: replank-ingest, namespace: replank}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: replank-ingest}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-ingest, namespace: replank}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: replank-projector, namespace: replank}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: replank-default-projector, namespace: replank}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: replank-projector, namespace: replank}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [replank-default-projector], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: replank-projector, namespace: replank}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: replank-projector}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-projector, namespace: replank}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: replank-decider, namespace: replank}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: replank-default-decider, namespace: replank}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: replank-decider, namespace: replank}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [replank-default-decider], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: replank-decider, namespace: replank}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: replank-decider}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-decider, namespace: replank}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: replank-actuator, namespace: replank}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: replank-default-actuator, namespace: replank}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: replank-actuator, namespace: replank}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [replank-default-actuator], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: replank-actuator, namespace: replank}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: replank-actuator}
subjects:
  - {kind: ServiceAccount, name: replank, namespace: replank}
  - {kind: ServiceAccount, name: replank-actuator, namespace: replank}
