package policy

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a policy's conditions.
const (
	// ConditionReady: the policy is valid, and where it enforces, its pools are handed over.
	ConditionReady = "Ready"
	// ConditionProgressing: a launch or a drain is in flight.
	ConditionProgressing = "Progressing"
	// ConditionUpToDate: no node is drifted or asked for, and nothing is in flight.
	ConditionUpToDate = "UpToDate"
	// ConditionHalted: a rollout stopped itself.
	ConditionHalted = "Halted"
)

// Status is what Replank reports about a policy's pools.
type Status struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	Counts `json:",inline"`
	Pools  []PoolStatus `json:"pools,omitempty"`
}

// Counts are numbers of nodes.
type Counts struct {
	// +optional
	Nodes int `json:"nodes"`
	// +optional
	Drifted int `json:"drifted"`
	// +optional
	Launching int `json:"launching"`
	// +optional
	Draining int `json:"draining"`
	// Blocked counts nodes that should go and that something other than a limit holds.
	// +optional
	Blocked int `json:"blocked"`
}

// PoolStatus reports one pool. Its halt and drain starts are also the memory
// that outlives a lost log.
type PoolStatus struct {
	Name string `json:"name"`
	// +optional
	Counts `json:",inline"`
	// Revision is what `replank approve` approves.
	Revision string `json:"revision,omitempty"`
	// Phase is that of the pool's rollout.
	Phase string `json:"phase,omitempty"`
	Halt  *Halt  `json:"halt,omitempty"`
	// Starts are the drains that still count against a pace.
	Starts []Start `json:"starts,omitempty"`
}

// Halt is why the rollout of a revision stopped.
type Halt struct {
	Revision string      `json:"revision"`
	At       metav1.Time `json:"at"`
	Reason   string      `json:"reason"`
	// Message gives the evidence, the last good image and how to pin it.
	Message string `json:"message"`
}

// Start is when a drain began to disturb its node.
type Start struct {
	Command string      `json:"command"`
	Reason  Reason      `json:"reason"`
	At      metav1.Time `json:"at"`
}
