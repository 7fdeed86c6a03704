// Package history answers "why did that happen?" from the log alone.
//
// A Narrator turns records into entries, using nothing but the view that they
// are folded into, so the entries after a snapshot are those that a whole fold
// gives. An Index finds entries by what they are about. Ask adds their causes.
package history

import (
	"cmp"
	"time"

	"github.com/replank/replank/events"
)

// Version changes when the same log would give other entries or keys. An index of another version is not used.
const Version = 1

// Entry is one thing that happened.
type Entry struct {
	// Seq is the pack that told of it, and Order its place among that pack's entries.
	Seq   events.Seq `json:"seq"`
	Order int        `json:"order"`
	Time  time.Time  `json:"time"`
	Type  Type       `json:"type"`
	// By is who did it, as far as the log shows.
	By      Actor  `json:"by,omitempty"`
	Message string `json:"message"`

	Pool string `json:"nodePool,omitempty"`
	// Rollout is POOL/REVISION, and Plan is POOL/REASON@TIME.
	Rollout string `json:"rollout,omitempty"`
	Plan    string `json:"plan,omitempty"`
	Command string `json:"command,omitempty"`
	Node    string `json:"node,omitempty"`
	// Workload is KIND/NAMESPACE/NAME.
	Workload string `json:"workload,omitempty"`
	Pod      string `json:"pod,omitempty"`
	UID      string `json:"uid,omitempty"`

	// Successor took Pod's place. It was meant for Target, and is on Landed.
	Successor string `json:"successor,omitempty"`
	Target    string `json:"target,omitempty"`
	Landed    string `json:"landed,omitempty"`
	// Cost is a plan's saving or a launch's price.
	Cost *Cost `json:"cost,omitempty"`
	// Routine entries are left out of the history of a pool or a rollout.
	Routine bool `json:"routine,omitzero"`
}

// Cost compares a prediction with the outcome, in dollars an hour.
type Cost struct {
	Predicted float64 `json:"predicted"`
	Real      float64 `json:"real"`
}

// Compare orders entries as the log does.
func Compare(a, b Entry) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.Order-b.Order) }

// Type is a stable name for what happened.
type Type string

// The types.
const (
	ImageChanged    Type = "ImageChanged"
	TemplateChanged Type = "TemplateChanged"
	PolicyChanged   Type = "PolicyChanged"
	Steered         Type = "Steered"
	Warned          Type = "Warned"

	RolloutStarted  Type = "RolloutStarted"
	RolloutPromoted Type = "RolloutPromoted"
	RolloutHalted   Type = "RolloutHalted"
	RolloutResumed  Type = "RolloutResumed"
	RolloutFinished Type = "RolloutFinished"

	PlanMade     Type = "PlanMade"
	PlanRepaired Type = "PlanRepaired"
	PlanEnded    Type = "PlanEnded"

	LaunchOrdered   Type = "LaunchOrdered"
	LaunchWithdrawn Type = "LaunchWithdrawn"
	LaunchUsed      Type = "LaunchUsed"

	NodeJoined    Type = "NodeJoined"
	NodeReady     Type = "NodeReady"
	NodeNotReady  Type = "NodeNotReady"
	NodeDrifted   Type = "NodeDrifted"
	NodeRequested Type = "NodeRequested"
	NodeStays     Type = "NodeStays"
	// NodeTaken is a removal that Replank did not ask for.
	NodeTaken Type = "NodeTaken"
	NodeGone  Type = "NodeGone"

	DrainAdmitted  Type = "DrainAdmitted"
	NodeCordoned   Type = "NodeCordoned"
	DrainSettled   Type = "DrainSettled"
	CanaryReleased Type = "CanaryReleased"
	NodeDeleted    Type = "NodeDeleted"
	DrainCancelled Type = "DrainCancelled"
	DrainUndone    Type = "DrainUndone"

	PodSurged   Type = "PodSurged"
	PodEvicted  Type = "PodEvicted"
	MoveRefused Type = "MoveRefused"
	PodLanded   Type = "PodLanded"
	PodReady    Type = "PodReady"
	PodFailing  Type = "PodFailing"
	// PodStopped is the end of a pod for which no eviction of ours has been recorded.
	PodStopped Type = "PodStopped"
)

// Actor is who did something.
type Actor string

// The actors.
const (
	Replank    Actor = "Replank"
	Karpenter  Actor = "Karpenter"
	Kubernetes Actor = "Kubernetes"
	Operator   Actor = "Operator"
	// Other is anyone else. Kubernetes does not write on an object who deleted it.
	Other Actor = "Other"
)

// Subject is what a history can be asked about.
type Subject string

// The subjects.
const (
	Node     Subject = "node"
	Pod      Subject = "pod"
	Workload Subject = "workload"
	Pool     Subject = "pool"
	Command  Subject = "command"
	Rollout  Subject = "rollout"

	plan Subject = "plan"
)

// Key is what entries are found under.
type Key string

// About is the key of all entries about something.
func About(s Subject, name string) Key { return Key(string(s) + "/" + name) }

// why is the key of the few entries about something that explain others.
func why(s Subject, name string) Key { return "why/" + About(s, name) }

// everyRollout is the key of the starts of rollouts.
const everyRollout Key = "rollouts"

type keyList []Key

func (l *keyList) add(key func(Subject, string) Key, s Subject, name string) {
	if name != "" {
		*l = append(*l, key(s, name))
	}
}

// Keys lists what the entry is found under.
func (e *Entry) Keys() []Key {
	keys := make(keyList, 0, 8)
	keys.add(About, Node, e.Node)
	keys.add(About, Pod, e.Pod)
	keys.add(About, Pod, e.Successor)
	keys.add(About, Node, e.Landed)
	keys.add(About, Workload, workloadName(e.Workload))
	keys.add(About, Command, e.Command)
	if !e.Routine {
		keys.add(About, Pool, e.Pool)
		keys.add(About, Rollout, e.Rollout)
	}
	switch e.Type {
	case RolloutStarted:
		keys = append(keys, everyRollout, why(Rollout, e.Rollout))
	case ImageChanged, TemplateChanged, RolloutPromoted, RolloutHalted, RolloutResumed, RolloutFinished:
		keys.add(why, Rollout, e.Rollout)
	case PlanMade, PlanEnded:
		keys.add(why, plan, e.Plan)
	case LaunchOrdered, LaunchWithdrawn, DrainAdmitted, DrainCancelled, NodeDeleted:
		keys.add(why, Command, e.Command)
	case NodeDrifted, NodeRequested, NodeTaken:
		keys.add(why, Node, e.Node)
	}
	return keys
}

// causes lists the keys of the entries that explain this one.
func (e *Entry) causes() []Key {
	var keys keyList
	keys.add(why, Command, e.Command)
	if e.Routine || e.Type == NodeTaken {
		return keys
	}
	if e.Type == DrainAdmitted || e.Type == PodStopped {
		keys.add(why, Node, e.Node)
	}
	if e.Type != PodStopped {
		keys.add(why, plan, e.Plan)
		keys.add(why, Rollout, e.Rollout)
	}
	return keys
}
