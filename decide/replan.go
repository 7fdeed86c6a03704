package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/replank/replank/decide/pack"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
	"github.com/replank/replank/state/stage"
)

// draft is a packing that has been proved on the stage.
type draft struct {
	sources       []*node // those that are draining come first
	targets       []*events.TargetPlanned
	left          []events.Refusal
	removes, adds events.Price
	// free and size are the pool's room afterwards.
	free, size events.Resources
}

// replan makes the job's plan afresh, or returns nil if no node can go.
func (d *decider) replan(j *job) *plan {
	d.release(j.key)
	var dr *draft
	if j.reason == policy.Underutilized {
		dr = d.consolidate(j)
	} else {
		sources := slices.Concat(j.draining, j.waiting)
		dr = d.draft(j, d.packer(j, sources), sources)
		for _, r := range dr.left {
			d.byNode[r.Node].keep(j.reason, obstacle(r))
		}
	}
	if dr == nil || len(dr.sources) == 0 {
		return nil
	}
	made := &events.PlanMade{
		Pool: j.Name, Reason: j.reason, Left: dr.left, Revision: d.planRevision(j),
		Repair: j.logged != nil, Removes: dr.removes, Adds: dr.adds,
	}
	if dr.adds > dr.removes {
		made.Note = fmt.Sprintf("the bill rises by %s: the pool's requirements, limits and headroom, and the capacity to be had, allow nothing cheaper that holds these pods", dr.adds-dr.removes)
	}
	pl := &plan{targets: dr.targets, seating: d.stage.Seating(dr.targets), left: dr.left}
	for _, n := range dr.sources {
		if made.Sources = append(made.Sources, n.Name); n.drain == nil {
			pl.sources = append(pl.sources, n)
		}
	}
	j.draining = slices.DeleteFunc(j.draining, func(n *node) bool {
		if slices.Contains(dr.sources, n) {
			return false
		}
		d.cancel(n.drain, state.Obstruct(state.NoRoom, n.Ref(), "its pods no longer have a place to go").Lasting(d.now.Add(shortHold)))
		return true
	})
	d.command(j.pool, made)
	for _, t := range dr.targets {
		d.command(j.pool, t)
	}
	j.note = made.Note
	return pl
}

// packer sets up the problem of moving the pods of some of these nodes.
func (d *decider) packer(j *job, nodes []*node) *pack.Packer {
	problem := pack.Problem{Stage: d.stage, Pool: j.NodePool, Limits: d.leftOfLimits(), Headroom: j.Spec.HeadroomPercent(), Nodes: facts(nodes)}
	if !j.rollback {
		problem.Tiers = d.tiers(j.pool, j.reason)
	} else {
		problem.Headroom = 0
	}
	unfit := map[[2]string]bool{}
	for _, p := range d.pools {
		for _, image := range p.images {
			unfit[[2]string{p.Name, image.ID}] = p.bar == nil && d.unfit(p, image) != nil
		}
	}
	untried := d.untried(j.pool, j.reason)
	problem.Barred = func(o *state.Option) bool { return unfit[[2]string{o.Pool.Name, o.Type.Image}] || untried(o) }
	problem.Short = func(o *state.Option) bool {
		return d.shortage(o.Pool.Name, o.Type.Name, o.Offering.Zone, o.Offering.CapacityType) != nil
	}
	for _, n := range j.nodes {
		problem.PoolPods += len(d.v.Residents(n.Name))
		// What is on its way out will have made room under the limits by the time that it is needed.
		if !n.occupied && (n.drain != nil && !n.drain.Kept() && n.drain.Cancelled.IsZero() || d.v.Deleting(n.Node)) {
			problem.Limits.Release(j.Name, d.capacityOf(n.claim))
		}
	}
	var seats []*stage.Seat
	for _, n := range d.nodes {
		if n.claim == nil || d.v.Launches.Get(n.claim.Name) == nil {
			seats = append(seats, d.stage.SeatOn(n.Node))
		}
	}
	for _, l := range d.v.Launches.All() {
		seats = append(seats, d.stage.Seat(l.Claim, nil))
	}
	problem.Seats = slices.DeleteFunc(seats, func(seat *stage.Seat) bool { return !d.destination(j, seat) })
	roomOf := func(seat *stage.Seat) int64 {
		return cmp.Or(d.stage.NodeOf(seat), &fit.Node{}).Free.MilliCPU
	}
	slices.SortStableFunc(problem.Seats, func(a, b *stage.Seat) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(roomOf(b), roomOf(a)))
	})
	return pack.New(problem)
}

func facts(nodes []*node) []*events.Node {
	all := make([]*events.Node, len(nodes))
	for i, n := range nodes {
		all[i] = n.Node
	}
	return all
}

func (d *decider) priceOf(nodes []*node) (total events.Price) {
	for _, n := range nodes {
		price, _ := d.v.PriceOf(n.Node)
		total += price
	}
	return total
}

// maxDrafts bounds how often a plan is packed again around the nodes that would not go.
const maxDrafts = 5

// draft packs as many of the sources as can be proved to drain.
func (d *decider) draft(j *job, packer *pack.Packer, sources []*node) *draft {
	var left []events.Refusal
	whole := map[string]bool{}
	leave := func(why map[string]*state.Obstacle) {
		sources = slices.DeleteFunc(slices.Clone(sources), func(n *node) bool {
			if why[n.Name] != nil {
				left = append(left, refusal(n.Name, j.reason, why[n.Name]))
			}
			return why[n.Name] != nil
		})
	}
	for round := 1; ; round++ {
		result := d.bestPacking(packer, sources, whole)
		if len(result.Stranded) > 0 {
			why := map[string]*state.Obstacle{}
			for name, stranded := range result.Stranded {
				why[name] = d.whyStranded(j, stranded)
			}
			leave(why)
			continue
		}
		dr, failures := d.prove(j, packer, result, sources)
		if len(failures) == 0 || round >= maxDrafts {
			leave(failures)
			dr.left = left
			return dr
		}
		// Pods that share a node now can at least share one again.
		for name := range failures {
			if !whole[name] {
				whole[name] = true
				delete(failures, name)
			}
		}
		leave(failures)
	}
}

// closeEnough is the percentage above the floor at which no other attempt is made.
const closeEnough = 2

// prudence is the percentage that it is worth paying to keep a pool or a workload off one node.
// A small pool has few sizes of step to choose from, and the most to lose.
func prudence(pods int) events.Price {
	const few = 100
	if pods <= few {
		return 3
	}
	return 1
}

var usualStyle = pack.Style{Window: 3, Careful: true}

func (d *decider) bestPacking(packer *pack.Packer, sources []*node, whole map[string]bool) pack.Result {
	nodes, removes := facts(sources), d.priceOf(sources)
	try := func(style pack.Style) pack.Result {
		if style.Whole == nil {
			style.Whole = func(name string) bool { return whole[name] }
		}
		return packer.Pack(nodes, style)
	}
	better := func(best *pack.Result, style pack.Style, percent events.Price) {
		other := try(style)
		raises := best.Price > removes && other.Price <= removes
		if len(other.Stranded) != len(best.Stranded) || raises || other.Price*(100+percent) <= best.Price*100 {
			*best = slices.MinFunc([]pack.Result{*best, other}, pack.Result.Compare)
		}
	}
	best := try(usualStyle)
	if slices.ContainsFunc(best.Bins, func(b pack.Bin) bool { return b.Seat != nil }) && best.Price > 0 {
		better(&best, pack.Style{Window: 2 * usualStyle.Window, Careful: true, PinnedFirst: true}, 0)
	}
	if pods := packer.Pods(nodes); pods <= pack.ManyPods {
		loose := func() bool { return best.Price*100 > packer.Bound(nodes)*(100+closeEnough) }
		for _, window := range []int64{2, 5, 4, 8} {
			if loose() {
				better(&best, pack.Style{Window: window, Careful: true}, 0)
			}
		}
		for _, window := range []int64{3, 6} {
			if loose() {
				better(&best, pack.Style{Window: window}, prudence(pods))
			}
		}
	}
	if len(best.Stranded) > 0 || best.Price > removes {
		better(&best, pack.Style{}, 0)
		better(&best, pack.Style{Whole: func(string) bool { return true }}, 0)
	}
	return best
}

func (d *decider) whyStranded(j *job, s pack.Stranded) *state.Obstacle {
	if o := d.cannotLaunch(j.pool, j.reason); o != nil && !j.rollback {
		return o
	}
	switch {
	case s.Limited != nil:
		return state.Obstruct(state.PoolLimit, s.Limited.Ref(), "a replacement for pod %s would take NodePool %s past its limits", s.Pod.Key, s.Limited.Name)
	case s.Short:
		o := state.Obstruct(state.LaunchFailing, j.Ref(), "every machine that could hold pod %s has failed to launch lately", s.Pod.Key)
		for _, b := range d.v.Backoffs.All() {
			if b.Until.After(d.now) {
				o.Until = earliest(o.Until, b.Until)
			}
		}
		return o
	}
	o := state.Obstruct(state.NoRoom, s.Pod.Ref(), "pod %s fits no other node, and no machine that may be launched", s.Pod.Key)
	if s.Zone != "" {
		o.Message += "; its spread or affinity keeps it in " + s.Zone
	}
	for _, claim := range s.Pod.Claims {
		if d.v.Mount(claim).Affinity != nil {
			o.Message += "; it must stay within reach of PersistentVolumeClaim " + claim
		}
	}
	return o
}

// The percentage of a planned machine's price up to which other types may stand in for it.
const (
	dearer     = 125
	dearerSpot = 200
)

// prove rehearses every drain of a packing with the scheduler's real filters.
// The draft has the sources that held, and reserves just the room that they took.
func (d *decider) prove(j *job, packer *pack.Packer, result pack.Result, sources []*node) (*draft, map[string]*state.Obstacle) {
	defer d.stage.Fit.Savepoint()()
	choice := pack.Choice{Percent: dearer, SpotPercent: dearerSpot}
	if j.reason == policy.Underutilized {
		// Whichever types come, the plan must still save enough.
		most := int64(d.priceOf(sources)) * (100 - j.Spec.MinSavingPercent()) / max(int64(result.Price), 1)
		choice = pack.Choice{Percent: min(dearer, most-1), SpotPercent: min(dearerSpot, most-1)}
	}
	targets := make([]*events.TargetPlanned, len(result.Bins))
	for i, b := range result.Bins {
		t := &events.TargetPlanned{Plan: j.key}
		if b.Seat != nil {
			t.Claim = b.Seat.Claim
		} else {
			t.Machine = packer.Machine(b, choice)
			t.Claim = d.name(t.Machine.Pool)
		}
		for _, group := range slices.Sorted(maps.Keys(b.Gains)) {
			t.Shares = append(t.Shares, events.Share{Group: group, Pods: b.Gains[group] + d.stage.Holds(d.stage.Seat(t.Claim, t.Machine), group)})
		}
		targets[i] = t
	}
	seating := d.stage.Seating(targets)
	dr, failures := &draft{}, map[string]*state.Obstacle{}
	used := map[*stage.Seat]bool{}
	left := packer.Limits.Clone()
	for _, n := range sources {
		back := d.stage.Fit.Savepoint()
		steps, failure := seating.Drain(n.Name)
		if failure != nil {
			failures[n.Name] = state.Obstruct(state.NoRoom, failure.Pod.Ref(), "pod %s has no place to go: the best node for it has %s", failure.Pod.Key, failure.Misfit)
			continue
		}
		if over := d.exceeds(left, steps, used); over != nil {
			back()
			failures[n.Name] = state.Obstruct(state.PoolLimit, over.Ref(), "the node's replacements would take NodePool %s past its limits", over.Name)
			continue
		}
		left.Release(n.Pool(), n.Capacity)
		dr.sources = append(dr.sources, n)
		for _, step := range steps {
			used[step.Seat] = true
		}
	}
	for _, t := range targets {
		if seat := d.stage.Seat(t.Claim, t.Machine); used[seat] {
			for k, share := range t.Shares {
				t.Shares[k].Pods = d.stage.Holds(seat, share.Group)
			}
			dr.targets = append(dr.targets, t)
			dr.adds += cmp.Or(t.Machine, &events.Machine{}).Price
		}
	}
	dr.removes = d.priceOf(dr.sources)
	for _, n := range d.stage.Fit.Nodes() {
		if real := d.byNode[n.Name]; n.Labels[events.LabelNodePool] == j.Name && !n.Marks.Draining && (real == nil || !real.taken || real.occupied && !d.v.Deleting(real.Node)) {
			dr.free, dr.size = dr.free.Plus(n.Free, 1), dr.size.Plus(n.Allocatable, 1)
		}
	}
	return dr, failures
}

// exceeds takes from the limits the machines that some steps are the first to need. If they are too many it takes nothing, and returns the pool.
func (d *decider) exceeds(left state.Limits, steps []stage.Step, used map[*stage.Seat]bool) *events.NodePool {
	if len(left) == 0 {
		return nil
	}
	trial, counted := left.Clone(), map[*stage.Seat]bool{}
	for _, step := range steps {
		if seat := step.Seat; seat != nil && seat.Phase == stage.Planned && !used[seat] && !counted[seat] {
			o := d.stage.OptionOf(seat)
			if !trial.Allows(o.Pool.Name, o.Type.Capacity) {
				return o.Pool
			}
			trial.Take(o.Pool.Name, o.Type.Capacity)
			counted[seat] = true
		}
	}
	maps.Copy(left, trial)
	return nil
}
