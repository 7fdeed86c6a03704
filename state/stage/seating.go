package stage

import (
	"cmp"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// Seating is a plan's targets on a stage.
type Seating struct {
	stage *Stage
	// plan is the logged one that byGroup is filled from on demand, if any.
	plan    string
	byGroup map[string][]share
}

type share struct {
	seat *Seat
	pods int
}

func nearestFirst(a, b share) int { return cmp.Compare(a.seat.Phase, b.seat.Phase) }

// SeatingOf stages the targets of a logged plan. It costs nothing until it is asked.
func (s *Stage) SeatingOf(plan string) *Seating {
	return &Seating{stage: s, plan: plan, byGroup: map[string][]share{}}
}

// Seating stages targets that are not in the log.
func (s *Stage) Seating(targets []*events.TargetPlanned) *Seating {
	g := s.SeatingOf("")
	for _, t := range targets {
		seat := s.Seat(t.Claim, t.Machine)
		for _, sh := range t.Shares {
			g.byGroup[sh.Group] = append(g.byGroup[sh.Group], share{seat, sh.Pods})
		}
	}
	for _, shares := range g.byGroup {
		slices.SortStableFunc(shares, nearestFirst)
	}
	return g
}

func (g *Seating) shares(group string) []share {
	shares, known := g.byGroup[group]
	if known {
		return shares
	}
	for _, place := range g.stage.View.PlacesOf(g.plan, group) {
		if seat := g.stage.Seat(place.Target.Claim, place.Target.Machine); seat.Phase != Lost && !g.stage.has(seat, group, place.Pods) {
			shares = append(shares, share{seat, place.Pods})
		}
	}
	slices.SortStableFunc(shares, nearestFirst)
	g.byGroup[group] = shares
	return shares
}

// AnySeat accepts every seat.
func AnySeat(*Seat) bool { return true }

// Wanting lists the seats with a place reserved for a group and accepted by the caller, the nearest to usable first.
func (g *Seating) Wanting(group string, accept func(*Seat) bool) []*Seat {
	var seats []*Seat
	for _, sh := range g.shares(group) {
		if sh.pods > g.stage.Holds(sh.seat, group) && accept(sh.seat) {
			seats = append(seats, sh.seat)
		}
	}
	return seats
}

// Step is one pod's rehearsed move.
type Step struct {
	Pod   *events.Pod
	Group string
	// Seat is nil for a pod that nothing will recreate.
	Seat *Seat
	// Beside says that the successor fits while the pod still runs, and needs to.
	Beside bool
}

// Move takes a pod to the first of the seats that it fits. If there is none,
// nothing changes, and the misfit is that of the last one tried.
func (s *Stage) Move(p *events.Pod, seats []*Seat) (Step, fit.Misfit) {
	v := s.View
	step := Step{Pod: p, Group: v.Group(p)}
	next, from := v.Successor(p), s.Fit.Node(p.Node)
	back := s.Fit.Savepoint()
	misfit := fit.NoRoom
	if v.NeedsSurge(p) {
		step.Seat, misfit = s.find(next, from, seats)
		if step.Beside = step.Seat != nil; !step.Beside && v.Sole(p) && s.surgeConceivable(next, from) {
			return step, misfit // an outage is no way to make a plan fit
		}
	}
	s.Fit.Lift(state.AsIs(p), from)
	if p.Owner.IsZero() {
		return step, fit.Fits
	}
	if step.Seat == nil {
		step.Seat, misfit = s.find(next, from, seats)
	}
	if step.Seat == nil {
		back()
		return step, misfit
	}
	s.seat(step.Seat, next, step.Group)
	return step, fit.Fits
}

// surgeConceivable reports whether a successor's rules would let it start beside its pod on some new node of the pool.
func (s *Stage) surgeConceivable(next fit.Pod, from *fit.Node) bool {
	pool := s.View.Pools.Get(from.Labels[events.LabelNodePool])
	if pool == nil {
		return false
	}
	q := s.Fit.Ask(next)
	return slices.ContainsFunc(s.View.Zones(pool), func(zone string) bool {
		return slices.ContainsFunc(s.View.Options(pool, zone, from.Labels), func(o *state.Option) bool {
			return q.Admits(o.Node) == fit.Fits && q.Topology(o.Node) == fit.Fits
		})
	})
}

func (s *Stage) find(pod fit.Pod, from *fit.Node, seats []*Seat) (*Seat, fit.Misfit) {
	if len(seats) > 1 && len(s.Fit.Ask(pod).Domains()) > 0 {
		// Staying in its zone keeps the zones in balance whatever the order of moves.
		elsewhere := func(seat *Seat) int {
			if seat.Zone() == from.Zone() {
				return 0
			}
			return 1
		}
		slices.SortStableFunc(seats, func(a, b *Seat) int { return elsewhere(a) - elsewhere(b) })
	}
	misfit := fit.NoRoom
	for _, seat := range seats {
		back := s.Fit.Savepoint()
		if n := s.NodeOf(seat); n != nil {
			if misfit = Unsteered(s.Fit.Ask(pod), n); misfit == fit.Fits {
				return seat, misfit
			}
		}
		back()
	}
	return nil, misfit
}

// Zone is the seat's availability zone.
func (seat *Seat) Zone() string {
	if seat.Machine != nil {
		return seat.Machine.Zone
	}
	return seat.Node.Zone()
}

// Failure is a pod that has nowhere to go.
type Failure struct {
	Pod    *events.Pod
	Misfit fit.Misfit
}

// Drain rehearses the moves of all that is left on a node.
// It changes nothing if it fails.
func (g *Seating) Drain(node string) ([]Step, *Failure) {
	s := g.stage
	back := s.Fit.Savepoint()
	s.Cordon(node)
	var steps []Step
	// A pod may fit only once another has gone ahead of it.
	for pods := s.Leavers(node); len(pods) > 0; {
		var left []*events.Pod
		var failure *Failure
		for _, p := range pods {
			step, misfit := s.Move(p, g.Wanting(s.View.Group(p), AnySeat))
			if misfit == fit.Fits {
				steps = append(steps, step)
				continue
			}
			left, failure = append(left, p), cmp.Or(failure, &Failure{p, misfit})
		}
		if len(left) == len(pods) {
			back()
			return nil, failure
		}
		pods = left
	}
	return steps, nil
}

// Leavers lists the pods of a node that have yet to move, in the order of a
// drain. A pod that could come back goes first, while the node is at its least
// attractive and nothing has been moved in vain. Pods that need others near
// go after the ordinary ones, and critical pods last.
func (s *Stage) Leavers(node string) []*events.Pod {
	var ranks [Critical + 1][]*events.Pod
	for _, p := range s.View.PodsOn(node) {
		if p.IsWorkload() && !p.Terminating() && !s.View.Moving(p) {
			rank := s.Rank(p)
			ranks[rank] = append(ranks[rank], p)
		}
	}
	return slices.Concat(ranks[:]...)
}

// The ranks of pods in a drain.
const (
	MayReturn = iota
	Ordinary
	Follower
	Critical
)

// Rank is a pod's place in the order of a drain.
func (s *Stage) Rank(p *events.Pod) int {
	switch {
	case p.Shape.Critical:
		return Critical
	case s.Fit.ToleratesDrain(p.Shape):
		return MayReturn
	case p.Shape.Affinity != nil && p.Shape.Affinity.PodAffinity != nil && len(p.Shape.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0:
		return Follower
	}
	return Ordinary
}

// Wants reports whether a logged plan has a place reserved on a seat for a group.
func (g *Seating) Wants(seat *Seat, group string) bool {
	return slices.ContainsFunc(g.stage.View.PlacesOf(g.plan, group), func(p state.Place) bool {
		return p.Target.Claim == seat.Claim && p.Pods > g.stage.Holds(seat, group)
	})
}

// Sketch is Drain by the reserved places alone, without the scheduler's
// filters. It costs far less, and tells which seats a node's pods will want.
func (g *Seating) Sketch(node string) ([]Step, *Failure) {
	s := g.stage
	var steps []Step
	for _, p := range s.View.PodsOn(node) {
		if !p.IsWorkload() || p.Terminating() || p.Owner.IsZero() || s.View.Moving(p) {
			continue
		}
		step, zone := Step{Pod: p, Group: s.View.Group(p)}, s.View.Nodes.Get(node).Zone()
		for _, sh := range g.shares(step.Group) {
			if sh.pods <= s.Holds(sh.seat, step.Group) {
				continue
			}
			step.Seat = cmp.Or(step.Seat, sh.seat)
			if len(p.Shape.Spread) == 0 || sh.seat.Zone() == zone {
				step.Seat = sh.seat
				break
			}
		}
		if step.Seat == nil {
			return nil, &Failure{p, fit.NoRoom}
		}
		s.count(step.Seat, step.Group)
		steps = append(steps, step)
	}
	return steps, nil
}
