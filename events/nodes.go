package events

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Node is a Kubernetes Node.
type Node struct {
	Name    string            `json:"name"`
	UID     string            `json:"uid"`
	Created time.Time         `json:"created,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Taints leaves out ours, which are in Marks, and includes the one that spec.unschedulable stands for.
	Taints      []corev1.Taint `json:"taints,omitempty"`
	Marks       Marks          `json:"marks,omitzero"`
	ProviderID  string         `json:"providerID,omitempty"`
	Capacity    Resources      `json:"capacity,omitzero"`
	Allocatable Resources      `json:"allocatable,omitzero"`
	Ready       bool           `json:"ready,omitzero"`
	// ReadyChanged is the last transition of the Ready condition.
	ReadyChanged time.Time `json:"readyChanged,omitzero"`
	Deleting     bool      `json:"deleting,omitzero"`
	DoNotDisrupt bool      `json:"doNotDisrupt,omitzero"`
	// Replace is from AnnotationReplace.
	Replace *Request `json:"replace,omitempty"`
}

// Zone is the node's availability zone.
func (n *Node) Zone() string { return n.Labels[corev1.LabelTopologyZone] }

// Pool names the node's NodePool, if it has one.
func (n *Node) Pool() string { return n.Labels[LabelNodePool] }

// Marks is everything that Replank has put on a node.
type Marks struct {
	// Command is AnnotationCommand. It and Draining go on and come off together.
	Command string `json:"command,omitempty"`
	// Draining is TaintDraining.
	Draining bool `json:"draining,omitzero"`
	// Steering is the effect of TaintSteering, if the node has it.
	Steering corev1.TaintEffect `json:"steering,omitempty"`
	// Excluded is the load-balancer exclusion label with our value. Someone else's stays in Labels.
	Excluded bool `json:"excluded,omitzero"`
}

// Request is an operator's wish, read from an annotation.
type Request struct {
	By   string    `json:"by,omitempty"`
	At   time.Time `json:"at,omitzero"`
	Note string    `json:"reason,omitempty"`
	// Revision is what an approval is for.
	Revision string `json:"revision,omitempty"`
}

// NodeClaim is Karpenter's record of one machine.
type NodeClaim struct {
	Name    string    `json:"name"`
	UID     string    `json:"uid"`
	Created time.Time `json:"created,omitzero"`
	Pool    string    `json:"pool,omitempty"`
	// Command is AnnotationCommand: the launch that made the claim, if it is ours.
	Command string `json:"command,omitempty"`
	// InstanceType, Zone and CapacityType are known once it has launched.
	InstanceType string    `json:"instanceType,omitempty"`
	Zone         string    `json:"zone,omitempty"`
	CapacityType string    `json:"capacityType,omitempty"`
	Node         string    `json:"node,omitempty"`
	ProviderID   string    `json:"providerID,omitempty"`
	Image        string    `json:"image,omitempty"`
	Capacity     Resources `json:"capacity,omitzero"`
	Launched     bool      `json:"launched,omitzero"`
	// Problem is the message of the first of Launched, Registered and Initialized that is not true.
	Problem string `json:"problem,omitempty"`
	// Initialized is when that condition became true.
	Initialized time.Time `json:"initialized,omitzero"`
	// Drift is the reason of a true Drifted condition, and Drifted is when it became true.
	Drift   string    `json:"drift,omitempty"`
	Drifted time.Time `json:"drifted,omitzero"`
	// LastPodEvent starts the pool's consolidateAfter.
	LastPodEvent time.Time `json:"lastPodEvent,omitzero"`
	// Expires is when Karpenter will delete the claim by force; zero for never.
	Expires time.Time `json:"expires,omitzero"`
	// GracePeriod is terminationGracePeriod.
	GracePeriod *time.Duration `json:"gracePeriod,omitempty"`
	// Deleted is the deletion timestamp.
	Deleted time.Time `json:"deleted,omitzero"`
}

// CSINode lists the storage drivers that have registered on a node.
type CSINode struct {
	Name string `json:"name"`
	// Drivers gives each one's attach limit, or NoAttachLimit.
	Drivers map[string]int `json:"drivers,omitempty"`
}

// NoAttachLimit stands for a driver that states no limit.
const NoAttachLimit = 1 << 30
