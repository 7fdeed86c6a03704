package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// plan is a job's plan, from the log or just made.
type plan struct {
	// sources are the nodes that have not been admitted, in order.
	sources []*node
	targets []*events.TargetPlanned
	seating *stage.Seating
	// left are the nodes that it cannot empty.
	left []events.Refusal
}

// surplus: a plan is kept while no more than one in this many of its places has no pod to take it.
const surplus = 100

// planRevision changes when a plan must be made again. A canary stays in its own pool, and what follows need not.
func (d *decider) planRevision(j *job) string {
	if d.canary(j.pool, j.reason) && len(d.pools) > 1 {
		return j.revision + "/canary"
	}
	return j.revision
}

// resume returns the job's logged plan, or nil if there is none or the cluster has moved away from it.
func (d *decider) resume(j *job) *plan {
	if j.logged == nil || j.logged.Revision != d.planRevision(j) {
		return nil
	}
	pl := &plan{left: j.logged.Left, seating: d.stage.SeatingOf(j.key)}
	waiting := map[string]*node{}
	for _, n := range j.waiting {
		waiting[n.Name] = n
	}
	for _, name := range j.logged.Sources {
		if n := waiting[name]; n != nil {
			pl.sources = append(pl.sources, n)
			delete(waiting, name)
		}
	}
	for _, r := range pl.left {
		delete(waiting, r.Node)
	}
	if len(waiting) > 0 && j.reason != policy.Underutilized {
		return nil
	}
	if len(pl.sources)+len(j.draining) == 0 && len(pl.left) > 0 {
		return nil // those that were left get another try
	}
	vacancies, pods := map[string]int{}, 0
	for _, t := range d.v.OpenTargets(j.key) {
		seat := d.stage.Seat(t.Claim, t.Machine)
		if !d.destination(j, seat) {
			return nil
		}
		for _, share := range t.Shares {
			vacancies[share.Group] += max(share.Pods-d.stage.Holds(seat, share.Group), 0)
		}
		pl.targets = append(pl.targets, &t.TargetPlanned)
	}
	for _, n := range slices.Concat(j.draining, pl.sources) {
		for _, p := range d.v.PodsOn(n.Name) {
			if p.IsWorkload() && !p.Terminating() && !p.Owner.IsZero() && (n.drain == nil || !d.v.Moving(p)) {
				vacancies[d.v.Group(p)]--
				pods++
			}
		}
	}
	spare := 0
	for _, left := range vacancies {
		if left < 0 {
			return nil
		}
		spare += left
	}
	if spare*surplus > pods && len(pl.sources) > 0 {
		return nil
	}
	return pl
}

// rehearsal is one source's drain as it would go.
type rehearsal struct {
	node *node
	// unusable are the seats that it has to wait for.
	unusable []*stage.Seat
}

// exactNodes is how many nodes a decision always rehearses with the scheduler's
// filters. Beyond that it does so for those that it admits and those that have stalled.
const exactNodes = 40

// stallTime is how long a drain goes without progress before it is rehearsed again.
const stallTime = 2 * time.Minute

func (d *decider) stalled(drain *state.Drain) bool {
	return d.passed(drain.Progress.Add(stallTime))
}

func rehearse(n *node, seating *stage.Seating, exact bool) (r rehearsal, holds bool) {
	drain := seating.Sketch
	if exact {
		drain = seating.Drain
	}
	steps, failure := drain(n.Name)
	r.node = n
	for _, step := range steps {
		if step.Seat != nil && step.Seat.Phase != stage.Usable && !slices.Contains(r.unusable, step.Seat) {
			r.unusable = append(r.unusable, step.Seat)
		}
	}
	return r, failure == nil
}

// wave admits the drains that can start and launches what they and the next
// wave need. If the plan does not hold that far, it does nothing and returns false.
func (d *decider) wave(j *job, pl *plan) bool {
	defer d.stage.Fit.Savepoint()()
	next := slices.DeleteFunc(slices.Clone(pl.sources), func(n *node) bool { return j.resting[n] != nil })
	nodes := slices.Concat(j.draining, next[:min(len(next), j.turn.ahead)])
	rehearsals, slots := make([]rehearsal, len(nodes)), j.turn.now
	for i, n := range nodes {
		exact := len(nodes) <= exactNodes || n.drain != nil && d.stalled(n.drain)
		back := d.stage.Fit.Savepoint()
		r, holds := rehearse(n, pl.seating, exact)
		if holds && !exact && n.drain == nil && len(r.unusable) == 0 && slots > 0 {
			back()
			r, holds = rehearse(n, pl.seating, true)
			slots -= rank(len(r.unusable) == 0)
		}
		if rehearsals[i] = r; !holds {
			return false
		}
	}
	launches, limited := d.launches(j, rehearsals)
	if limited != nil && len(launches) == 0 && !d.roomComing(limited) && !slices.ContainsFunc(rehearsals, rehearsal.underWay) {
		return false
	}
	for _, launch := range launches {
		d.command(j.pool, launch)
	}
	if !j.acts || len(rehearsals) > 0 {
		for _, t := range pl.targets {
			d.reserved[t.Claim] = j.key
		}
	}
	d.start(j, rehearsals[len(j.draining):], limited)
	for _, n := range pl.sources {
		n.taken, n.source = true, true
		n.keep(j.reason, cmp.Or(j.resting[n], j.turn.why))
	}
	for _, r := range pl.left {
		if n := d.byNode[r.Node]; n != nil {
			n.keep(j.reason, obstacle(r))
		}
	}
	for _, n := range j.waiting {
		n.keep("", state.Obstruct(state.NoSaving, j.Ref(), "the pool's present plan saves enough without it"))
	}
	return true
}

// underWay reports whether the drain needs nothing more to be launched.
func (r rehearsal) underWay() bool {
	return !slices.ContainsFunc(r.unusable, func(seat *stage.Seat) bool { return seat.Phase == stage.Planned })
}

// roomComing reports whether a pool will have more room under its limits without another launch.
func (d *decider) roomComing(p *pool) bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.drain != nil || n.going || !n.occupied && d.v.Deleting(n.Node) })
}

// launches lists the machines that the rehearsals need, as far as the pools'
// limits allow, and the pool whose limits cut the list short, if any.
func (d *decider) launches(j *job, rehearsals []rehearsal) (launches []*events.LaunchOrdered, limited *pool) {
	left := d.leftOfLimits()
	ordered := map[*stage.Seat]bool{}
	for _, r := range rehearsals {
		for _, seat := range r.unusable {
			if seat.Phase != stage.Planned || ordered[seat] || j.turn.futile && r.node.drain == nil {
				continue
			}
			p, machine := d.byPool[seat.Machine.Pool], *seat.Machine
			machine.Types = slices.DeleteFunc(slices.Clone(machine.Types), func(name string) bool {
				t := d.v.TypeOf(p.Name, name)
				return t == nil || !left.Allows(p.Name, t.Capacity)
			})
			if len(machine.Types) == 0 || machine.Types[0] != seat.Machine.Types[0] {
				return launches, p
			}
			left.Take(p.Name, d.largest(&machine))
			ordered[seat] = true
			launches = append(launches, &events.LaunchOrdered{Claim: seat.Claim, Plan: j.key, Reason: j.reason, Machine: machine, Revision: p.revision})
		}
	}
	return launches, nil
}

// start admits the rehearsed drains whose seats are all usable, and proposes the wave.
func (d *decider) start(j *job, rehearsals []rehearsal, limited *pool) {
	zone := d.onlyZone(j, rehearsals)
	slots := j.turn.now
	proposed := map[*stage.Seat]bool{}
	// Slots go first to drains that can use them now.
	for _, ready := range []bool{true, false} {
		for _, r := range rehearsals {
			n := r.node
			if ready != (len(r.unusable) == 0) {
				continue
			}
			if zone != "" && n.Zone() != zone {
				n.keep(j.reason, state.Obstruct(state.ZoneOrder, j.Policy.Ref(), "zone %s goes first", zone))
				continue
			}
			if slots == 0 {
				continue
			}
			slots--
			var machines []events.Machine
			for _, seat := range r.unusable {
				if seat.Phase == stage.Planned && !proposed[seat] {
					machines, proposed[seat] = append(machines, *seat.Machine), true
				}
			}
			if ready {
				d.admit(n, j.reason, j.turn)
			} else if j.turn.futile && len(machines) > 0 {
				n.keep(j.reason, state.Obstruct(state.OutsideWindow, j.Ref(), "the limits close before a replacement could be usable").Lasting(d.now.Add(j.limits.boot)))
				continue
			} else if limited != nil {
				n.keep(j.reason, state.Obstruct(state.Launching, limited.Ref(), "its replacement waits for room under the limits of NodePool %s", limited.Name))
			} else {
				n.keep(j.reason, state.Obstruct(state.Launching, events.Ref{Kind: events.KindNodeClaim, Key: r.unusable[0].Claim}, "its pods wait for a replacement to become usable"))
			}
			j.admitted++
			d.propose(n, j.reason, machines)
		}
	}
}

// onlyZone is the zone that drains are confined to, if they are.
func (d *decider) onlyZone(j *job, rehearsals []rehearsal) string {
	if j.Spec.Rollout.ZoneOrder != policy.OneAtATime || len(rehearsals) == 0 {
		return ""
	}
	if len(j.limits.draining) > 0 {
		if n := d.byNode[j.limits.draining[0]]; n != nil {
			return n.Zone()
		}
		return d.v.DrainOn(j.limits.draining[0]).Zone
	}
	return rehearsals[0].node.Zone()
}
