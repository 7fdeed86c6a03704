package actuate

import (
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
	drain *state.Drain
	// to names the target.
	to string
}

const (
	// roundWait is how long a round's successors are waited for before another round is thought of.
	roundWait = 3 * time.Second
	// flightWait is how long a successor that is slow to come keeps other pods' targets shut.
	flightWait = 2 * time.Minute
	// maxDetours bounds the pods that are tried for a second target in one round.
	maxDetours = 16
	// maxDrains bounds the drains that one round draws on. A target's pods come from neighbours in the plan.
	maxDrains = 12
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
	drains := a.v.Drains.All()
	if len(flights) == 0 && !slices.ContainsFunc(drains, a.evicting) {
		return r
	}
	r.stage = stage.Open(a.v, a.now)
	for _, m := range flights {
		if target := r.stage.Fit.Node(m.Target); target != nil && !a.passed(m.Started.Add(flightWait)) {
			r.join(fit.Pod{Shape: m.Shape, Claims: m.Claims}, target)
		}
	}
	drains = slices.DeleteFunc(slices.Clone(drains), func(d *state.Drain) bool { return a.resting[d.Command] || !d.Settled.IsZero() })
	slices.SortFunc(drains, inOrder)
	r.choose(drains)
	return r
}

// evicting reports whether a drain has pods to move, and may move them.
func (a *agenda) evicting(d *state.Drain) bool {
	n := a.v.Nodes.Get(d.Node)
	return !a.resting[d.Command] && d.Active() && !d.Vacant && d.Settled.IsZero() && !d.Cordoned.IsZero() && n != nil && n.Marks.Command == d.Command && !a.v.Deleting(n) &&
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
	avail := r.v.Availability(r.now)
	seatings := map[string]*stage.Seating{}
	var leavers []leaver
	drawn := 0
	for _, d := range drains {
		if drawn == maxDrains {
			break
		}
		key := events.PlanKey(d.Pool, d.Reason)
		if seatings[key] == nil {
			seatings[key], r.plans = r.stage.SeatingOf(key), append(r.plans, key)
		}
		if free := r.free(d, seatings[key], avail); len(free) > 0 {
			leavers, drawn = append(leavers, free...), drawn+1
		} else {
			r.resting[d.Command] = true
		}
	}
	// The target of the last look comes first, so that the marks written for a round lead to that round.
	if n := r.v.Nodes.Get(r.aim); n != nil {
		r.fill(r.stage.SeatOn(n), leavers, avail)
	}
	detours := 0
	for _, l := range leavers {
		if detours == maxDetours {
			break
		}
		if r.chosen(l.pod) {
			continue
		}
		q := r.stage.Fit.Ask(r.v.Successor(l.pod))
		var seats []*stage.Seat
		// A pod that an open target admits can go to no other in this round.
		if !slices.ContainsFunc(r.open, func(n *fit.Node) bool { return q.Admits(n) == fit.Fits }) {
			seats = l.seating.Wanting(l.group, func(seat *stage.Seat) bool { return r.usable(seat) && !r.clashes(q, r.stage.NodeOf(seat)) })
		} else if len(r.moves) == 0 {
			seats = r.openSeats(l, q)
		}
		if seat, moved := r.try(l, avail, seats); moved && seat != nil {
			r.fill(seat, leavers, avail)
		} else if !moved && len(r.open) > 0 && len(r.moves) > 0 {
			detours++
		}
	}
	for _, l := range leavers {
		r.resting[l.drain.Command] = len(r.moves) == 0
	}
	if len(r.moves) > 0 {
		r.aim = r.moves[0].to
	}
}

// openSeats lists the targets of pods in flight that a pod may join.
func (r *round) openSeats(l leaver, q *fit.Query) (seats []*stage.Seat) {
	for _, n := range r.open {
		if seat := r.stage.SeatOn(r.v.Nodes.Get(n.Name)); r.usable(seat) && l.seating.Wants(seat, l.group) && !r.clashes(q, n) {
			seats = append(seats, seat)
		}
	}
	return seats
}

// fill adds every pod that the plan has for a seat.
func (r *round) fill(seat *stage.Seat, leavers []leaver, avail *state.Availability) {
	if !r.usable(seat) {
		return
	}
	for _, l := range leavers {
		if l.seating.Wants(seat, l.group) && !r.chosen(l.pod) && !r.clashes(r.stage.Fit.Ask(r.v.Successor(l.pod)), r.stage.NodeOf(seat)) {
			r.try(l, avail, []*stage.Seat{seat})
		}
	}
}

// free lists the pods of a drain that nothing holds at this moment.
func (r *round) free(d *state.Drain, seating *stage.Seating, avail *state.Availability) []leaver {
	if !r.evicting(d) || r.v.Immovable(r.v.PodsOn(d.Node), r.rules(d)) != nil {
		return nil
	}
	var free []leaver
	pods := r.stage.Leavers(d.Node)
	for _, p := range pods {
		// Critical pods wait for the others, unless the others need them to go first.
		if r.stage.Rank(p) != r.stage.Rank(pods[0]) && !r.stage.Fit.Ask(r.v.Successor(pods[0])).Follows() {
			break
		}
		// A released pod with no move is being given back, and its successor is about to go.
		if m := r.v.Moves.Get(p.UID); p.Surged || m != nil && !r.passed(m.Refused.Add(retryAfter)) {
			continue
		}
		if way, _ := avail.Now(p, r.rules(d).Forced, false); way != state.Wait {
			free = append(free, leaver{p, d, seating, r.v.Group(p)})
		}
	}
	return free
}

func (r *round) chosen(p *events.Pod) bool {
	return slices.ContainsFunc(r.moves, func(m move) bool { return m.pod == p })
}

func (r *round) usable(seat *stage.Seat) bool {
	if seat.Phase != stage.Usable {
		return false
	}
	n := r.stage.NodeOf(seat)
	return !n.Marks.Draining && !r.owned(seat.Node)
}

// try adds a pod to the round if it may leave now and fits one of the seats.
func (r *round) try(l leaver, avail *state.Availability, seats []*stage.Seat) (*stage.Seat, bool) {
	next := r.v.Successor(l.pod)
	if len(seats) == 0 && !l.pod.Owner.IsZero() {
		return nil, false
	}
	// A pod that follows others must find them in place when it is scheduled.
	if slices.ContainsFunc(r.members, func(m member) bool { return m.pod.Shape.ID != next.Shape.ID }) && r.stage.Fit.Ask(next).Follows() {
		return nil, false
	}
	back := r.stage.Fit.Savepoint()
	beside := false
	if r.v.NeedsSurge(l.pod) {
		anywhere, _ := r.stage.Move(l.pod, l.seating.Wanting(l.group, stage.AnySeat))
		beside = anywhere.Beside
		back()
	}
	step, misfit := r.stage.Move(l.pod, seats)
	way, pdb := avail.Now(l.pod, r.rules(l.drain).Forced, !step.Beside)
	// An outage is no way to save a round: the pod waits for a target where it can surge.
	if misfit != fit.Fits || way == state.Wait || beside && !step.Beside {
		back()
		return nil, false
	}
	m := move{departure: r.departure(l.drain, l.pod, way, pdb), drain: l.drain}
	if way != state.Surge {
		avail.Take(l.pod)
		m.witness = avail.Witness(l.pod, r.chosen)
	}
	if step.Seat != nil {
		m.to = step.Seat.Node.Name
		r.join(next, r.stage.NodeOf(step.Seat))
	}
	r.moves = append(r.moves, m)
	return step.Seat, true
}

// clashes reports whether a pod could go to another member's target, or another member to this one.
func (r *round) clashes(q *fit.Query, target *fit.Node) bool {
	if slices.ContainsFunc(r.open, func(n *fit.Node) bool { return n != target && q.Admits(n) == fit.Fits }) {
		return true
	}
	return !slices.Contains(r.open, target) &&
		slices.ContainsFunc(r.members, func(m member) bool { return r.stage.Fit.Ask(m.pod).Admits(target) == fit.Fits })
}

// begin records the round's intents and makes its tasks.
func (r *round) begin() {
	slices.SortStableFunc(r.moves, func(x, y move) int { return inOrder(x.drain, y.drain) })
	var batch []departure
	checks := map[string]*targetCheck{}
	for i, m := range r.moves {
		if checks[m.to] == nil && m.to != "" {
			checks[m.to] = r.checkTarget(m.to)
		}
		m.target = checks[m.to]
		r.note(&events.MoveStarted{Command: m.drain.Command, Pod: m.pod.Key, UID: m.pod.UID, Target: m.to, Surge: m.way == state.Surge})
		if batch = append(batch, m.departure); i+1 == len(r.moves) || r.moves[i+1].drain != m.drain {
			r.do(r.depart(m.drain, batch))
			batch = nil
		}
	}
}
