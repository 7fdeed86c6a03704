package stage

import (
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// successorWait is how long after a pod's end its controller is given to make another.
const successorWait = time.Minute

// Abandoned reports whether a move will have no successor, and if not yet, when that may be so.
func Abandoned(v *state.View, m *state.Move, now time.Time) (bool, time.Time) {
	if m.SuccessorUID != "" || m.Gone.IsZero() {
		return false, time.Time{}
	}
	if m.Owner.IsZero() {
		return true, time.Time{}
	}
	until := m.Gone.Add(successorWait)
	if w := v.Workload(m.Workload); w != nil && w.Kind != events.KindJob {
		// A pod that is starting may be the successor after all, if it was seen before the eviction was.
		if live, ready := v.Count(m.Workload); live < w.Replicas || ready >= w.Replicas {
			return live >= w.Replicas, time.Time{}
		}
	}
	return !now.Before(until), until
}

// InFlight lists the moves whose successors are expected and not yet bound.
func InFlight(v *state.View, now time.Time) []*state.Move {
	var moves []*state.Move
	for _, m := range v.Underway() {
		if m.Landed != "" || m.Owner.IsZero() {
			continue
		}
		d := v.Drains.Get(m.Command)
		if abandoned, _ := Abandoned(v, m, now); !abandoned && d != nil && d.Settled.IsZero() {
			moves = append(moves, m)
		}
	}
	return moves
}

// unsteadyWait is how long the successor of a pod that was not Ready is given to do better.
const unsteadyWait = 2 * time.Minute

// Arrived reports whether a drain has nothing left to start, and all that it
// has moved is as Ready as it was before. A surged pod may still be on the node.
// If time alone could make it so, recheck is when.
func Arrived(v *state.View, d *state.Drain, now time.Time) (arrived bool, recheck time.Time) {
	waits := func(p *events.Pod) bool { return p.IsWorkload() && !p.Terminating() && !v.Moving(p) }
	if d.Active() && (d.Cordoned.IsZero() || slices.ContainsFunc(v.PodsOn(d.Node), waits)) {
		return false, time.Time{}
	}
	for _, m := range v.MovesOf(d.Command) {
		if !m.Refused.IsZero() || !m.Ready.IsZero() {
			continue
		}
		if m.Landed != "" && !m.Steady {
			if until := m.Started.Add(unsteadyWait); now.Before(until) {
				return false, until
			}
			continue
		}
		if abandoned, at := Abandoned(v, m, now); !abandoned {
			return false, at
		}
	}
	return true, time.Time{}
}
