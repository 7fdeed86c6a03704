package public

import "strings"

// Type is dev.replank.NOUN.VERB.
type Type string

const typePrefix = "dev.replank."

// The types.
const (
	ImageChanged Type = typePrefix + "image.changed"

	RolloutStarted  Type = typePrefix + "rollout.started"
	RolloutPromoted Type = typePrefix + "rollout.promoted"
	RolloutHalted   Type = typePrefix + "rollout.halted"
	RolloutResumed  Type = typePrefix + "rollout.resumed"
	RolloutFinished Type = typePrefix + "rollout.finished"

	PlanMade  Type = typePrefix + "plan.made"
	PlanEnded Type = typePrefix + "plan.ended"

	LaunchOrdered   Type = typePrefix + "launch.ordered"
	LaunchWithdrawn Type = typePrefix + "launch.withdrawn"
	LaunchUsed      Type = typePrefix + "launch.used"

	DrainAdmitted  Type = typePrefix + "drain.admitted"
	DrainStarted   Type = typePrefix + "drain.started"
	DrainCancelled Type = typePrefix + "drain.cancelled"
	DrainFinished  Type = typePrefix + "drain.finished"

	PodEvicted Type = typePrefix + "pod.evicted"

	NodeBlocked   Type = typePrefix + "node.blocked"
	NodeUnblocked Type = typePrefix + "node.unblocked"

	WarningRaised Type = typePrefix + "warning.raised"
)

// Types gives each type's kind of payload.
var Types = map[Type]Data{
	ImageChanged:   (*Images)(nil),
	RolloutStarted: (*Rollout)(nil), RolloutPromoted: (*Rollout)(nil), RolloutHalted: (*Rollout)(nil),
	RolloutResumed: (*Rollout)(nil), RolloutFinished: (*Rollout)(nil),
	PlanMade: (*Plan)(nil), PlanEnded: (*Plan)(nil),
	LaunchOrdered: (*Launch)(nil), LaunchWithdrawn: (*Launch)(nil), LaunchUsed: (*Launch)(nil),
	DrainAdmitted: (*Drain)(nil), DrainStarted: (*Drain)(nil), DrainCancelled: (*Drain)(nil), DrainFinished: (*Drain)(nil),
	PodEvicted:  (*Eviction)(nil),
	NodeBlocked: (*Block)(nil), NodeUnblocked: (*Block)(nil),
	WarningRaised: (*Warning)(nil),
}

// Short is NOUN.VERB.
func (t Type) Short() string { return strings.TrimPrefix(string(t), typePrefix) }
