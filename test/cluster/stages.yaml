# What kwok does in place of a kubelet. stages.go fills in the capitals.
# Nodes and pods get no addresses, because there is nothing to reach.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-boots}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.metadata.labels["BROKEN_LABEL"]', operator: NotIn, values: ["true"]}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  delay: {durationMilliseconds: NODE_READY}
  next:
    # Karpenter's kwok provider reports the claim's requests as capacity.
    statusTemplate: |
      phase: Running
      capacity:
      {{ YAML .status.allocatable 1 }}
      conditions:
      - type: Ready
        status: "True"
        reason: KubeletReady
        message: ready
        lastHeartbeatTime: {{ Now | Quote }}
        lastTransitionTime: {{ Now | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-fails-to-boot}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.metadata.labels["BROKEN_LABEL"]', operator: In, values: ["true"]}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["False"]}
  next:
    statusTemplate: |
      conditions:
      - type: Ready
        status: "False"
        reason: KubeletNotReady
        message: container runtime is down
        lastHeartbeatTime: {{ Now | Quote }}
        lastTransitionTime: {{ Now | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
  delay: {durationMilliseconds: POD_READY}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
      - {type: ContainersReady, status: "True", lastTransitionTime: {{ $now }} }
      - {type: Ready, status: "True", lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: true
        restartCount: 0
        state: {running: {startedAt: {{ $now }} } }
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stops}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  delay: {durationMilliseconds: POD_STOP}
  next: {delete: true}
