package events

import "time"

// The actuator's records. Any of them may be repeated or arrive late.

// ClaimCreated says that a launch's NodeClaim exists. It is never created again.
type ClaimCreated struct {
	Claim string `json:"claim"`
}

// ClaimRejected says that a launch's NodeClaim cannot be created.
type ClaimRejected struct {
	Claim   string `json:"claim"`
	Message string `json:"message"`
}

// NodeCordoned says that a drain's hard taint is on.
type NodeCordoned struct {
	Command string `json:"command"`
}

// MoveStarted is the intent to evict a pod, or to surge it first.
type MoveStarted struct {
	Command string `json:"command"`
	Pod     string `json:"pod"`
	UID     string `json:"uid"`
	// Target is the node that its successor is steered to.
	Target string `json:"target,omitempty"`
	// Surge says that the successor starts first, and the eviction waits until it is Ready.
	Surge bool `json:"surge,omitzero"`
}

// PodEvicted says that the API server accepted an eviction.
type PodEvicted struct {
	Command string `json:"command"`
	Pod     string `json:"pod"`
	UID     string `json:"uid"`
	// Overrode names the protection that the policy's deadline overrode, if any.
	Overrode string `json:"overrode,omitempty"`
}

// MoveRefused says that a move did not begin after all. It is tried again later.
type MoveRefused struct {
	Command string `json:"command"`
	Pod     string `json:"pod"`
	UID     string `json:"uid"`
	// Attempt is the time of the MoveStarted that this answers, so that a late answer cannot end a later attempt.
	Attempt time.Time `json:"attempt"`
	Message string    `json:"message"`
}

// NodeExcluded says that an emptied node is out of load balancers.
type NodeExcluded struct {
	Command string `json:"command"`
}

// ClaimDeleted says that the deletion of a drained node's claim was asked for.
type ClaimDeleted struct {
	Command string `json:"command"`
}

// DrainSettled says that the moved pods are Ready again, which frees the budget slot.
type DrainSettled struct {
	Command string `json:"command"`
}

// DrainEnded closes a drain: the claim is going, or all our marks are off the node.
type DrainEnded struct {
	Command string `json:"command"`
	Undone  bool   `json:"undone,omitzero"`
}
