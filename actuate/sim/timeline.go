package sim

import "time"

// Entry is one thing that happened. DaemonSet pods are left out.
type Entry struct {
	Time time.Time `json:"time"`
	Type string    `json:"type"`

	Node         string `json:"node,omitempty"`
	NodePool     string `json:"nodePool,omitempty"`
	InstanceType string `json:"instanceType,omitempty"`
	Zone         string `json:"zone,omitempty"`
	CapacityType string `json:"capacityType,omitempty"`
	Image        string `json:"image,omitempty"`
	Pod          string `json:"pod,omitempty"`
	// Replaces is the pod that Pod succeeds.
	Replaces string `json:"replaces,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Workload is what an Outage is of.
	Workload string `json:"workload,omitempty"`
	// By names who did it, if that was not Replank.
	By string `json:"by,omitempty"`
}

// The types of entries.
const (
	NodeLaunched     = "NodeLaunched"
	NodeReady        = "NodeReady"
	NodeCordoned     = "NodeCordoned"
	NodeUncordoned   = "NodeUncordoned"
	NodeDeleted      = "NodeDeleted"
	PodEvicted       = "PodEvicted"
	PodBound         = "PodBound"
	PodReady         = "PodReady"
	PodNotReady      = "PodNotReady"
	PodUnschedulable = "PodUnschedulable"
	// Outage is a workload's loss of its last Ready pod.
	Outage        = "Outage"
	RolloutHalted = "RolloutHalted"
)

// Others who act.
const (
	ByKarpenter  = "Karpenter"
	ByController = "ReplicaSet"
)

// Note adds to the timeline.
func (c *Cluster) Note(e Entry) {
	e.Time = c.now.Truncate(time.Second)
	c.Timeline = append(c.Timeline, e)
}
