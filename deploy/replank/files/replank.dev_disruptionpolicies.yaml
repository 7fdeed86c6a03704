---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: disruptionpolicies.replank.dev
spec:
  group: replank.dev
  names:
    kind: DisruptionPolicy
    listKind: DisruptionPolicyList
    plural: disruptionpolicies
    shortNames:
    - dp
    singular: disruptionpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.drifted
      name: Drifted
      type: integer
    - jsonPath: .status.draining
      name: Draining
      type: integer
    - jsonPath: .status.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Halted")].status
      name: Halted
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DisruptionPolicy says which NodePools Replank looks after, and
          within which limits.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what the operator asks for. Only the choice of pools
              is required.
            properties:
              budgets:
                description: |-
                  Budgets limit how many nodes of a pool are disturbed at once. The
                  default is the NodePool's own, less the handover line.
                items:
                  description: Budget is Karpenter's budget with a time zone.
                  properties:
                    duration:
                      description: Duration is a length of time in Go's syntax, such
                        as 90s or 1h30m.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than zero
                        rule: duration(self) > duration('0s')
                    nodes:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Nodes is a count, or a percentage that rounds up.
                      pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must not be negative
                        rule: type(self) in [string] || self >= 0
                    reasons:
                      description: Reasons defaults to all of them. An empty list
                        matches none.
                      items:
                        description: Reason is why a node is disrupted.
                        enum:
                        - Drifted
                        - Empty
                        - Underutilized
                        - Expiring
                        - Requested
                        type: string
                      type: array
                    schedule:
                      description: Cron is a five-field cron line or a macro such
                        as @daily.
                      maxLength: 256
                      pattern: ^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*([0-9*?,/-]+\s+){3}[0-9A-Za-z*?,/-]+\s+[0-9A-Za-z*?,/-]+\s*)$
                      type: string
                      x-kubernetes-validations:
                      - message: minutes run from 0 to 59
                        rule: '!self.matches(r''^\s*(\S*[,-])?([6-9]\d|\d{3,})\b'')'
                      - message: hours run from 0 to 23
                        rule: '!self.matches(r''^\s*(\S+\s+){1}(\S*[,-])?(2[4-9]|[3-9]\d|\d{3,})\b'')'
                      - message: days of the month run from 1 to 31
                        rule: '!self.matches(r''^\s*(\S+\s+){2}(\S*[,-])?(0+|3[2-9]|[4-9]\d|\d{3,})\b'')'
                      - message: months run from 1 to 12
                        rule: '!self.matches(r''^\s*(\S+\s+){3}(\S*[,-])?(0+|1[3-9]|[2-9]\d|\d{3,})\b'')'
                      - message: days of the week run from 0 (Sunday) to 6
                        rule: '!self.matches(r''^\s*(\S+\s+){4}(\S*[,-])?(0?[7-9]|[1-9]\d+)\b'')'
                      - message: the week begins on Sunday, so a range cannot end
                          there; write SAT,SUN
                        rule: '!self.matches(r''(?i)(mon|tue|wed|thu|fri|sat)-sun'')'
                      - message: that date never comes
                        rule: '!self.matches(r''(?i)^\s*(\S+\s+){2}(3[01]\s+(0?2|feb)|31\s+(0?[469]|11|apr|jun|sep|nov))\s+[*?]\s*$'')'
                    timeZone:
                      description: TimeZone is an IANA name. The default is UTC.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IANA name such as Europe/Berlin
                        rule: self != 'Local' && !self.contains(':') && timestamp('2024-01-01T00:00:00Z').getHours(self)
                          >= 0
                  required:
                  - nodes
                  type: object
                  x-kubernetes-validations:
                  - message: schedule and duration come together
                    rule: has(self.schedule) == has(self.duration)
                  - message: timeZone needs a schedule
                    rule: has(self.schedule) || !has(self.timeZone)
                maxItems: 50
                type: array
              consolidation:
                description: Consolidation bounds the moves that are made only to
                  save money.
                properties:
                  cooldown:
                    description: Cooldown is how long a workload rests after each
                      of its replicas has moved once. The default is 1h.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  minSaving:
                    description: MinSaving is a share of the price of the nodes that
                      a plan removes. The default is 5%.
                    pattern: ^(100|[0-9]{1,2})%$
                    type: string
                type: object
              deadline:
                description: Deadline lets a patch override do-not-disrupt pods and
                  PDBs. Off by default.
                properties:
                  after:
                    description: After is how long a node may stay drifted before
                      its pods lose their protection.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  notice:
                    description: Notice is the least time between the announcement
                      and the override. The default is 24h, or After if that is shorter.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                required:
                - after
                type: object
              drain:
                description: Drain tunes how a node is emptied.
                properties:
                  loadBalancerDelay:
                    description: LoadBalancerDelay runs from a node's exclusion from
                      load balancers to its deletion. The default is 30s.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  ownerlessPods:
                    description: OwnerlessPods says whether a pod that nothing would
                      recreate holds its node. The default is Block.
                    enum:
                    - Block
                    - Evict
                    type: string
                  timeout:
                    description: Timeout undoes a drain that makes no progress for
                      this long. The default is 15m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                type: object
              headroom:
                description: Headroom is the share of CPU and memory that plans leave
                  free.
                pattern: ^[0-9]{1,2}%$
                type: string
              mode:
                default: Observe
                description: Mode is Observe, which changes nothing, or Enforce.
                enum:
                - Observe
                - Enforce
                type: string
              nodePoolSelector:
                description: NodePoolSelector chooses the pools by label.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              nodePools:
                description: NodePools names the pools.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              pace:
                description: Pace limits how many drains of a pool start in any sliding
                  period.
                items:
                  description: Pace lets at most Nodes drains start in any period
                    of length Per.
                  properties:
                    nodes:
                      minimum: 1
                      type: integer
                    per:
                      description: Duration is a length of time in Go's syntax, such
                        as 90s or 1h30m.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than zero
                        rule: duration(self) > duration('0s')
                    reasons:
                      description: Reasons defaults to all but Empty.
                      items:
                        description: Reason is why a node is disrupted.
                        enum:
                        - Drifted
                        - Empty
                        - Underutilized
                        - Expiring
                        - Requested
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - nodes
                  - per
                  type: object
                maxItems: 50
                type: array
              rollout:
                description: Rollout says how a new image or template is proven and
                  spread.
                properties:
                  after:
                    description: After names pools whose rollout must finish before
                      one starts here.
                    items:
                      type: string
                    type: array
                  approval:
                    description: Approval Manual holds each revision until `replank
                      approve`.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  canary:
                    description: Canary is the first step of a rollout for drift.
                    properties:
                      nodes:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Nodes is a count or a percentage. The default
                          is 1, and 0 turns the canary off.
                        pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must not be negative
                          rule: type(self) in [string] || self >= 0
                      soak:
                        description: Soak is how long moved pods must stay Ready.
                          The default is 5m.
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                    type: object
                  denyImages:
                    description: DenyImages lists image IDs or names, with * and ?
                      as wildcards, that are never launched.
                    items:
                      type: string
                    type: array
                  gates:
                    description: Gates must all pass for a rollout to go on.
                    items:
                      description: Gate passes while its PromQL query returns at least
                        one sample and no sample is zero.
                      properties:
                        name:
                          minLength: 1
                          type: string
                        query:
                          minLength: 1
                          type: string
                      required:
                      - name
                      - query
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  minImageAge:
                    description: MinImageAge holds an image until it is this old.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  nodeStartTimeout:
                    description: NodeStartTimeout is how long a replacement has to
                      become usable. The default is 10m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  podStartTimeout:
                    description: PodStartTimeout is how long a moved pod has to become
                      Ready. The default is 10m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: duration(self) > duration('0s')
                  zoneOrder:
                    description: ZoneOrder OneAtATime keeps all drains in flight in
                      one zone.
                    enum:
                    - Any
                    - OneAtATime
                    type: string
                type: object
              suspend:
                description: Suspend stops all evictions and launches.
                type: boolean
              windows:
                description: 'Windows: where any is given for a reason, drains start
                  only inside one.'
                items:
                  description: Window is a recurring time in which drains may start.
                  properties:
                    duration:
                      description: Duration is a length of time in Go's syntax, such
                        as 90s or 1h30m.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than zero
                        rule: duration(self) > duration('0s')
                    reasons:
                      description: Reasons defaults to all but Empty.
                      items:
                        description: Reason is why a node is disrupted.
                        enum:
                        - Drifted
                        - Empty
                        - Underutilized
                        - Expiring
                        - Requested
                        type: string
                      minItems: 1
                      type: array
                    schedule:
                      description: Cron is a five-field cron line or a macro such
                        as @daily.
                      maxLength: 256
                      pattern: ^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*([0-9*?,/-]+\s+){3}[0-9A-Za-z*?,/-]+\s+[0-9A-Za-z*?,/-]+\s*)$
                      type: string
                      x-kubernetes-validations:
                      - message: minutes run from 0 to 59
                        rule: '!self.matches(r''^\s*(\S*[,-])?([6-9]\d|\d{3,})\b'')'
                      - message: hours run from 0 to 23
                        rule: '!self.matches(r''^\s*(\S+\s+){1}(\S*[,-])?(2[4-9]|[3-9]\d|\d{3,})\b'')'
                      - message: days of the month run from 1 to 31
                        rule: '!self.matches(r''^\s*(\S+\s+){2}(\S*[,-])?(0+|3[2-9]|[4-9]\d|\d{3,})\b'')'
                      - message: months run from 1 to 12
                        rule: '!self.matches(r''^\s*(\S+\s+){3}(\S*[,-])?(0+|1[3-9]|[2-9]\d|\d{3,})\b'')'
                      - message: days of the week run from 0 (Sunday) to 6
                        rule: '!self.matches(r''^\s*(\S+\s+){4}(\S*[,-])?(0?[7-9]|[1-9]\d+)\b'')'
                      - message: the week begins on Sunday, so a range cannot end
                          there; write SAT,SUN
                        rule: '!self.matches(r''(?i)(mon|tue|wed|thu|fri|sat)-sun'')'
                      - message: that date never comes
                        rule: '!self.matches(r''(?i)^\s*(\S+\s+){2}(3[01]\s+(0?2|feb)|31\s+(0?[469]|11|apr|jun|sep|nov))\s+[*?]\s*$'')'
                    timeZone:
                      description: TimeZone is an IANA name. The default is UTC.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IANA name such as Europe/Berlin
                        rule: self != 'Local' && !self.contains(':') && timestamp('2024-01-01T00:00:00Z').getHours(self)
                          >= 0
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 50
                type: array
            type: object
            x-kubernetes-validations:
            - message: set one of nodePools and nodePoolSelector
              rule: has(self.nodePools) != has(self.nodePoolSelector)
          status:
            description: Status is what Replank reports about a policy's pools.
            properties:
              blocked:
                description: Blocked counts nodes that should go and that something
                  other than a limit holds.
                type: integer
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              draining:
                type: integer
              drifted:
                type: integer
              launching:
                type: integer
              nodes:
                type: integer
              observedGeneration:
                format: int64
                type: integer
              pools:
                items:
                  description: |-
                    PoolStatus reports one pool. Its halt and drain starts are also the memory
                    that outlives a lost log.
                  properties:
                    blocked:
                      description: Blocked counts nodes that should go and that something
                        other than a limit holds.
                      type: integer
                    draining:
                      type: integer
                    drifted:
                      type: integer
                    halt:
                      description: Halt is why the rollout of a revision stopped.
                      properties:
                        at:
                          format: date-time
                          type: string
                        message:
                          description: Message gives the evidence, the last good image
                            and how to pin it.
                          type: string
                        reason:
                          type: string
                        revision:
                          type: string
                      required:
                      - at
                      - message
                      - reason
                      - revision
                      type: object
                    launching:
                      type: integer
                    name:
                      type: string
                    nodes:
                      type: integer
                    phase:
                      description: Phase is that of the pool's rollout.
                      type: string
                    revision:
                      description: Revision is what `replank approve` approves.
                      type: string
                    starts:
                      description: Starts are the drains that still count against
                        a pace.
                      items:
                        description: Start is when a drain began to disturb its node.
                        properties:
                          at:
                            format: date-time
                            type: string
                          command:
                            type: string
                          reason:
                            description: Reason is why a node is disrupted.
                            enum:
                            - Drifted
                            - Empty
                            - Underutilized
                            - Expiring
                            - Requested
                            type: string
                        required:
                        - at
                        - command
                        - reason
                        type: object
                      type: array
                  required:
                  - name
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
