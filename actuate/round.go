package actuate

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
	"github.com/replank/replank/state/stage"
)

// Evictions go in rounds. kube-scheduler spreads pods and a plan packs them,
// so a round opens one target, steers pods away from every rival, and evicts
// only the pods that the plan has for that target. Targets share a round only
// if none of its pods could go to another's.

// round is the evictions that can go together now.
type round struct {
	*agenda
	stage *stage.Stage
	// members are the pods that will be looking for a node: those in flight, and then the new ones.
	members []member
	open    []*fit.Node
	moves   []move
	// plans are those that have a drain with pods left.
	plans []string
}

type member struct {
	pod    fit.Pod
	target *fit.Node
}

type move struct {
	departure
	drain  *state.Drain
	target string
}

const (
	// roundWait is how long a round's successors are waited for before another round is thought of.
	roundWait = 3 * time.Second
	// flightWait is how long a successor that is slow to come keeps other pods' targets shut.
	flightWait = 2 * time.Minute
	// maxDetours bounds the pods that are tried for a second target in one round.
	maxDetours = 16
)

// round chooses the next evictions. It returns nil while the last round is still landing.
// Otherwise its stage is open, and steer closes it.
func (a *agenda) round() *round {
	flights := stage.InFlight(a.v, a.now)
	for _, m := range flights {
		if m.Owner.Kind == events.KindReplicaSet && !a.passed(m.Started.Add(roundWait)) {
			return nil
		}
	}
	r := &round{agenda: a}
	drains := slices.DeleteFunc(slices.Clone(a.v.Drains.All()), func(d *state.Drain) bool { return !a.evicting(d) })
	if len(drains)+len(flights) == 0 {
		return r
	}
	r.stage = stage.Open(a.v, a.now)
	for _, m := range flights {
		if target := r.stage.Fit.Node(m.Target); target != nil && !a.passed(m.Started.Add(flightWait)) {
			r.join(fit.Pod{Shape: m.Shape, Claims: m.Claims}, target)
		}
	}
	slices.SortStableFunc(drains, func(x, y *state.Drain) int { return x.Admitted.Compare(y.Admitted) })
	r.choose(drains)
	return r
}

// evicting reports whether a drain has pods to move, and may move them.
func (a *agenda) evicting(d *state.Drain) bool {
	n := a.v.Nodes.Get(d.Node)
	return d.Active() && !d.Vacant && d.Settled.IsZero() && !d.Cordoned.IsZero() && n != nil && n.Marks.Command == d.Command && !a.v.Deleting(n) &&
		a.pool(d.Pool).acts && a.passed(d.Cordoned.Add(taintWait)) &&
		!slices.ContainsFunc(a.v.MovesOf(d.Command), func(m *state.Move) bool { return m.Landed == d.Node }) &&
		slices.ContainsFunc(a.v.PodsOn(d.Node), func(p *events.Pod) bool { return p.IsWorkload() && !p.Terminating() && !a.v.Moving(p) })
}

func (r *round) join(pod fit.Pod, target *fit.Node) {
	if !slices.Contains(r.open, target) {
		r.open = append(r.open, target)
	}
	if !slices.ContainsFunc(r.members, func(m member) bool {
		return m.target == target && m.pod.Shape.ID == pod.Shape.ID && slices.Equal(m.pod.Claims, pod.Claims)
	}) {
		r.members = append(r.members, member{pod, target})
	}
}

// leaver is a pod that could move.
type leaver struct {
	pod     *events.Pod
	drain   *state.Drain
	seating *stage.Seating
	group   string
}

func (r *round) choose(drains []*state.Drain) {
	seatings := map[string]*stage.Seating{}
	var leavers []leaver
	for _, d := range drains {
		key := events.PlanKey(d.Pool, d.Reason)
		if seatings[key] == nil {
			seatings[key], r.plans = r.stage.SeatingOf(key), append(r.plans, key)
		}
		pods := r.stage.Leavers(d.Node)
		// Critical pods wait for the others, unless the others need them to go first.
		for _, p := range pods {
			if first := pods[0]; r.stage.Rank(p) == r.stage.Rank(first) || r.stage.Fit.Ask(r.v.Successor(first)).Follows() {
				leavers = append(leavers, leaver{p, d, seatings[key], r.v.Group(p)})
			}
		}
	}
	avail := r.v.Availability(r.now)
	movable := map[*state.Drain]bool{}
	detours := 0
	// The target that is open already comes first, so that the marks written for a round lead to that round.
	for _, accept := range []func(*stage.Seat) bool{r.unmarked, r.usable} {
		for _, l := range leavers {
			if len(r.open) > 0 && detours >= maxDetours && !r.wantedByOpen(l) || r.chosen(l.pod) {
				continue
			}
			if m := r.v.Moves.Get(l.pod.UID); m != nil && !r.passed(m.Refused.Add(retryAfter)) {
				continue
			}
			forced := r.rules(l.drain).Forced
			if way, _ := avail.Now(l.pod, forced, false); way == state.Wait {
				continue
			}
			if _, known := movable[l.drain]; !known {
				movable[l.drain] = r.v.Immovable(r.v.PodsOn(l.drain.Node), r.rules(l.drain)) == nil
			}
			if movable[l.drain] && !r.try(l, avail, forced, accept) && len(r.open) > 0 {
				detours++
			}
		}
	}
}

func (r *round) chosen(p *events.Pod) bool {
	return slices.ContainsFunc(r.moves, func(m move) bool { return m.pod == p })
}

func (r *round) usable(seat *stage.Seat) bool {
	if seat.Phase != stage.Usable {
		return false
	}
	n := r.stage.NodeOf(seat)
	return !n.Marks.Draining && r.marks[n.Name] == events.Marks{}
}

func (r *round) unmarked(seat *stage.Seat) bool {
	return r.usable(seat) && seat.Node.Marks.Steering == ""
}

func (r *round) wantedByOpen(l leaver) bool {
	return slices.ContainsFunc(r.open, func(n *fit.Node) bool { return l.seating.Wants(r.stage.SeatOn(r.v.Nodes.Get(n.Name)), l.group) })
}

// try adds a pod to the round if it has a place now that no other member could take, and the reverse.
func (r *round) try(l leaver, avail *state.Availability, forced bool, accept func(*stage.Seat) bool) bool {
	next := r.v.Successor(l.pod)
	q := r.stage.Fit.Ask(next)
	// A pod that follows others must find them in place when it is scheduled.
	if q.Follows() && slices.ContainsFunc(r.members, func(m member) bool { return m.pod.Shape.ID != next.Shape.ID }) {
		return false
	}
	seats := l.seating.Wanting(l.group, func(seat *stage.Seat) bool { return accept(seat) && !r.clashes(q, r.stage.NodeOf(seat)) })
	back := r.stage.Fit.Savepoint()
	step, misfit := r.stage.Move(l.pod, seats)
	way, pdb := avail.Now(l.pod, forced, !step.Beside)
	// An outage is no way to save a round: the pod waits for a target where it can surge.
	if misfit == fit.Fits && !step.Beside && r.v.NeedsSurge(l.pod) {
		back()
		if other, _ := r.stage.Move(l.pod, l.seating.Wanting(l.group, func(*stage.Seat) bool { return true })); other.Beside {
			way = state.Wait
		}
		back()
		step, misfit = r.stage.Move(l.pod, seats)
	}
	if misfit != fit.Fits || way == state.Wait {
		back()
		return false
	}
	m := move{departure: r.departure(l.drain, l.pod, way, pdb), drain: l.drain}
	if way != state.Surge {
		avail.Take(l.pod)
	}
	if step.Seat != nil {
		m.target = step.Seat.Node.Name
		r.join(next, r.stage.NodeOf(step.Seat))
	}
	r.moves = append(r.moves, m)
	return true
}

func (r *round) clashes(q *fit.Query, target *fit.Node) bool {
	if slices.ContainsFunc(r.open, func(n *fit.Node) bool { return n != target && q.Admits(n) == fit.Fits }) {
		return true
	}
	return !slices.Contains(r.open, target) &&
		slices.ContainsFunc(r.members, func(m member) bool { return r.stage.Fit.Ask(m.pod).Admits(target) == fit.Fits })
}

// begin records the round's intents and makes its tasks.
func (r *round) begin() {
	slices.SortStableFunc(r.moves, func(x, y move) int { return cmp.Compare(x.drain.Command, y.drain.Command) })
	var batch []departure
	for i, m := range r.moves {
		r.note(&events.MoveStarted{Command: m.drain.Command, Pod: m.pod.Key, UID: m.pod.UID, Target: m.target, Surge: m.way == state.Surge})
		if batch = append(batch, m.departure); i+1 == len(r.moves) || r.moves[i+1].drain != m.drain {
			r.do(r.depart(m.drain, batch))
			batch = nil
		}
	}
}
