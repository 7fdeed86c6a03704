package history

import (
	"cmp"
	"fmt"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// work is about what is done in a pool for a reason.
func (n *narrator) work(pool string, reason events.Reason) Entry {
	about := Entry{Pool: pool}
	if r := n.v.Rollouts.Get(pool); r != nil && reason == policy.Drifted {
		about.Rollout = rolloutName(pool, r.Revision)
	}
	if p := n.v.Plans.Get(events.PlanKey(pool, reason)); p != nil {
		about.Plan = planName(p.Key(), p.Began)
	}
	return about
}

func (n *narrator) drain(d *events.DrainAdmitted) Entry {
	about := n.work(d.Pool, d.Reason)
	about.Command, about.Node = d.Command, d.Node
	return about
}

func (n *narrator) launch(l *events.LaunchOrdered) Entry {
	about := n.work(l.Machine.Pool, l.Reason)
	about.Command = l.Claim
	if about.Rollout != "" {
		about.Rollout = rolloutName(l.Machine.Pool, l.Revision)
	}
	if node := n.v.NodeOfTarget(l.Claim); node != nil {
		about.Node = node.Name
	}
	return about
}

func (n *narrator) decision(event events.Event) {
	switch e := event.(type) {
	case *events.RolloutStarted:
		text := fmt.Sprintf("%s to replace with revision %s", counted(e.Nodes, "node"), e.Revision)
		if len(e.Images) > 0 {
			text += " (" + imageNames(e.Images) + ")"
		}
		if e.Proven {
			text += "; this is the way back to the last good image"
		}
		n.tell(Entry{Pool: e.Pool, Rollout: rolloutName(e.Pool, e.Revision)}, RolloutStarted, Replank, "%s", text)
	case *events.RolloutPromoted:
		n.tell(n.pool(e.Pool), RolloutPromoted, Replank, "the canary has soaked")
	case *events.RolloutHalted:
		n.tell(Entry{Pool: e.Pool, Rollout: rolloutName(e.Pool, e.Revision)}, RolloutHalted, Replank, "%s: %s", e.Reason, e.Message)
	case *events.RolloutResumed:
		n.tell(n.pool(e.Pool), RolloutResumed, Operator, "%s", state.Describe("resumed", &e.Request))
	case *events.RolloutFinished:
		n.tell(n.pool(e.Pool), RolloutFinished, Replank, "no drifted node is left")
	case *events.PlanMade:
		n.planMade(e)
	case *events.PlanEnded:
		if p := n.v.Plans.Get(e.Plan); p != nil {
			about := n.work(p.Pool, p.Reason)
			about.Cost = &Cost{e.Predicted.Dollars(), e.Saved.Dollars()}
			n.tell(about, PlanEnded, Replank, "%s; it was to %s, and did %s", cmp.Or(e.Why, "done"), saving(e.Predicted), saving(e.Saved))
		}
	case *events.LaunchOrdered:
		n.tell(n.launch(e), LaunchOrdered, Replank, "%s for %s", DescribeMachine(e.Machine), e.Reason)
	case *events.LaunchWithdrawn:
		if l := n.v.Launches.Get(e.Claim); l != nil && !l.Withdrawn {
			n.tell(n.launch(&l.LaunchOrdered), LaunchWithdrawn, Replank, "%s", with(cmp.Or(string(e.Failure), "not needed"), ": ", e.Message))
		}
	case *events.LaunchEnded:
		if l := n.v.Launches.Get(e.Claim); l != nil && e.Used {
			about, price := n.launch(&l.LaunchOrdered), n.v.PriceOfLaunch(l)
			about.Cost = &Cost{l.Machine.Price.Dollars(), price.Dollars()}
			n.tell(about, LaunchUsed, Replank, "in use at %s; %s was predicted", price, l.Machine.Price)
		}
	case *events.DrainAdmitted:
		n.tell(n.drain(e), DrainAdmitted, Replank, "%s", with(DescribeDrain(e), "; ", e.Limits))
	case *events.DrainCancelled:
		if d := n.v.Drains.Get(e.Command); d != nil && d.Active() {
			n.tell(n.drain(&d.DrainAdmitted), DrainCancelled, Replank, "%s: %s", e.Why.Reason, e.Why.Message)
		}
	case *events.CanaryReleased:
		if d := n.v.Drains.Get(e.Command); d != nil {
			n.tell(n.drain(&d.DrainAdmitted), CanaryReleased, Replank, "the emptied node is no longer kept as the way back")
		}
	case *events.Refusal:
		about := n.node(e.Node)
		about.Routine = !e.Blocked
		n.tell(about, NodeStays, Replank, "%s (%s): %s", e.Reason, e.Object, e.Message)
	case *events.Warning:
		about := n.pool(e.Object.Key)
		if e.Object.Kind == events.KindNode {
			about = n.node(e.Object.Key)
		}
		n.tell(about, Warned, Replank, "%s (%s): %s", e.Reason, e.Object, e.Message)
	}
}

func (n *narrator) planMade(e *events.PlanMade) {
	about, what := n.work(e.Pool, e.Reason), PlanRepaired
	if !e.Repair || about.Plan == "" {
		about.Plan, what = planName(events.PlanKey(e.Pool, e.Reason), n.now), PlanMade
	}
	text := fmt.Sprintf("%s: remove %s (%s), launch %s, and so %s", e.Reason, counted(len(e.Sources), "node"), e.Removes, e.Adds, saving(e.Removes-e.Adds))
	if len(e.Left) > 0 {
		text += "; no room for the pods of " + counted(len(e.Left), "other node")
	}
	n.tell(about, what, Replank, "%s", with(text, "; ", e.Note))
}

func saving(p events.Price) string {
	if p < 0 {
		return "add " + (-p).String()
	}
	return "save " + p.String()
}

// DescribeMachine puts what is to be launched in words.
func DescribeMachine(m events.Machine) string {
	name := "a machine"
	if len(m.Types) > 0 {
		name = m.Types[0]
	}
	return fmt.Sprintf("%s (%s, %s, %s)", name, m.Zone, m.CapacityType, m.Price)
}

// DescribeDrain puts the grounds of a drain in words.
func DescribeDrain(d *events.DrainAdmitted) string {
	text := with(string(d.Reason), ": ", d.Cause)
	if d.Canary {
		text += ", as the canary"
	}
	if d.Forced {
		text += ", past the policy's deadline"
	}
	return text
}

func (n *narrator) outcome(event events.Event) {
	step := func(command string, isNews func(*state.Drain) bool, what Type, text string) {
		if d := n.v.Drains.Get(command); d != nil && isNews(d) {
			n.tell(n.drain(&d.DrainAdmitted), what, Replank, "%s", text)
		}
	}
	switch e := event.(type) {
	case *events.NodeCordoned:
		step(e.Command, func(d *state.Drain) bool { return d.Cordoned.IsZero() }, NodeCordoned, "no new pod may come")
	case *events.DrainSettled:
		step(e.Command, func(d *state.Drain) bool { return d.Settled.IsZero() }, DrainSettled, "its slot in the budget is free again")
	case *events.ClaimDeleted:
		step(e.Command, func(d *state.Drain) bool { return d.Deleted.IsZero() }, NodeDeleted, "it is empty, and its NodeClaim is deleted")
	case *events.DrainEnded:
		step(e.Command, func(*state.Drain) bool { return e.Undone }, DrainUndone, "Replank's marks are off the node")
	case *events.MoveStarted:
		n.moveStarted(e)
	case *events.PodEvicted:
		if m := n.v.Moves.Get(e.UID); m != nil && m.Evicted.IsZero() {
			about := n.move(m)
			text := with("evicted from "+about.Node, ", meant for ", m.Target)
			n.tell(about, PodEvicted, Replank, "%s", with(text, "; the policy's deadline overrode ", e.Overrode))
		}
	case *events.MoveRefused:
		if m := n.v.Moves.Get(e.UID); m != nil && m.Evicted.IsZero() {
			n.tell(n.move(m), MoveRefused, Replank, "not evicted: %s", e.Message)
		}
	}
}
