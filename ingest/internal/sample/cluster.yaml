apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
  annotations: {karpenter.k8s.aws/ec2nodeclass-hash: "11"}
spec:
  amiSelectorTerms: [{alias: al2023@v20260101}]
  userData: SECRET
  role: SECRET
status:
  amis:
  - id: ami-old
    name: al2023-old
    requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
  subnets:
  - {id: subnet-b, zone: eu-west-1b, zoneID: euw1-az2}
  - {id: subnet-a, zone: eu-west-1a, zoneID: euw1-az1}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general, uid: pool-1}
spec:
  template:
    metadata:
      annotations: {token: SECRET}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge]}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: replank.dev/v1alpha1
kind: DisruptionPolicy
metadata: {name: general}
spec:
  nodePools: [general]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: general-1
  uid: claim-1
  creationTimestamp: "2026-03-01T10:00:00+01:00"
  labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/zone: eu-west-1a, karpenter.sh/capacity-type: on-demand}
status:
  nodeName: node-1
  imageID: ami-old
  conditions:
  - {type: Launched, status: "True"}
  - {type: Registered, status: "True"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-03-01T09:01:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  uid: node-1
  annotations: {note: SECRET}
  labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/zone: eu-west-1a, karpenter.sh/capacity-type: on-demand}
status:
  capacity: {cpu: "2", memory: 7Gi, pods: "29"}
  conditions:
  - {type: Ready, status: "True", lastHeartbeatTime: "2026-03-02T00:00:00Z", lastTransitionTime: "2026-03-01T09:01:00Z"}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web-1, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, command: [SECRET], resources: {limits: {cpu: 100m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1-a
  namespace: shop
  uid: pod-1
  labels: {app: web}
  annotations:
    note: |
      SECRET für später
      - not an item
      ---
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: set-1, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: main, env: [{name: KEY, value: SECRET}], resources: {requests: {cpu: 100m}}}]
status: {phase: Running, startTime: "2026-03-01T09:02:00Z"}
---
apiVersion: v1
kind: Pod
metadata: {name: done, namespace: shop, uid: pod-2}
spec: {nodeName: node-1}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata: {name: dns, namespace: kube-system, uid: pod-3}
spec: {nodeName: node-2}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {minAvailable: 1, selector: {}}
