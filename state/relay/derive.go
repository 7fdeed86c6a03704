package relay

import (
	"strings"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/public"
	"github.com/replank/replank/state"
)

// mayBePublic leaves out the bulk of the log, which derive has no use for.
func mayBePublic(event events.Event) bool {
	switch e := event.(type) {
	case *events.Refusal, *events.Warning:
		return true
	case *events.ObjectDeleted:
		return e.Object.Kind == events.KindRefusal
	case events.Fact:
		return false
	}
	return true
}

// derive takes the view from just before a record. The result has no Data if
// the record is not public, or only repeats what the view already knows.
func derive(v *state.View, event events.Event) (none public.Event) {
	switch e := event.(type) {
	case *events.ImageChanged:
		return about(public.ImageChanged, "", events.KindNodeClass, e.Class, &public.Images{NodeClass: e.Class, From: ids(e.From), To: ids(e.To)})

	case *events.RolloutStarted:
		return rollout(public.RolloutStarted, &state.Rollout{RolloutStarted: *e}, public.Rollout{})
	case *events.RolloutPromoted:
		return rollout(public.RolloutPromoted, v.Rollouts.Get(e.Pool), public.Rollout{})
	case *events.RolloutHalted:
		return rollout(public.RolloutHalted, v.Rollouts.Get(e.Pool), public.Rollout{Code: e.Reason, Message: clip(e.Message)})
	case *events.RolloutResumed:
		return rollout(public.RolloutResumed, v.Rollouts.Get(e.Pool), public.Rollout{By: clip(e.Request.By), Message: clip(e.Request.Note)})
	case *events.RolloutFinished:
		return rollout(public.RolloutFinished, v.Rollouts.Get(e.Pool), public.Rollout{})

	case *events.PlanMade:
		if !e.Repair {
			return about(public.PlanMade, e.Pool, events.KindNodePool, e.Pool, &public.Plan{
				Reason: string(e.Reason), Nodes: len(e.Sources), PredictedSaving: (e.Removes - e.Adds).Dollars(), Message: clip(e.Note),
			})
		}
	case *events.PlanEnded:
		if p := v.Plans.Get(e.Plan); p != nil {
			return about(public.PlanEnded, p.Pool, events.KindNodePool, p.Pool, &public.Plan{
				Reason: string(p.Reason), PredictedSaving: e.Predicted.Dollars(), Saving: new(e.Saved.Dollars()), Message: clip(e.Why),
			})
		}

	case *events.LaunchOrdered:
		return launch(public.LaunchOrdered, e, public.Launch{})
	case *events.LaunchWithdrawn:
		if l := v.Launches.Get(e.Claim); l != nil && !l.Withdrawn {
			return launch(public.LaunchWithdrawn, &l.LaunchOrdered, public.Launch{Code: string(e.Failure), Message: clip(e.Message)})
		}
	case *events.LaunchEnded:
		if l := v.Launches.Get(e.Claim); l != nil && e.Used {
			return launch(public.LaunchUsed, &l.LaunchOrdered, public.Launch{})
		}

	case *events.DrainAdmitted:
		return drain(public.DrainAdmitted, &state.Drain{DrainAdmitted: *e}, events.Refusal{})
	case *events.NodeCordoned:
		if d := v.Drains.Get(e.Command); d != nil && d.Cordoned.IsZero() {
			return drain(public.DrainStarted, d, events.Refusal{})
		}
	case *events.DrainCancelled:
		if d := v.Drains.Get(e.Command); d != nil && d.Active() {
			return drain(public.DrainCancelled, d, e.Why)
		}
	case *events.ClaimDeleted:
		if d := v.Drains.Get(e.Command); d != nil && d.Deleted.IsZero() {
			return drain(public.DrainFinished, d, events.Refusal{})
		}
	case *events.PodEvicted:
		return eviction(v, e)

	case *events.Refusal:
		return block(v, v.Refusals.Get(e.Node), e)
	case *events.ObjectDeleted:
		return block(v, v.Refusals.Get(e.Object.Key), &events.Refusal{})
	case *events.Warning:
		if v.Warnings.Get(e.Ref().Key) == nil {
			return about(public.WarningRaised, poolOf(v, e.Object), e.Object.Kind, e.Object.Key, &public.Warning{Code: e.Reason, Message: clip(e.Message)})
		}
	}
	return none
}

func about(t public.Type, pool string, kind events.Kind, key string, data public.Data) public.Event {
	return public.Event{Context: public.Context{Type: t, NodePool: pool, Subject: events.Ref{Kind: kind, Key: key}.String()}, Data: data}
}

func rollout(t public.Type, r *state.Rollout, data public.Rollout) (none public.Event) {
	if r == nil {
		return none
	}
	data.Revision, data.Images, data.LastGood, data.Nodes, data.Replaced = r.Revision, ids(r.Images), ids(r.LastGood), r.Nodes, r.Replaced
	return about(t, r.Pool, events.KindNodePool, r.Pool, &data)
}

func launch(t public.Type, l *events.LaunchOrdered, data public.Launch) public.Event {
	m := l.Machine
	data.NodeClaim, data.Reason = l.Claim, string(l.Reason)
	data.InstanceTypes, data.Zone, data.CapacityType, data.Price = m.Types, m.Zone, m.CapacityType, m.Price.Dollars()
	return about(t, m.Pool, events.KindNodeClaim, l.Claim, &data)
}

func drain(t public.Type, d *state.Drain, why events.Refusal) public.Event {
	return about(t, d.Pool, events.KindNode, d.Node, &public.Drain{
		Command: d.Command, Node: d.Node, NodeClaim: d.Claim, Zone: d.Zone, Reason: string(d.Reason), Cause: clip(d.Cause),
		Canary: d.Canary, Rollback: d.Rollback, Forced: d.Forced, Evicted: d.Evicted,
		Code: why.Reason, Object: why.Object, Message: clip(why.Message),
	})
}

func eviction(v *state.View, e *events.PodEvicted) (none public.Event) {
	d, move := v.Drains.Get(e.Command), v.Moves.Get(e.UID)
	if d == nil || move != nil && !move.Evicted.IsZero() {
		return none
	}
	data := &public.Eviction{Pod: e.Pod, UID: e.UID, Command: e.Command, Node: d.Node, Reason: string(d.Reason), Overrode: clip(e.Overrode)}
	if move != nil {
		data.Workload, data.Target = move.Workload.String(), move.Target
	}
	return about(public.PodEvicted, d.Pool, events.KindPod, e.Pod, data)
}

// block tells of a new obstacle and of the end of the last one, but not of new numbers in a message.
func block(v *state.View, before, after *events.Refusal) (none public.Event) {
	was := before != nil && before.Blocked
	t, r := public.NodeBlocked, after
	switch {
	case was && !after.Blocked:
		t, r = public.NodeUnblocked, before
	case !after.Blocked, was && before.Reason == after.Reason && before.Object == after.Object:
		return none
	}
	return about(t, poolOf(v, events.Ref{Kind: events.KindNode, Key: r.Node}), events.KindNode, r.Node,
		&public.Block{Node: r.Node, Reason: string(r.Wants), Code: r.Reason, Object: r.Object, Message: clip(r.Message)})
}

func poolOf(v *state.View, object events.Ref) string {
	switch o := v.Get(object).(type) {
	case *events.NodePool:
		return o.Name
	case *events.Node:
		return o.Pool()
	case *events.NodeClaim:
		return o.Pool
	}
	return ""
}

func ids(images []events.Image) (ids []string) {
	for _, image := range images {
		ids = append(ids, image.ID)
	}
	return ids
}

// maxText keeps an event within the 64 KiB that CloudEvents intermediaries must forward, even if every byte needs an escape.
const maxText = 4 << 10

// clip bounds text that anyone who can annotate a node may have written.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}
