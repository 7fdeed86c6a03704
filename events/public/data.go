package public

import (
	"fmt"
	"slices"
	"strings"
)

// Images is a change in what a node class launches.
type Images struct {
	NodeClass string `json:"nodeClass"`
	// From and To are image IDs.
	From []string `json:"from"`
	To   []string `json:"to"`
}

// Rollout is the replacement of a pool's drifted nodes by one revision.
type Rollout struct {
	// Revision identifies what the pool now launches.
	Revision string `json:"revision"`
	// Images are the IDs of the revision's images.
	Images []string `json:"images,omitempty"`
	// LastGood are the IDs of the images that the pool ran before.
	LastGood []string `json:"lastGood,omitempty"`
	// Nodes had drifted at the start. More may follow.
	Nodes int `json:"nodes"`
	// Replaced counts from the start or the latest resumption.
	Replaced int `json:"replaced"`
	// Code is the stable reason for a halt.
	Code string `json:"code,omitempty"`
	// Message is a halt's evidence, or the note of whoever resumed.
	Message string `json:"message,omitempty"`
	// By is who resumed.
	By string `json:"by,omitempty"`
}

// Plan is the future of some nodes of a pool. Amounts are US dollars an hour.
type Plan struct {
	// Reason is Drifted, Empty, Underutilized, Expiring or Requested.
	Reason string `json:"reason"`
	// Nodes is how many a new plan removes.
	Nodes int `json:"nodes,omitzero"`
	// PredictedSaving is negative if the plan raises the bill.
	PredictedSaving float64 `json:"predictedSaving"`
	// Saving is what an ended plan did save.
	Saving *float64 `json:"saving,omitzero"`
	// Message says why a plan raises the bill, or why it ended early.
	Message string `json:"message,omitempty"`
}

// Launch is a replacement node.
type Launch struct {
	// NodeClaim also names the command.
	NodeClaim string `json:"nodeClaim"`
	// Reason is that of the plan which needs it.
	Reason string `json:"reason"`
	// InstanceTypes are those allowed, the cheapest first.
	InstanceTypes []string `json:"instanceTypes"`
	Zone          string   `json:"zone"`
	CapacityType  string   `json:"capacityType"`
	// Price is US dollars an hour for the first instance type.
	Price float64 `json:"price"`
	// Code is how a withdrawn launch failed. It is absent if the node was no longer needed.
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}

// Drain is the emptying and deletion of a node.
type Drain struct {
	Command   string `json:"command"`
	Node      string `json:"node"`
	NodeClaim string `json:"nodeClaim"`
	Zone      string `json:"zone,omitempty"`
	// Reason is Drifted, Empty, Underutilized, Expiring or Requested.
	Reason string `json:"reason"`
	// Cause is the detail: Karpenter's drift reason, or an operator's note.
	Cause string `json:"cause,omitempty"`
	// Canary says that the emptied node is kept until its rollout is promoted.
	Canary bool `json:"canary,omitzero"`
	// Rollback says that pods are moving off the image of a halted rollout.
	Rollback bool `json:"rollback,omitzero"`
	// Forced says that the policy's deadline has passed, so pods are not protected.
	Forced bool `json:"forced,omitzero"`
	// Evicted counts the pods so far.
	Evicted int `json:"evicted"`
	// Code is the stable reason for a cancellation, and Object what was in the way.
	Code    string `json:"code,omitempty"`
	Object  string `json:"object,omitempty"`
	Message string `json:"message,omitempty"`
}

// Eviction is one that the API server accepted.
type Eviction struct {
	// Pod is namespace/name.
	Pod string `json:"pod"`
	UID string `json:"uid"`
	// Workload is Kind/namespace/name.
	Workload string `json:"workload,omitempty"`
	// Command, Node and Reason are those of the drain.
	Command string `json:"command"`
	Node    string `json:"node"`
	Reason  string `json:"reason"`
	// Target is the node that the pod's successor is steered to.
	Target string `json:"target,omitempty"`
	// Overrode is the protection that the policy's deadline overrode.
	Overrode string `json:"overrode,omitempty"`
}

// Block is what holds a node that should go, where waiting for a limit will not be enough. In node.unblocked it is what did.
type Block struct {
	Node string `json:"node"`
	// Reason is why the node should go.
	Reason string `json:"reason,omitempty"`
	// Code is stable, and Object is what is in the way.
	Code    string `json:"code"`
	Object  string `json:"object"`
	Message string `json:"message"`
}

// Warning is something that an operator should know ahead of time.
type Warning struct {
	// Code is stable.
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (d *Images) Summary() string {
	return strings.Join(d.From, ",") + " to " + strings.Join(d.To, ",")
}

func (d *Rollout) Summary() string {
	return phrases(fmt.Sprintf("nodes: %d drifted at the start, %d replaced", d.Nodes, d.Replaced), d.Code, d.By, d.Message)
}

func (d *Plan) Summary() string {
	saving := fmt.Sprintf("predicts a saving of $%.3f/h", d.PredictedSaving)
	if d.Saving != nil {
		saving = fmt.Sprintf("saved $%.3f/h of $%.3f/h", *d.Saving, d.PredictedSaving)
	}
	return phrases(d.Reason, saving, d.Message)
}

func (d *Launch) Summary() string {
	cheapest := strings.Join(d.InstanceTypes[:min(1, len(d.InstanceTypes))], "")
	return phrases(d.Reason, d.CapacityType+" "+cheapest+" in "+d.Zone, d.Code, d.Message)
}

func (d *Drain) Summary() string    { return phrases(d.Reason, d.Cause, d.Code, d.Object, d.Message) }
func (d *Eviction) Summary() string { return phrases(d.Reason, "from "+d.Node, d.Overrode) }
func (d *Block) Summary() string    { return phrases(d.Code, d.Object, d.Message) }
func (d *Warning) Summary() string  { return phrases(d.Code, d.Message) }

func phrases(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), "; ")
}
