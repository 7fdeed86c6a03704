package actuate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
	"github.com/replank/replank/state/stage"
)

const (
	soft = corev1.TaintEffectPreferNoSchedule
	hard = corev1.TaintEffectNoSchedule

	// linger is how long steering outlasts the last progress, so that it need not go on again for each wave.
	linger = 45 * time.Second
	// margin is the score by which a target must beat a softly tainted rival. It covers image locality.
	margin = 100
	// echoWait is how long a write is given to show in the view.
	echoWait = 2 * time.Second
)

type writtenMarks struct {
	marks events.Marks
	at    time.Time
}

// steer brings the marks of the nodes that no command owns into line with a
// round, which is nil while the last one lands. It begins the round once the
// view shows them all: the scheduler watches the same nodes, and is no slower.
func (a *agenda) steer(r *round) {
	effects := map[string]corev1.TaintEffect{}
	keep, ready := a.keeping(r), r != nil && len(r.moves) > 0
	if r != nil && r.stage != nil {
		defer r.stage.Close()
		if len(r.members) > 0 {
			effects = r.effects(keep)
		}
	}
	for _, name := range a.relieve(effects) {
		ready = ready && effects[name] != hard
		effects[name] = soft
	}
	nodes := a.v.Nodes.All()
	if !a.full {
		nodes = nil
		for _, name := range slices.Sorted(maps.Keys(effects)) {
			nodes = append(nodes, a.v.Nodes.Get(name))
		}
	}
	for _, n := range nodes {
		effect, chosen := effects[n.Name]
		if !chosen && n.Marks == (events.Marks{}) || a.owned(n) {
			continue
		}
		if !chosen {
			effect = keep(n.Marks.Steering)
		}
		if !a.pool(n.Pool()).acts {
			effect = ""
		}
		if want := (events.Marks{Steering: effect}); n.Marks != want {
			ready = false
			a.mark(n, want)
		}
	}
	if ready && len(a.written) == 0 {
		r.begin()
	}
}

// owned reports whether a node's marks are a command's affair. Those of a node that is going keep it out of service to the end.
func (a *agenda) owned(n *events.Node) bool {
	if d := a.v.DrainOn(n.Name); d != nil && d.NodeUID == n.UID && (d.Cancelled.IsZero() || a.mayStillEvict(d)) {
		return true
	}
	claim := a.v.ClaimOf(n)
	if claim == nil {
		return n.Deleting
	}
	launch := a.v.Launches.Get(claim.Name)
	return n.Deleting || !claim.Deleted.IsZero() || launch != nil && launch.Withdrawn
}

// mayStillEvict reports whether a drain has an eviction that was begun and has no outcome yet.
func (a *agenda) mayStillEvict(d *state.Drain) bool {
	return slices.ContainsFunc(a.v.MovesOf(d.Command), func(m *state.Move) bool { return !m.Surge && m.Evicted.IsZero() && m.Refused.IsZero() })
}

// keeping says what becomes of a steering taint that the round has no view on.
func (a *agenda) keeping(r *round) func(corev1.TaintEffect) corev1.TaintEffect {
	lingering := r == nil || len(r.members) > 0 || !a.full || a.lingering()
	sampled := fit.Sample(a.v.Nodes.Len()) < a.v.Nodes.Len()
	return func(effect corev1.TaintEffect) corev1.TaintEffect {
		switch {
		case r == nil:
			return effect
		case !lingering:
			return ""
		case effect == hard && !sampled:
			return soft
		}
		return effect
	}
}

// lingering reports whether a plan with pods still to move has made progress lately.
func (a *agenda) lingering() bool {
	latest := map[string]time.Time{}
	for _, d := range a.v.Drains.All() {
		if key := events.PlanKey(d.Pool, d.Reason); d.Cancelled.IsZero() && !d.Vacant && d.Progress.After(latest[key]) {
			if arrived, _ := stage.Arrived(a.v, d, a.now); !arrived || !d.Kept() {
				latest[key] = d.Progress
			}
		}
	}
	lingering := false
	for key, progress := range latest {
		lingering = a.v.Unfilled(key) && !a.passed(progress.Add(linger)) || lingering
	}
	return lingering
}

// effects works out the steering that makes the round's members choose their targets.
func (r *round) effects(keep func(corev1.TaintEffect) corev1.TaintEffect) map[string]corev1.TaintEffect {
	cluster := r.stage.Fit
	effects := map[string]corev1.TaintEffect{}
	set := func(n *fit.Node, effect corev1.TaintEffect) {
		if node := r.v.Nodes.Get(n.Name); node != nil && !r.owned(node) && r.pool(node.Pool()).acts {
			effects[n.Name] = effect
			cluster.Mark(n, events.Marks{Steering: effect})
		}
	}
	if r.full {
		r.blanket(keep, set)
	}
	for _, target := range r.open {
		set(target, "")
	}
	least := r.members[0].pod.Shape.Requests
	for _, m := range r.members {
		want := m.pod.Shape.Requests
		least = events.Resources{MilliCPU: min(least.MilliCPU, want.MilliCPU), Memory: min(least.Memory, want.Memory)}
	}
	var roomy []*fit.Node
	for _, n := range cluster.Nodes() {
		if n.Marks.Steering != hard && !n.Marks.Draining && n.Free.Holds(&least) && !n.Planned && !slices.Contains(r.open, n) {
			roomy = append(roomy, n)
		}
	}
	for _, m := range r.members {
		r.outdo(m, roomy, set)
	}
	return effects
}

// blanket keeps all new pods, ours or not, off nodes that are leaving and off room that is promised.
func (r *round) blanket(keep func(corev1.TaintEffect) corev1.TaintEffect, set func(*fit.Node, corev1.TaintEffect)) {
	cluster := r.stage.Fit
	for _, n := range cluster.Nodes() {
		if kept := keep(n.Marks.Steering); kept != n.Marks.Steering {
			set(n, kept)
		}
	}
	soften := func(name string) {
		if n := cluster.Node(name); n != nil && n.Marks.Steering == "" {
			set(n, soft)
		}
	}
	for _, key := range r.plans {
		for _, name := range cmp.Or(r.v.Plans.Get(key), &state.Plan{}).Sources {
			soften(name)
		}
	}
	for _, l := range r.v.Launches.All() {
		if n := r.v.NodeOfTarget(l.Claim); n != nil {
			soften(n.Name)
		}
	}
}

// outdo taints the nodes that the scheduler might prefer to a member's target.
func (r *round) outdo(m member, roomy []*fit.Node, set func(*fit.Node, corev1.TaintEffect)) {
	cluster := r.stage.Fit
	q := cluster.Ask(m.pod)
	// Topology is left out: it changes as the round lands, and more rivals only mean more care.
	rivals := []*fit.Node{m.target}
	for _, n := range roomy {
		if n.Marks.Steering != hard && n.Free.Holds(&m.pod.Shape.Requests) && q.Admits(n) == fit.Fits {
			rivals = append(rivals, n)
			if n.Marks.Steering == "" {
				set(n, soft)
			}
		}
	}
	sample := fit.Sample(len(cluster.Nodes()))
	scores := q.Scores(rivals)
	seen := 1
	for i, n := range rivals[1:] {
		crowding := seen >= sample-sample/5 && len(rivals) >= sample
		if (crowding || scores[i+1]+margin >= scores[0]) && !r.awaitsDaemons(n) {
			set(n, hard)
		} else {
			seen++
		}
	}
}

// awaitsDaemons reports whether a hard taint would keep a new node's DaemonSet pods off it.
func (r *round) awaitsDaemons(n *fit.Node) bool {
	return r.stage.SeatOn(r.v.Nodes.Get(n.Name)).Phase != stage.Usable && slices.ContainsFunc(state.DaemonsOn(n, r.stage.Daemons), func(d state.Daemon) bool {
		return !slices.ContainsFunc(r.v.PodsOn(n.Name), func(p *events.Pod) bool { return p.Owner == d.Owner })
	})
}

// relieve names hard-steered nodes that unschedulable pods would fit. Steering
// must never be why a pod waits, or why Karpenter buys a node.
func (a *agenda) relieve(effects map[string]corev1.TaintEffect) []string {
	var names []string
	asked := map[string]bool{}
	for _, p := range a.v.Unbound() {
		if !p.Unschedulable || asked[p.Shape.ID] {
			continue
		}
		asked[p.Shape.ID] = true
		q := a.v.Fit().Ask(state.AsIs(p))
		for _, n := range a.v.Nodes.All() {
			if n.Marks.Steering != hard && effects[n.Name] != hard {
				continue
			}
			staged := a.v.Fit().Node(n.Name)
			// A DaemonSet's pod is for one node, which its shape does not say.
			missed := p.Owner.Kind == events.KindDaemonSet && !slices.ContainsFunc(a.v.PodsOn(n.Name), func(o *events.Pod) bool { return o.Owner == p.Owner })
			if (missed || p.IsWorkload()) && q.MisfitMarked(staged, events.Marks{}) == fit.Fits {
				names = append(names, n.Name)
			}
		}
	}
	return names
}

// mark writes a node's marks, unless an earlier write is still on its way to
// the view. A worker that is late finds another command on the node, and leaves it.
func (a *agenda) mark(n *events.Node, marks events.Marks) {
	if _, inTransit := a.written[n.Name]; inTransit {
		return
	}
	a.written[n.Name] = writtenMarks{marks, a.now}
	a.passed(a.now.Add(echoWait))
	a.do(func(ctx context.Context) ([]events.Event, error) {
		fresh, version, err := a.cluster.ReadNode(ctx, n.Name)
		if err == nil && fresh != nil && fresh.UID == n.UID && fresh.Marks != marks && fresh.Marks.Command == n.Marks.Command {
			err = a.cluster.SetMarks(ctx, Exact{Key: n.Name, UID: n.UID, Version: version}, marks)
		}
		if err != nil {
			return nil, fmt.Errorf("mark node %s: %w", n.Name, err)
		}
		return nil, nil
	})
}
