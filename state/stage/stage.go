// Package stage rehearses pod moves on a fork of the view. The decider uses it
// to prove a plan and the actuator to choose the next evictions, so the two
// agree on what has a place to go.
package stage

import (
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// Stage is the cluster as it will be when everything already under way has landed.
type Stage struct {
	View    *state.View
	Fit     *fit.Cluster
	Daemons []state.Daemon
	// Close takes back everything. It must be called before the view is used by anyone else.
	Close func()

	seats   map[string]*Seat
	drivers map[string][]string
	// claimed is the nodes that pending pods are expected to take room on.
	claimed map[*fit.Node]*events.Pod
	// expecting is the nodes that moves in flight are aimed at.
	expecting map[string]bool
}

// Open forks the view, closes draining nodes, and reserves room for pods in flight and pending pods.
func Open(v *state.View, now time.Time) *Stage {
	s := &Stage{
		View: v, Fit: v.Fit(), Daemons: v.Daemons(),
		seats: map[string]*Seat{}, drivers: map[string][]string{}, claimed: map[*fit.Node]*events.Pod{}, expecting: map[string]bool{},
	}
	s.Close = s.Fit.Fork()
	for _, d := range v.Drains.All() {
		if d.Active() {
			s.Cordon(d.Node)
		}
	}
	for _, m := range InFlight(v, now) {
		s.land(m)
	}
	s.seatPending(now)
	return s
}

// Cordon closes a node to new pods.
func (s *Stage) Cordon(name string) {
	if n := s.Fit.Node(name); n != nil {
		marks := n.Marks
		marks.Draining = true
		s.Fit.Mark(n, marks)
	}
}

// land puts a move's successor on its target.
func (s *Stage) land(m *state.Move) {
	if p := s.View.Pod(m.Pod, m.UID); p != nil && s.Fit.Node(p.Node) != nil {
		s.Fit.Lift(state.AsIs(p), s.Fit.Node(p.Node))
	}
	if node := s.View.Nodes.Get(m.Target); node != nil {
		s.seat(s.SeatOn(node), fit.Pod{Shape: m.Shape, Claims: m.Claims}, m.Group)
		s.expecting[m.Target] = true
	}
}

// Expects reports whether a moved pod is on its way to a node.
func (s *Stage) Expects(node string) bool { return s.expecting[node] }

// seatPending gives room to the pods that will take it whatever Replank does:
// those that wait for a node, and those that Karpenter is about to evict.
func (s *Stage) seatPending(now time.Time) {
	v := s.View
	pending := slices.DeleteFunc(v.Unbound(), func(p *events.Pod) bool {
		m := v.MoveTo(p)
		return p.Gated || !p.IsWorkload() || m != nil && v.Drains.Get(m.Command) != nil
	})
	for _, n := range v.DeletingNodes() {
		for _, p := range v.PodsOn(n.Name) {
			if p.IsWorkload() && !p.Terminating() && !p.Owner.IsZero() && state.Protected(p, policy.Expiring, now) == nil {
				pending = append(pending, p)
			}
		}
	}
	if len(pending) == 0 {
		return
	}
	for _, l := range v.Launches.All() {
		s.NodeOf(s.Seat(l.Claim, nil))
	}
	// Room only shrinks, so a shape's search goes on from where the last one ended.
	from := map[string]int{}
	for _, p := range pending {
		pod := fit.Pod{Shape: p.Shape, Claims: p.Claims}
		q, nodes := s.Fit.Ask(pod), s.Fit.Nodes()
		i := from[p.Shape.ID]
		for i < len(nodes) && (Unsteered(q, nodes[i]) != fit.Fits || nodes[i].Name == p.Node) {
			i++
		}
		if from[p.Shape.ID] = i; i < len(nodes) {
			s.Fit.Place(pod, nodes[i])
			s.claimed[nodes[i]] = p
		}
	}
}

// Awaits returns a pod that is expected to come to a node although Replank did not send it, or nil.
func (s *Stage) Awaits(node string) *events.Pod { return s.claimed[s.Fit.Node(node)] }

// Coveted reports whether such a pod is expected to come to a seat, be it still booting.
func (s *Stage) Coveted(seat *Seat) bool { return s.claimed[s.NodeOf(seat)] != nil }

// Unsteered runs the filters as if the node had no steering taint, which is ours to lift.
func Unsteered(q *fit.Query, n *fit.Node) fit.Misfit {
	return q.MisfitMarked(n, events.Marks{Draining: n.Marks.Draining})
}
