package events

import "time"

// DecisionMade opens the records of one decision and gives its basis, so that
// replay can compute it again. A large decision spans packs, and any prefix of
// it is safe: a plan comes before the commands that rely on it.
type DecisionMade struct {
	// Basis is the last pack that the decider had folded. The record's time is the time it used.
	Basis Seq `json:"basis"`
	// Version is the build that decided.
	Version string `json:"version"`
	// Records is how many follow.
	Records int `json:"records"`
	// Assumed says that every pool was treated as handed over and enforced, as in a simulation.
	Assumed bool `json:"assumed,omitzero"`
	// Brief says that no new consolidation was searched for.
	Brief bool `json:"brief,omitzero"`
}

// PlanMade sets the plan of one pool for one reason, and drops the targets of
// the one before. Its own follow as TargetPlanned.
type PlanMade struct {
	Pool   string `json:"pool"`
	Reason Reason `json:"reason"`
	// Sources are the nodes to remove, in order.
	Sources []string `json:"sources"`
	// Left are nodes that it would remove too, but whose pods have nowhere to go.
	Left []Refusal `json:"left,omitempty"`
	// Revision is the pool's when the plan was made.
	Revision string `json:"revision,omitempty"`
	// Repair says that this continues the plan before, whose saving it inherits.
	Repair bool `json:"repair,omitzero"`
	// Removes is the price of the sources, and Adds that of the machines still to launch.
	Removes Price `json:"removes"`
	Adds    Price `json:"adds"`
	// Note explains a plan that raises the bill.
	Note string `json:"note,omitempty"`
}

// PlanKey names the plan of a pool for a reason.
func PlanKey(pool string, reason Reason) string { return pool + "/" + string(reason) }

// TargetPlanned reserves room for a plan on one node, present or future.
type TargetPlanned struct {
	Plan string `json:"plan"`
	// Claim names the node's NodeClaim. For a node without one it is "node:" and the node's name.
	Claim string `json:"claim"`
	// Machine is what to launch, unless the claim exists already.
	Machine *Machine `json:"machine,omitempty"`
	Shares  []Share  `json:"shares"`
}

// Share is how many pods of a group a target holds when its plan is done.
type Share struct {
	// Group is a workload whose pods are interchangeable, or one pod of a StatefulSet.
	Group string `json:"group"`
	Pods  int    `json:"pods"`
}

// Machine is a node to launch.
type Machine struct {
	Pool         string `json:"pool"`
	Zone         string `json:"zone"`
	CapacityType string `json:"capacityType"`
	// Reservation is the ID of the capacity reservation to use, if any.
	Reservation string `json:"reservation,omitempty"`
	// Types all hold the planned pods. The first is the cheapest, and the one that the plan counts on.
	Types []string `json:"types"`
	// Labels give one value for each of the pool's custom requirements.
	Labels map[string]string `json:"labels,omitempty"`
	// Requests covers the planned pods and the DaemonSets.
	Requests Resources `json:"requests"`
	Price    Price     `json:"price"`
}

// PlanEnded drops a plan.
type PlanEnded struct {
	Plan string `json:"plan"`
	// Why is empty if every source went.
	Why string `json:"why,omitempty"`
	// Predicted and Saved compare the plan's promise with the bill.
	Predicted Price `json:"predicted"`
	Saved     Price `json:"saved"`
}

// LaunchOrdered commands the creation of a NodeClaim. The claim's name is the command's.
type LaunchOrdered struct {
	Claim   string  `json:"claim"`
	Plan    string  `json:"plan"`
	Reason  Reason  `json:"reason"`
	Machine Machine `json:"machine"`
	// Revision is that of the machine's pool. The launch is void if the pool has moved on.
	Revision string `json:"revision"`
}

// LaunchWithdrawn commands the removal of a replacement that no pod uses.
type LaunchWithdrawn struct {
	Claim string `json:"claim"`
	// Failure is empty if the replacement is simply no longer needed.
	Failure Failure `json:"failure,omitempty"`
	Message string  `json:"message"`
}

// Failure is how a launch went wrong.
type Failure string

// The failures.
const (
	NoCapacity       Failure = "NoCapacity"
	Rejected         Failure = "ClaimRejected"
	NeverInitialized Failure = "NeverInitialized"
	BornDrifted      Failure = "BornDrifted"
)

// LaunchEnded closes a launch: its node is in use, or its claim is gone.
type LaunchEnded struct {
	Claim string `json:"claim"`
	Used  bool   `json:"used,omitzero"`
}

// DrainAdmitted commands the emptying and deletion of a node. It spends the limits.
type DrainAdmitted struct {
	Command  string `json:"command"`
	Node     string `json:"node"`
	NodeUID  string `json:"nodeUID"`
	Claim    string `json:"claim"`
	ClaimUID string `json:"claimUID"`
	Pool     string `json:"pool"`
	Zone     string `json:"zone,omitempty"`
	Reason   Reason `json:"reason"`
	// Cause is the detail: the drift reason, the operator's note.
	Cause string `json:"cause,omitempty"`
	// Limits describes the limits that admitted it, with their numbers.
	Limits string `json:"limits,omitempty"`
	Price  Price  `json:"price,omitzero"`
	// StartBy is when the admission lapses if the taint is not on.
	StartBy time.Time `json:"startBy"`
	// Vacant says that the node has no workload pod. It is undone if one comes.
	Vacant bool `json:"vacant,omitzero"`
	// Canary keeps the emptied node until its rollout is promoted.
	Canary bool `json:"canary,omitzero"`
	// Rollback moves pods off the image of a halted rollout.
	Rollback bool `json:"rollback,omitzero"`
	// Forced says that the policy's deadline has passed, so pods are not protected.
	Forced bool `json:"forced,omitzero"`
}

// DrainCancelled commands the undoing of a drain.
type DrainCancelled struct {
	Command string `json:"command"`
	// Why becomes the node's refusal until Why.Until, if that is set.
	Why Refusal `json:"why"`
}

// CanaryReleased lets a canary's emptied node be deleted.
type CanaryReleased struct {
	Command string `json:"command"`
}

// Refusal is why a node stays.
type Refusal struct {
	Node string `json:"node"`
	// Reason is a stable code.
	Reason string `json:"reason"`
	// Object is what is in the way, as Kind/key.
	Object  string `json:"object"`
	Message string `json:"message"`
	// Until is when that changes by itself, if it does.
	Until time.Time `json:"until,omitzero"`
	// Wants is the reason for which the node would go, if there is one.
	Wants Reason `json:"wants,omitempty"`
	// Blocked says that waiting for a limit or a turn will not be enough.
	Blocked bool `json:"blocked,omitzero"`
}

// Proposal is one command of the next wave.
type Proposal struct {
	Reason   Reason   `json:"reason"`
	NodePool string   `json:"nodePool"`
	Remove   []string `json:"remove"`
	// Launch lists the machines that must be usable first.
	Launch []Machine `json:"launch,omitempty"`
}

// WaveProposed says what would be done next in a pool that is only observed.
type WaveProposed struct {
	Pool     string     `json:"pool"`
	Commands []Proposal `json:"commands,omitempty"`
}

// Warning is something that an operator should know ahead of time.
type Warning struct {
	Object  Ref    `json:"object"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Since is when it was first given.
	Since time.Time `json:"since"`
}

// RolloutStarted opens the rollout of a pool's new revision.
type RolloutStarted struct {
	Pool     string  `json:"pool"`
	Revision string  `json:"revision"`
	Images   []Image `json:"images,omitempty"`
	// LastGood are the images that the pool's nodes ran before.
	LastGood []Image `json:"lastGood,omitempty"`
	// Nodes is how many were drifted at that moment. Karpenter may mark more.
	Nodes int `json:"nodes"`
	// Proven says that this is the way back to the last good images, which needs no canary, gate or approval.
	Proven bool `json:"proven,omitzero"`
}

// RolloutPromoted says that the canary has soaked.
type RolloutPromoted struct {
	Pool string `json:"pool"`
}

// RolloutHalted stops all launches of the pool's present revision.
type RolloutHalted struct {
	Pool     string `json:"pool"`
	Revision string `json:"revision"`
	Reason   string `json:"reason"`
	// Message gives the evidence, the last good image and how to pin it.
	Message string `json:"message"`
}

// RolloutResumed lifts a halt at an operator's request. The canary runs again.
type RolloutResumed struct {
	Pool    string  `json:"pool"`
	Request Request `json:"request"`
}

// RolloutFinished says that no drifted node is left.
type RolloutFinished struct {
	Pool string `json:"pool"`
}
