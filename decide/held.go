package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// held says why a node must not be drained for a reason, whatever the limits, or returns nil.
func (d *decider) held(n *node, reason events.Reason) *state.Obstacle {
	if n.DoNotDisrupt {
		return state.Obstruct(state.DoNotDisrupt, n.Ref(), "the node has %s: \"true\"", events.AnnotationDoNotDisrupt)
	}
	if slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == events.TaintDisrupted }) {
		return state.Obstruct(state.Deleting, n.Ref(), "Karpenter has begun to disrupt the node")
	}
	o := d.podsHold(n, reason, false)
	if o != nil && reason == policy.Drifted && n.pool.Spec.Deadline != nil {
		o = d.underDeadline(n, o)
	}
	if o != nil {
		return o
	}
	if o := d.leftAlone(n); o != nil {
		return o
	}
	if n.occupied && !n.Ready {
		return state.Obstruct(state.NodeNotReady, n.Ref(), "the node is not Ready, so its pods could not be stopped")
	}
	return nil
}

// leftAlone says why a node's last drain was undone, for as long as another would end the same way.
func (d *decider) leftAlone(n *node) *state.Obstacle {
	hold := d.v.Holds.Get(n.Name)
	if hold == nil {
		return nil
	}
	o := obstacle(hold.Refusal)
	if pod := d.v.Pods.Get(o.Object.Key); o.Code == state.PodReturned && pod != nil && pod.Node == n.Name {
		return o.Lasting(time.Time{})
	}
	if o.Code == state.RolloutHalted && n.pool.halted() && !n.occupied && d.stranded(n.pool) {
		return o.Lasting(time.Time{})
	}
	if !o.Until.After(d.now) {
		return nil
	}
	return o
}

// stranded reports whether a pool's rollout has moved pods that are failing, and that may yet need their old nodes.
func (d *decider) stranded(p *pool) bool {
	return slices.ContainsFunc(d.v.Unready(), func(pod *events.Pod) bool { return d.onTrial(p, d.v.MoveTo(pod)) })
}

func (d *decider) podsHold(n *node, reason events.Reason, forced bool) *state.Obstacle {
	pods := d.v.PodsOn(n.Name)
	if !forced {
		if o := d.windowsNeverMeet(n, reason); o != nil {
			return o
		}
	}
	if o := d.v.Immovable(pods, state.Rules{Reason: reason, Spec: n.pool.Spec, Now: d.now, Forced: forced}); o != nil {
		return o
	}
	for _, p := range pods {
		if p.IsWorkload() && !p.Terminating() {
			if o := d.avail.Guarded(p, forced); o != nil {
				return o
			}
		}
	}
	return nil
}

// windowsNeverMeet finds a pod whose own window is never open together with the pool's limits.
func (d *decider) windowsNeverMeet(n *node, reason events.Reason) *state.Obstacle {
	for _, p := range d.v.PodsOn(n.Name) {
		if p.Protection.Window == "" || !p.IsWorkload() {
			continue
		}
		window, err := policy.ParsePodWindow(p.Protection.Window)
		if limits := n.pool.limits; err == nil && !limits.opens(reason, d.now, nil, nil).IsZero() && limits.opens(reason, d.now, nil, window).IsZero() {
			return state.Obstruct(state.PodWindow, p.Ref(), "the window %q of pod %s never overlaps a time when NodePool %s may be drained", p.Protection.Window, p.Key, n.Pool())
		}
	}
	return nil
}

// underDeadline announces, and in the end overrides, the protection that holds a drifted node.
func (d *decider) underDeadline(n *node, protection *state.Obstacle) *state.Obstacle {
	if o := d.podsHold(n, policy.Drifted, true); o != nil {
		return o // the deadline would not help
	}
	after, notice := n.pool.Spec.Deadline.Lengths()
	due := n.claim.Drifted.Add(after)
	if d.passed(due.Add(-notice)) {
		w := d.warn(n.Ref(), WarnDeadline, "")
		due = latest(due, w.Since.Add(notice))
		w.Message = fmt.Sprintf("from %s the deadline of policy %s overrides this: %s", stamp(due), n.pool.Policy.Name, protection.Message)
		if n.forced = d.passed(due); n.forced {
			return nil
		}
	}
	lapsing := *protection
	lapsing.Message += "; the policy's deadline overrides that from " + stamp(due)
	return lapsing.Lasting(earliest(protection.Until, due))
}
