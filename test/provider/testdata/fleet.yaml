apiVersion: v1
kind: Namespace
metadata: {name: web}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: web}
spec:
  # moto cannot serve an alias. The newest image of this name wins.
  amiFamily: Bottlerocket
  amiSelectorTerms: [{name: "web-*", owner: self}]
  instanceProfile: nodes
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: test}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: test}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: web}
spec:
  template:
    metadata:
      labels: {example.com/team: web}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: web}
      taints: [{key: example.com/team, value: web, effect: NoSchedule}]
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c5, m5, m6i]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["8"]}
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: Never
    budgets: [{nodes: "2"}, {nodes: "0"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: web, name: web}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {example.com/team: web}
      tolerations: [{key: example.com/team, value: web}]
      topologySpreadConstraints:
      - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
      containers:
      - {name: main, image: "example.com/app:1", resources: {requests: {cpu: 500m, memory: 512Mi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: web, name: web}
spec:
  maxUnavailable: 2
  selector: {matchLabels: {app: web}}
---
apiVersion: replank.dev/v1alpha1
kind: DisruptionPolicy
metadata: {name: web}
spec:
  nodePools: [web]
  mode: Enforce
  rollout: {canary: {soak: 5s}}
  drain: {loadBalancerDelay: 2s}
