package decide

import (
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// nomination is how long a new node is left for the pods that Karpenter launched it for.
const nomination = 20 * time.Second

// removeVacant admits the nodes that have no workload pod and that a reason
// wants gone. They need no plan, and nothing but other such nodes holds their slots.
func (d *decider) removeVacant(p *pool, reason events.Reason) {
	var t *turn
	for _, n := range p.nodes {
		if n.taken || n.occupied || !d.calledFor(n, reason) {
			continue
		}
		why := d.keptVacant(n, reason)
		if why == nil && (t == nil || t.now > 0) {
			next := d.turn(p, reason, true)
			t = &next
		}
		if why == nil && t.now == 0 {
			why = t.why
		}
		if why != nil {
			// Another reason may still take it, and then that one's obstacle is the one to report.
			if reason != policy.Empty || why.Code != state.ConsolidationOff {
				n.keep(reason, why)
			}
			continue
		}
		d.admit(n, reason, *t)
		d.propose(n, reason, nil)
	}
}

func (d *decider) keptVacant(n *node, reason events.Reason) *state.Obstacle {
	p := n.pool
	if p.stop != nil {
		return p.stop
	}
	if reason == policy.Empty {
		if o := d.recentlyUsed(n); o != nil {
			return o
		}
	} else if reason == policy.Drifted && p.hold != nil {
		return p.hold
	}
	if plan := d.reserved[n.claim.Name]; plan != "" {
		return state.Obstruct(state.Replacement, p.Ref(), "plan %s has reserved the node's room", plan)
	}
	if pod := d.stage.Awaits(n.Name); pod != nil {
		return state.Obstruct(state.PendingPod, pod.Ref(), "pod %s needs a node and fits this one", pod.Key)
	}
	if d.stage.Expects(n.Name) {
		return state.Obstruct(state.Replacement, n.Ref(), "a moved pod is on its way to the node")
	}
	if until := n.claim.Initialized.Add(nomination); until.After(d.now) {
		return state.Obstruct(state.RecentlyUsed, n.claim.Ref(), "the node is new, and the pods that it was launched for may still come").Lasting(until)
	}
	return d.held(n, reason)
}

// recentlyUsed applies the pool's consolidateAfter.
func (d *decider) recentlyUsed(n *node) *state.Obstacle {
	p := n.pool
	if p.ConsolidateAfter == nil {
		return state.Obstruct(state.ConsolidationOff, p.Ref(), "NodePool %s has consolidateAfter: Never", p.Name)
	}
	if until := latest(n.claim.LastPodEvent, n.claim.Initialized).Add(*p.ConsolidateAfter); until.After(d.now) {
		return state.Obstruct(state.RecentlyUsed, p.Ref(), "a pod came or went less than consolidateAfter (%s) ago", *p.ConsolidateAfter).Lasting(until)
	}
	return nil
}

// calledFor reports whether a reason applies to a node.
func (d *decider) calledFor(n *node, reason events.Reason) bool {
	switch reason {
	case policy.Empty:
		return !n.occupied
	case policy.Requested:
		return n.Replace != nil
	case policy.Expiring:
		return n.expiring
	case policy.Drifted:
		return n.drifted()
	}
	return n.occupied
}
