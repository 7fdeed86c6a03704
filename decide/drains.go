package decide

import (
	"cmp"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// How long a node is left alone after a drain is undone. Time-outs double it each time, up to longHold.
const (
	shortHold = 5 * time.Minute
	stuckHold = 15 * time.Minute
	longHold  = 24 * time.Hour
)

// superviseDrains undoes the drains that must not or cannot go on.
func (d *decider) superviseDrains() {
	for _, drain := range d.v.Drains.All() {
		if n := d.byNode[drain.Node]; drain.Active() && n != nil && n.UID == drain.NodeUID && !d.v.Deleting(n.Node) {
			if why := d.spoilt(drain, n); why != nil {
				d.cancel(drain, why)
			}
		}
	}
}

func (d *decider) cancel(drain *state.Drain, why *state.Obstacle) {
	d.emit(&events.DrainCancelled{Command: drain.Command, Why: refusal(drain.Node, drain.Reason, why)})
	d.closed[drain.Command] = true
}

// spoilt says why a drain must be undone, or returns nil. If it has an Until, the node is left alone until then.
func (d *decider) spoilt(drain *state.Drain, n *node) *state.Obstacle {
	p := n.pool
	if p == nil {
		return n.why
	}
	residents := d.v.Residents(n.Name)
	switch {
	case d.merelyPaused(p) && len(residents) == 0:
		return nil // it disturbs nobody, and is not deleted until the pool is resumed
	case !p.acts:
		return cmp.Or(p.Stop(d.Assumed), p.stop)
	case n.DoNotDisrupt:
		return d.held(n, drain.Reason)
	case drain.Cordoned.IsZero() && n.Marks.Command != drain.Command && d.passed(drain.StartBy):
		return state.Obstruct(state.Queued, n.Ref(), "the node was not tainted while the limits allowed it")
	case drain.Vacant && n.occupied, !drain.Settled.IsZero() && len(d.stage.Leavers(n.Name)) > 0:
		return state.Obstruct(state.RecentlyUsed, n.Ref(), "a pod has come to the node")
	case drain.Rollback:
	case p.halted() && (drain.Reason == policy.Drifted || n.drifted() && !drain.Vacant && !n.aboutToExpire(d.now)):
		return state.Obstruct(p.bar.Code, p.bar.Object, "%s", p.bar.Message).Lasting(d.now.Add(shortHold))
	case drain.Reason == policy.Drifted && !n.drifted() && (len(residents) > 0 || drain.Kept() || drain.Vacant):
		return state.Obstruct(state.Queued, n.claim.Ref(), "the node is no longer drifted")
	case drain.Reason == policy.Requested && n.Replace == nil && len(residents) > 0:
		return state.Obstruct(state.Queued, n.Ref(), "the request to replace the node was taken back")
	}
	rules := state.Rules{Reason: drain.Reason, Spec: p.Spec, Now: d.now, Forced: drain.Forced && p.Spec.Deadline != nil}
	if o := d.v.Immovable(d.v.PodsOn(n.Name), rules); o != nil {
		return state.Obstruct(o.Code, o.Object, "%s", o.Message)
	}
	for _, m := range d.v.MovesOf(drain.Command) {
		if pod := d.v.Pod(m.Successor, m.SuccessorUID); pod != nil && m.Landed == n.Name {
			return state.Obstruct(state.PodReturned, pod.Ref(), "pod %s tolerates the taint %s and came back; deleting the node would kill it", pod.Key, events.TaintDraining).Lasting(d.now.Add(shortHold))
		}
	}
	return d.timedOut(drain, n, rules.Forced)
}

func (d *decider) timedOut(drain *state.Drain, n *node, forced bool) *state.Obstacle {
	progress := drain.Progress
	if arrived, _ := stage.Arrived(d.v, drain, d.now); arrived && drain.Kept() {
		// A canary may wait for others, but not for ever for pods that do not stay Ready, or for a gate.
		progress = progress.Add(n.pool.Spec.Soak())
		if since, _ := d.readySince(n.pool, drain); !since.IsZero() && since.Before(progress) && d.closedGate(n.pool) == nil {
			return nil
		}
	} else if arrived && !n.occupied && n.Marks.Command == drain.Command {
		return nil
	}
	for _, p := range d.v.PodsOn(n.Name) {
		if p.IsWorkload() {
			progress = latest(progress, p.Deleted) // a pod may use all of its grace period
		}
	}
	if !d.passed(progress.Add(n.pool.Spec.DrainTimeout())) {
		return nil
	}
	attempts := cmp.Or(d.v.Holds.Get(n.Name), &state.Hold{}).Attempts
	stuck := d.stuckOn(drain, n, forced)
	return state.Obstruct(state.DrainTimedOut, stuck.Object, "the drain made no progress for %s and was undone: %s", n.pool.Spec.DrainTimeout(), stuck.Message).
		Lasting(d.now.Add(min(stuckHold<<min(attempts, 10), longHold)))
}

// stuckOn names what a drain is waiting for.
func (d *decider) stuckOn(drain *state.Drain, n *node, forced bool) *state.Obstacle {
	for _, m := range d.v.MovesOf(drain.Command) {
		if pod := d.v.Pod(m.Successor, m.SuccessorUID); pod != nil && m.Steady && !pod.Ready {
			return state.Obstruct("", pod.Ref(), "pod %s, which succeeds %s, is not Ready", pod.Key, m.Pod)
		}
	}
	for _, p := range d.v.PodsOn(n.Name) {
		if !p.IsWorkload() {
			continue
		}
		if p.Terminating() {
			return state.Obstruct("", p.Ref(), "pod %s does not finish terminating", p.Key)
		}
		if _, o := d.avail.Now(p, forced, false); o != nil {
			return o
		}
		if m := d.v.Moves.Get(p.UID); m != nil && m.Message != "" {
			return state.Obstruct("", p.Ref(), "pod %s could not be evicted: %s", p.Key, m.Message)
		}
	}
	return cmp.Or(n.pool.hold, state.Obstruct("", n.Ref(), "its pods did not move, or did not stay Ready"))
}

// admit spends the limits on a node's drain.
func (d *decider) admit(n *node, reason events.Reason, t turn) {
	p := n.pool
	price, _ := d.v.PriceOf(n.Node)
	e := &events.DrainAdmitted{
		Command: d.name("drain"), Node: n.Name, NodeUID: n.UID, Claim: n.claim.Name, ClaimUID: n.claim.UID,
		Pool: p.Name, Zone: n.Zone(), Reason: reason, Limits: t.text, Price: price, StartBy: t.startBy, Vacant: !n.occupied,
	}
	switch reason {
	case policy.Drifted:
		e.Cause, e.Forced = n.claim.Drift, n.forced
		e.Rollback = p.halted()
	case policy.Requested:
		e.Cause = state.Describe("requested", n.Replace)
	case policy.Expiring:
		e.Cause = "Karpenter would delete it at " + stamp(n.claim.Expires)
	}
	e.Canary = d.canary(p, reason) && !e.Vacant
	if e.Rollback {
		e.Cause = "its pods go back, because the rollout is halted"
	}
	d.command(p, e)
	p.limits.spend(e, d.now)
	n.taken, n.source, n.going = true, true, p.acts
}

// propose adds a node to the next wave.
func (d *decider) propose(n *node, reason events.Reason, launch []events.Machine) {
	d.Wave = append(d.Wave, events.Proposal{Reason: reason, NodePool: n.Pool(), Remove: []string{n.Name}, Launch: launch})
	if !n.pool.acts {
		o := n.pool.Observed
		n.wants, n.why = reason, state.Obstruct(o.Code, o.Object, "it would be drained now for %s, but %s", reason, o.Message)
	}
}
