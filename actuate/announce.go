package actuate

import (
	"context"
	"fmt"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// maxNotices bounds the Events of one step, so that they never hold up a round.
const maxNotices = 25

// announce sends an Event for each thing in the view that has not had one. The
// reasons are those that Karpenter's users already search for. A pool that is
// only observed gets none, since observing changes nothing.
func (a *agenda) announce() {
	standing, sent := map[Notice]bool{}, 0
	a.notices(func(pool string, n Notice) {
		if check := a.pool(pool); check.Observed != nil && !a.Assumed || check.Policy == nil {
			return
		}
		if !a.announced[n] && sent == maxNotices {
			a.reported = state.Activity{}
			a.passed(a.now.Add(retryAfter))
			return
		}
		if standing[n] = true; !a.announced[n] {
			sent++
			a.do(func(ctx context.Context) ([]events.Event, error) { return nil, a.cluster.Announce(ctx, n) })
		}
	})
	a.announced = standing
}

func (a *agenda) notices(add func(pool string, n Notice)) {
	v := a.v
	onNode := func(name string, warning bool, reason, message string) {
		if n := v.Nodes.Get(name); n != nil {
			add(n.Pool(), Notice{Object: n.Ref(), UID: n.UID, Warning: warning, Reason: reason, Message: message})
		}
	}
	onPool := func(name string, warning bool, reason, message string) {
		if p := v.Pools.Get(name); p != nil {
			add(name, Notice{Object: p.Ref(), UID: p.UID, Warning: warning, Reason: reason, Message: message})
		}
	}
	for _, r := range v.Rollouts.All() {
		if r.Halt != nil {
			onPool(r.Pool, true, "RolloutHalted", r.Halt.Message)
		}
	}
	for _, w := range v.Warnings.All() {
		if w.Object.Kind == events.KindNode {
			onNode(w.Object.Key, true, w.Reason, w.Message)
		} else {
			onPool(w.Object.Key, true, w.Reason, w.Message)
		}
	}
	for _, l := range v.Launches.All() {
		if c := v.Claims.Get(l.Claim); c != nil {
			add(l.Machine.Pool, Notice{Object: c.Ref(), UID: c.UID, Reason: "DisruptionLaunching", Message: "Launching a replacement: " + string(l.Reason)})
		}
	}
	for _, d := range v.Drains.All() {
		switch {
		case d.Cordoned.IsZero() || !d.Cancelled.IsZero():
		case d.Forced:
			onNode(d.Node, true, "DeadlineEnforced", "Draining past do-not-disrupt and PDBs, because the policy's deadline has passed")
		default:
			onNode(d.Node, false, "DisruptionTerminating", fmt.Sprintf("Draining the node: %s (%s)", d.Reason, d.Limits))
		}
	}
	for _, r := range v.Refusals.All() {
		if r.Reason == state.DrainTimedOut {
			onNode(r.Node, true, "FailedDraining", r.Message)
		} else if r.Blocked && r.Reason != state.RolloutHalted {
			onNode(r.Node, false, "DisruptionBlocked", r.Message)
		}
	}
}
