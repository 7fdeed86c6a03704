package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// job is the work of one pool for one reason.
type job struct {
	*pool
	reason events.Reason
	key    string
	// logged is its plan in the view, if it has one.
	logged *state.Plan
	// draining nodes have been admitted and have pods left. waiting ones have not been admitted.
	draining, waiting []*node
	// resting nodes stay in a plan, but may not start now.
	resting map[*node]*state.Obstacle
	turn    turn
	// untouched says that the whole pool is as a plan left it, so only a saving on the whole is news.
	untouched bool
	// rollback moves the pods of a halted canary back to the old nodes.
	rollback bool
}

// idleLimit is how long a replacement may wait, empty, for the limits to open.
const idleLimit = 30 * time.Minute

// reserve notes the room that the pool's logged plans hold.
func (d *decider) reserve(p *pool) {
	for _, reason := range policy.Reasons {
		key := events.PlanKey(p.Name, reason)
		if d.v.Plans.Get(key) == nil {
			continue
		}
		opens := p.limits.opens(reason, d.now, p.limits.starts, nil)
		idle := (opens.IsZero() || opens.Sub(d.now) > idleLimit+p.limits.boot) && !p.halted() &&
			!slices.ContainsFunc(p.drains, func(drain *state.Drain) bool { return drain.Reason == reason && drain.Settled.IsZero() })
		for _, t := range d.v.OpenTargets(key) {
			if n := d.v.NodeOfTarget(t.Claim); !idle || n != nil && d.v.Occupied(n.Name) {
				d.reserved[t.Claim] = key
			}
		}
	}
}

func (d *decider) release(plan string) {
	maps.DeleteFunc(d.reserved, func(_, holder string) bool { return holder == plan })
}

// advance takes a pool one step further for one reason.
func (d *decider) advance(p *pool, reason events.Reason) {
	if reason != policy.Underutilized {
		d.removeVacant(p, reason)
	}
	if reason == policy.Empty {
		return
	}
	j := &job{pool: p, reason: reason, key: events.PlanKey(p.Name, reason), resting: map[*node]*state.Obstacle{}, rollback: reason == policy.Drifted && p.halted()}
	j.logged = d.v.Plans.Get(j.key)
	d.gather(j)
	switch {
	case p.unsettled || d.merelyPaused(p):
		d.hold(j, cmp.Or(p.stop, state.Obstruct(state.Queued, p.Ref(), "the plan is about to be made again")))
	case len(j.draining)+len(j.waiting) == 0:
		d.endPlan(j, j.interruption())
	default:
		d.pursue(j)
	}
}

// interruption says why a job with nothing to do has left some of its plan undone, and is empty if it has not.
func (j *job) interruption() string {
	planned := sourcesOf(j.logged)
	for _, n := range j.nodes {
		if planned[n.Name] && n.drain == nil && n.wants != "" {
			return n.Name + " stays: " + n.why.Code
		}
	}
	return ""
}

// gather sorts a pool's nodes into those that a job can use and those that it must explain.
func (d *decider) gather(j *job) {
	planned := sourcesOf(j.logged)
	for _, n := range j.nodes {
		if drain := n.drain; drain != nil && drain.Reason == j.reason && drain.Active() && !drain.Vacant && !d.closed[drain.Command] && len(d.stage.Leavers(n.Name)) > 0 {
			j.draining = append(j.draining, n)
		}
		if j.rollback && d.mustGoBack(j.pool, n) {
			j.waiting = append(j.waiting, n)
			continue
		}
		if n.taken || !n.occupied || !d.calledFor(n, j.reason) {
			continue
		}
		why := j.stop
		switch {
		case why != nil:
		case j.reason == policy.Underutilized:
			why = d.notForSaving(j, n, planned[n.Name])
		case j.reason == policy.Drifted && j.hold != nil:
			why = j.hold
		default:
			why = cmp.Or(d.held(n, j.reason), d.impaired(n))
		}
		switch {
		case why == nil:
			j.waiting = append(j.waiting, n)
		case j.reason == policy.Underutilized && !planned[n.Name]:
			n.keep("", why) // nobody has found that it should go
		default:
			n.keep(j.reason, why)
		}
	}
}

// sourcesOf is the set of a plan's sources. The plan may be nil.
func sourcesOf(plan *state.Plan) map[string]bool {
	sources := map[string]bool{}
	for _, name := range cmp.Or(plan, &state.Plan{}).Sources {
		sources[name] = true
	}
	return sources
}

// mustGoBack reports whether a node has pods that the canary of a halted rollout moved there.
func (d *decider) mustGoBack(p *pool, n *node) bool {
	if p.stop != nil || !p.unproven() || n.drifted() || n.drain != nil || d.v.Deleting(n.Node) || n.DoNotDisrupt {
		return false
	}
	if !slices.ContainsFunc(d.v.Residents(n.Name), func(pod *events.Pod) bool { return d.v.MoveTo(pod) != nil }) {
		return false
	}
	why := cmp.Or(d.podsHold(n, policy.Drifted, false), d.leftAlone(n))
	if why != nil {
		n.keep(policy.Drifted, why)
	}
	return why == nil
}

// hold leaves a job's nodes and plan as they are.
func (d *decider) hold(j *job, why *state.Obstacle) {
	// A plan that holds no room, because its limits are shut for long, has no claim on its nodes either.
	planned, live := sourcesOf(j.logged), slices.Contains(slices.Collect(maps.Values(d.reserved)), j.key)
	for _, n := range j.waiting {
		if planned[n.Name] && live {
			n.taken, n.source = true, true
			n.keep(j.reason, why)
		} else if j.reason == policy.Underutilized {
			n.keep("", why)
		} else {
			n.keep(j.reason, why)
		}
	}
}

func (d *decider) pursue(j *job) {
	j.turn = d.turn(j.pool, j.reason, false)
	if j.rollback {
		// Going back finishes the canary's drain, so only the budget's size applies, and a freeze does not.
		free := max(j.limits.budget(j.reason, d.now).nodes, 1) - len(j.limits.draining)
		j.turn.now, j.turn.ahead, j.turn.startBy = max(free, 0), max(free, 0), d.now.Add(admissionLife)
		if slices.ContainsFunc(j.drains, func(drain *state.Drain) bool { return !drain.Rollback && !drain.Vacant }) {
			j.turn.now, j.turn.ahead = 0, 0 // the old nodes are not open again yet
		}
	} else if d.proving(j.pool, j.reason) {
		j.turn = d.step(j.pool, j.turn)
	}
	if j.turn.ahead == 0 && len(j.draining) == 0 {
		d.hold(j, j.turn.why)
		return
	}
	d.order(j)
	plan := d.resume(j)
	if plan == nil || !d.wave(j, plan) {
		if plan = d.replan(j); plan == nil {
			d.endPlan(j, "nothing more can be done")
			return
		}
		if !d.wave(j, plan) {
			d.hold(j, state.Obstruct(state.NoRoom, j.Ref(), "the plan does not hold"))
		}
	}
}

// order sorts the waiting nodes: the most urgent first, and then zone by zone,
// so that the pods of one wave can share their new machines.
func (d *decider) order(j *job) {
	bad := func(n *node) int {
		return rank(j.rollout != nil && slices.Contains(j.rollout.Bad, n.claim.Image) || j.denies(events.Image{ID: n.claim.Image}))
	}
	slices.SortStableFunc(j.waiting, func(a, b *node) int {
		if j.reason == policy.Expiring && !a.claim.Expires.Equal(b.claim.Expires) {
			return a.claim.Expires.Compare(b.claim.Expires)
		}
		return cmp.Or(bad(b)-bad(a), cmp.Compare(a.Zone(), b.Zone()), a.claim.Drifted.Compare(b.claim.Drifted))
	})
	if j.reason == policy.Expiring || !d.canary(j.pool, j.reason) || len(j.waiting) == 0 || slices.ContainsFunc(j.drains, (*state.Drain).Kept) {
		return
	}
	risks := make(map[*node]int, len(j.waiting))
	for _, n := range j.waiting {
		risks[n] = d.risk(n)
	}
	canary := slices.MinFunc(j.waiting, func(a, b *node) int { return cmp.Or(bad(b)-bad(a), risks[a]-risks[b]) })
	j.waiting = slices.Insert(slices.DeleteFunc(j.waiting, func(n *node) bool { return n == canary }), 0, canary)
}

// risk counts the workloads that a bad image would take down if this node were the canary.
func (d *decider) risk(n *node) int {
	here := map[events.Ref]int{}
	for _, p := range d.v.Residents(n.Name) {
		here[d.v.WorkloadOf(p)] += rank(p.Ready)
	}
	risk, tested := 0, 0
	for workload, pods := range here {
		_, ready := d.v.Count(workload)
		risk, tested = risk+rank(pods >= ready), tested+pods
	}
	if tested == 0 {
		return unlimited // pods that are not Ready now can show nothing
	}
	return risk
}

// destination reports whether a job's pods may go to a seat.
func (d *decider) destination(j *job, seat *stage.Seat) bool {
	if holder := d.reserved[seat.Claim]; seat.Phase == stage.Lost || holder != "" && holder != j.key {
		return false
	}
	if seat.Phase == stage.Planned {
		m := seat.Machine
		p := d.byPool[m.Pool]
		return p != nil && (p.acts || !j.acts) && d.cannotLaunch(p, j.reason) == nil && d.shortage(m.Pool, m.Types[0], m.Zone, m.CapacityType) == nil
	}
	if claim := d.v.Claims.Get(seat.Claim); claim != nil && claim.Drift != "" && !j.rollback {
		return false
	}
	if seat.Node == nil {
		return true
	}
	n := d.byNode[seat.Node.Name]
	suspect := n.suspect()
	if n.pool == j.pool && (j.reason == policy.Expiring && j.lastMoment || j.bar == nil && d.proving(j.pool, j.reason)) {
		suspect = false // these are the moves that prove it, or that cannot wait
	} else if d.canary(j.pool, j.reason) {
		suspect = true // pods that go elsewhere prove nothing
	}
	// Pods go back even to a node that is itself wanted gone, since nothing can replace it now.
	return n.drain == nil && !suspect && (j.rollback && n.drifted() || !n.source && !n.expiring && n.Replace == nil)
}

// endPlan closes a job's plan once its drains are over, and compares its saving with the forecast.
func (d *decider) endPlan(j *job, why string) {
	if j.logged == nil {
		return
	}
	d.release(j.key)
	for _, n := range j.draining {
		if !d.closed[n.drain.Command] {
			d.cancel(n.drain, state.Obstruct(state.NoRoom, n.Ref(), "its pods no longer have a place to go").Lasting(d.now.Add(shortHold)))
		}
	}
	busy := slices.ContainsFunc(j.drains, func(drain *state.Drain) bool {
		return drain.Reason == j.reason && !drain.Vacant && (drain.Active() || drain.Settled.IsZero())
	})
	if !busy {
		d.emit(&events.PlanEnded{Plan: j.key, Why: why, Predicted: j.logged.Predicted, Saved: j.logged.Saved})
	}
}

// endOrphanPlans closes the plans of pools that are gone.
func (d *decider) endOrphanPlans() {
	for _, plan := range d.v.Plans.All() {
		if d.byPool[plan.Pool] == nil {
			d.emit(&events.PlanEnded{Plan: plan.Key(), Why: "the NodePool is gone", Predicted: plan.Predicted, Saved: plan.Saved})
		}
	}
}
