// Package policy is the DisruptionPolicy API: its schema, its defaults, its
// validation and the meaning of its schedules.
//
// +groupName=replank.dev
// +versionName=v1alpha1
package policy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Kind is the API kind of a policy.
const Kind = "DisruptionPolicy"

// Resource names policies on the API server.
var Resource = schema.GroupVersionResource{Group: "replank.dev", Version: "v1alpha1", Resource: "disruptionpolicies"}

// DisruptionPolicy says which NodePools Replank looks after, and within which limits.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=dp
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name=Drifted,type=integer,JSONPath=`.status.drifted`
// +kubebuilder:printcolumn:name=Draining,type=integer,JSONPath=`.status.draining`
// +kubebuilder:printcolumn:name=Blocked,type=integer,JSONPath=`.status.blocked`
// +kubebuilder:printcolumn:name=Halted,type=string,JSONPath=`.status.conditions[?(@.type=="Halted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type DisruptionPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitempty"`
}

// Reason is why a node is disrupted.
//
// +kubebuilder:validation:Enum=Drifted;Empty;Underutilized;Expiring;Requested
type Reason string

// The reasons.
const (
	Drifted       Reason = "Drifted"
	Empty         Reason = "Empty"
	Underutilized Reason = "Underutilized"
	Expiring      Reason = "Expiring"
	Requested     Reason = "Requested"
)

// Reasons lists every reason, the most urgent first.
var Reasons = []Reason{Empty, Requested, Expiring, Drifted, Underutilized}

// The values of the enumerated fields.
const (
	Observe    = "Observe"
	Enforce    = "Enforce"
	AnyZone    = "Any"
	OneAtATime = "OneAtATime"
	Automatic  = "Automatic"
	Manual     = "Manual"
	Block      = "Block"
	Evict      = "Evict"
)

// Spec is what the operator asks for. Only the choice of pools is required.
//
// +kubebuilder:validation:XValidation:rule="has(self.nodePools) != has(self.nodePoolSelector)",message="set one of nodePools and nodePoolSelector"
type Spec struct {
	// NodePools names the pools.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:MinLength=1
	NodePools []string `json:"nodePools,omitempty"`
	// NodePoolSelector chooses the pools by label.
	NodePoolSelector *metav1.LabelSelector `json:"nodePoolSelector,omitempty"`
	// Mode is Observe, which changes nothing, or Enforce.
	// +kubebuilder:validation:Enum=Observe;Enforce
	// +kubebuilder:default=Observe
	Mode string `json:"mode,omitempty"`
	// Suspend stops all evictions and launches.
	Suspend bool `json:"suspend,omitempty"`
	// Budgets limit how many nodes of a pool are disturbed at once. The
	// default is the NodePool's own, less the handover line.
	// +kubebuilder:validation:MaxItems=50
	Budgets []Budget `json:"budgets,omitempty"`
	// Pace limits how many drains of a pool start in any sliding period.
	// +kubebuilder:validation:MaxItems=50
	Pace []Pace `json:"pace,omitempty"`
	// Windows: where any is given for a reason, drains start only inside one.
	// +kubebuilder:validation:MaxItems=50
	Windows []Window `json:"windows,omitempty"`
	Rollout Rollout  `json:"rollout,omitempty,omitzero"`
	// Headroom is the share of CPU and memory that plans leave free.
	// +kubebuilder:validation:Pattern=`^[0-9]{1,2}%$`
	Headroom      string        `json:"headroom,omitempty"`
	Consolidation Consolidation `json:"consolidation,omitempty,omitzero"`
	Drain         Drain         `json:"drain,omitempty,omitzero"`
	// Deadline lets a patch override do-not-disrupt pods and PDBs. Off by default.
	Deadline *Deadline `json:"deadline,omitempty"`
}

// Duration is a length of time in Go's syntax, such as 90s or 1h30m.
//
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Budget is Karpenter's budget with a time zone.
//
// +kubebuilder:validation:XValidation:rule="has(self.schedule) == has(self.duration)",message="schedule and duration come together"
// +kubebuilder:validation:XValidation:rule=`has(self.schedule) || !has(self.timeZone)`,message="timeZone needs a schedule"
type Budget struct {
	// Nodes is a count, or a percentage that rounds up.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^((100|[0-9]{1,2})%|[0-9]+)$`
	// +kubebuilder:validation:XValidation:rule=`type(self) in [string] || self >= 0`,message="must not be negative"
	Nodes intstr.IntOrString `json:"nodes"`
	// Reasons defaults to all of them. An empty list matches none.
	// +optional
	Reasons  []Reason `json:"reasons,omitzero"`
	Schedule Cron     `json:"schedule,omitempty"`
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	Duration Duration `json:"duration,omitempty"`
	// TimeZone is an IANA name. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self != 'Local' && !self.contains(':') && timestamp('2024-01-01T00:00:00Z').getHours(self) >= 0`,message="must be an IANA name such as Europe/Berlin"
	TimeZone string `json:"timeZone,omitempty"`
}

// Cron is a five-field cron line or a macro such as @daily.
//
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*([0-9*?,/-]+\s+){3}[0-9A-Za-z*?,/-]+\s+[0-9A-Za-z*?,/-]+\s*)$`
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^\s*(\S*[,-])?([6-9]\d|\d{3,})\b')`,message="minutes run from 0 to 59"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^\s*(\S+\s+){1}(\S*[,-])?(2[4-9]|[3-9]\d|\d{3,})\b')`,message="hours run from 0 to 23"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^\s*(\S+\s+){2}(\S*[,-])?(0+|3[2-9]|[4-9]\d|\d{3,})\b')`,message="days of the month run from 1 to 31"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^\s*(\S+\s+){3}(\S*[,-])?(0+|1[3-9]|[2-9]\d|\d{3,})\b')`,message="months run from 1 to 12"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^\s*(\S+\s+){4}(\S*[,-])?(0?[7-9]|[1-9]\d+)\b')`,message="days of the week run from 0 (Sunday) to 6"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'(?i)(mon|tue|wed|thu|fri|sat)-sun')`,message="the week begins on Sunday, so a range cannot end there; write SAT,SUN"
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'(?i)^\s*(\S+\s+){2}(3[01]\s+(0?2|feb)|31\s+(0?[469]|11|apr|jun|sep|nov))\s+[*?]\s*$')`,message="that date never comes"
type Cron string

// Pace lets at most Nodes drains start in any period of length Per.
type Pace struct {
	// +kubebuilder:validation:Minimum=1
	Nodes int `json:"nodes"`
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	Per Duration `json:"per"`
	// Reasons defaults to all but Empty.
	// +kubebuilder:validation:MinItems=1
	Reasons []Reason `json:"reasons,omitempty"`
}

// Window is a recurring time in which drains may start.
type Window struct {
	Schedule Cron `json:"schedule"`
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	Duration Duration `json:"duration"`
	// TimeZone is an IANA name. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self != 'Local' && !self.contains(':') && timestamp('2024-01-01T00:00:00Z').getHours(self) >= 0`,message="must be an IANA name such as Europe/Berlin"
	TimeZone string `json:"timeZone,omitempty"`
	// Reasons defaults to all but Empty.
	// +kubebuilder:validation:MinItems=1
	Reasons []Reason `json:"reasons,omitempty"`
}

// Rollout says how a new image or template is proven and spread.
type Rollout struct {
	Canary Canary `json:"canary,omitempty,omitzero"`
	// ZoneOrder OneAtATime keeps all drains in flight in one zone.
	// +kubebuilder:validation:Enum=Any;OneAtATime
	ZoneOrder string `json:"zoneOrder,omitempty"`
	// Approval Manual holds each revision until `replank approve`.
	// +kubebuilder:validation:Enum=Automatic;Manual
	Approval string `json:"approval,omitempty"`
	// MinImageAge holds an image until it is this old.
	MinImageAge Duration `json:"minImageAge,omitempty"`
	// DenyImages lists image IDs or names, with * and ? as wildcards, that are never launched.
	DenyImages []string `json:"denyImages,omitempty"`
	// After names pools whose rollout must finish before one starts here.
	After []string `json:"after,omitempty"`
	// Gates must all pass for a rollout to go on.
	// +kubebuilder:validation:MaxItems=20
	// +listType=map
	// +listMapKey=name
	Gates []Gate `json:"gates,omitempty"`
	// NodeStartTimeout is how long a replacement has to become usable. The default is 10m.
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	NodeStartTimeout Duration `json:"nodeStartTimeout,omitempty"`
	// PodStartTimeout is how long a moved pod has to become Ready. The default is 10m.
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	PodStartTimeout Duration `json:"podStartTimeout,omitempty"`
}

// Canary is the first step of a rollout for drift.
type Canary struct {
	// Nodes is a count or a percentage. The default is 1, and 0 turns the canary off.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^((100|[0-9]{1,2})%|[0-9]+)$`
	// +kubebuilder:validation:XValidation:rule=`type(self) in [string] || self >= 0`,message="must not be negative"
	Nodes *intstr.IntOrString `json:"nodes,omitempty"`
	// Soak is how long moved pods must stay Ready. The default is 5m.
	Soak Duration `json:"soak,omitempty"`
}

// Gate passes while its PromQL query returns at least one sample and no sample is zero.
type Gate struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// +kubebuilder:validation:MinLength=1
	Query string `json:"query"`
}

// Consolidation bounds the moves that are made only to save money.
type Consolidation struct {
	// MinSaving is a share of the price of the nodes that a plan removes. The default is 5%.
	// +kubebuilder:validation:Pattern=`^(100|[0-9]{1,2})%$`
	MinSaving string `json:"minSaving,omitempty"`
	// Cooldown is how long a workload rests after each of its replicas has moved once. The default is 1h.
	Cooldown Duration `json:"cooldown,omitempty"`
}

// Drain tunes how a node is emptied.
type Drain struct {
	// Timeout undoes a drain that makes no progress for this long. The default is 15m.
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	Timeout Duration `json:"timeout,omitempty"`
	// LoadBalancerDelay runs from a node's exclusion from load balancers to its deletion. The default is 30s.
	LoadBalancerDelay Duration `json:"loadBalancerDelay,omitempty"`
	// OwnerlessPods says whether a pod that nothing would recreate holds its node. The default is Block.
	// +kubebuilder:validation:Enum=Block;Evict
	OwnerlessPods string `json:"ownerlessPods,omitempty"`
}

// Deadline is the one exception to pod protection.
type Deadline struct {
	// After is how long a node may stay drifted before its pods lose their protection.
	// +kubebuilder:validation:XValidation:rule=`duration(self) > duration('0s')`,message="must be longer than zero"
	After Duration `json:"after"`
	// Notice is the least time between the announcement and the override. The default is 24h, or After if that is shorter.
	Notice Duration `json:"notice,omitempty"`
}
