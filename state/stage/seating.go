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
	// Seats are those that still have room reserved, in the plan's order.
	Seats   []*Seat
	byGroup map[string][]share
}

type share struct {
	seat *Seat
	pods int
}

// SeatingOf stages the targets of a logged plan.
func (s *Stage) SeatingOf(plan string) *Seating {
	var targets []*events.TargetPlanned
	for _, t := range s.View.OpenTargets(plan) {
		targets = append(targets, &t.TargetPlanned)
	}
	return s.Seating(targets)
}

// Seating stages targets.
func (s *Stage) Seating(targets []*events.TargetPlanned) *Seating {
	seating := &Seating{stage: s, byGroup: map[string][]share{}}
	for _, t := range targets {
		seating.Seats = append(seating.Seats, s.Seat(t.Claim, t.Machine))
	}
	for phase := Usable; phase < Lost; phase++ {
		for i, seat := range seating.Seats {
			if seat.Phase != phase {
				continue
			}
			for _, sh := range targets[i].Shares {
				seating.byGroup[sh.Group] = append(seating.byGroup[sh.Group], share{seat, sh.Pods})
			}
		}
	}
	return seating
}

// Vacancies counts, by group, the reserved places that no pod has taken.
func (g *Seating) Vacancies() map[string]int {
	vacancies := map[string]int{}
	for group, shares := range g.byGroup {
		for _, sh := range shares {
			vacancies[group] += max(sh.pods-g.stage.Holds(sh.seat, group), 0)
		}
	}
	return vacancies
}

// Wanting lists the seats with a place reserved for a group and accepted by the caller, the nearest to usable first.
func (g *Seating) Wanting(group string, accept func(*Seat) bool) []*Seat {
	var seats []*Seat
	for _, sh := range g.byGroup[group] {
		if accept(sh.seat) && sh.pods > g.stage.Holds(sh.seat, group) {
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
		step.Beside = step.Seat != nil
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

// Drain rehearses the moves of all that is left on a node, onto the seats that
// accept allows. It changes nothing if it fails.
func (g *Seating) Drain(node string, accept func(*Seat) bool) ([]Step, *Failure) {
	s := g.stage
	back := s.Fit.Savepoint()
	s.Cordon(node)
	var steps []Step
	// A pod may fit only once another has gone ahead of it.
	for pods := s.Leavers(node); len(pods) > 0; {
		var left []*events.Pod
		var failure *Failure
		for _, p := range pods {
			step, misfit := s.Move(p, g.Wanting(s.View.Group(p), accept))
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
// attractive and nothing has been moved in vain. Critical pods go last.
func (s *Stage) Leavers(node string) []*events.Pod {
	pods := slices.DeleteFunc(s.View.Residents(node), s.View.Moving)
	slices.SortStableFunc(pods, func(a, b *events.Pod) int { return s.Rank(a) - s.Rank(b) })
	return pods
}

// The ranks of pods in a drain.
const (
	MayReturn = iota
	Ordinary
	Critical
)

// Rank is a pod's place in the order of a drain.
func (s *Stage) Rank(p *events.Pod) int {
	switch {
	case p.Shape.Critical:
		return Critical
	case s.Fit.ToleratesDrain(p.Shape):
		return MayReturn
	}
	return Ordinary
}

// Wants reports whether a seat has a place reserved for a group.
func (g *Seating) Wants(seat *Seat, group string) bool {
	return slices.ContainsFunc(g.byGroup[group], func(sh share) bool { return sh.seat == seat && sh.pods > g.stage.Holds(seat, group) })
}
