package decide

import (
	"cmp"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// Passage is where one pod would go, and what stops it.
type Passage struct {
	Pod      string `json:"pod"`
	Workload string `json:"workload,omitempty"`
	// Node is its destination if that exists, and otherwise Claim and Machine are. With none of them it has no place.
	Node    string          `json:"node,omitempty"`
	Claim   string          `json:"claim,omitempty"`
	Machine *events.Machine `json:"machine,omitempty"`
	// Surge says that its successor starts before it stops.
	Surge bool `json:"surge,omitzero"`
	// Moving says that its move has begun.
	Moving bool   `json:"moving,omitzero"`
	Stop   *Cause `json:"stop,omitempty"`
}

// Passages rehearses the drain of a node of the view for a reason. It follows the pool's plan if
// one has the node. If not, planned is false, and the node is packed alone as if nothing held it.
func (e *Explainer) Passages(name string, reason events.Reason) (passages []Passage, planned bool) {
	d, n := e.d, e.d.byNode[name]
	if n.pool == nil || n.pool.Fault != nil || d.v.Deleting(n.Node) {
		return []Passage{}, false
	}
	defer d.stage.Fit.Savepoint()()
	sources, targets := e.planOf(events.PlanKey(n.Pool(), reason))
	at := slices.Index(sources, name)
	var stranded *state.Obstacle
	if planned = at >= 0; planned {
		sources = sources[:at]
	} else {
		sources = nil
		targets, stranded = e.alone(n, reason)
	}
	seating := d.stage.Seating(targets)
	for _, earlier := range sources {
		seating.Drain(earlier)
	}
	steps, _ := seating.Drain(name)

	held := d.held(n, reason)
	passages = []Passage{}
	for _, p := range d.v.PodsOn(name) {
		stop := cmp.Or(about(p, held), about(p, stranded))
		if p.Terminating() || !p.IsWorkload() && stop == nil {
			continue
		}
		passage := Passage{Pod: p.Key, Workload: d.v.WorkloadOf(p).String()}
		if d.v.Moving(p) {
			move := d.v.Moves.Get(p.UID)
			passage.Moving, passage.Node, passage.Surge = true, cmp.Or(move.Landed, move.Target), move.Surge
		} else {
			rules := state.Rules{Reason: reason, Spec: n.pool.Spec, Now: d.now, Forced: n.forced}
			passage.Stop = causeOf(cmp.Or(stop, d.v.Immovable([]*events.Pod{p}, rules), d.avail.Guarded(p, n.forced)))
		}
		if i := slices.IndexFunc(steps, func(s stage.Step) bool { return s.Pod == p }); i >= 0 {
			passage.take(steps[i], planned)
		}
		passages = append(passages, passage)
	}
	return passages, planned
}

func about(p *events.Pod, o *state.Obstacle) *state.Obstacle {
	if o == nil || o.Object != p.Ref() {
		return nil
	}
	return o
}

func (p *Passage) take(step stage.Step, planned bool) {
	p.Surge = step.Beside
	switch seat := step.Seat; {
	case seat == nil:
	case seat.Node != nil:
		p.Node = seat.Node.Name
	case planned || seat.Phase != stage.Planned:
		p.Claim, p.Machine = seat.Claim, seat.Machine
	default:
		p.Machine = seat.Machine // its name was made up for the rehearsal
	}
}

// planOf returns the plan that the decision made, or else the logged one.
func (e *Explainer) planOf(key string) (sources []string, targets []*events.TargetPlanned) {
	if logged := e.d.v.Plans.Get(key); logged != nil {
		sources = logged.Sources
		for _, t := range e.d.v.OpenTargets(key) {
			targets = append(targets, &t.TargetPlanned)
		}
	}
	for _, event := range e.Events {
		switch event := event.(type) {
		case *events.PlanMade:
			if events.PlanKey(event.Pool, event.Reason) == key {
				sources, targets = event.Sources, nil
			}
		case *events.TargetPlanned:
			if event.Plan == key {
				targets = append(targets, event)
			}
		}
	}
	return sources, targets
}

// alone packs one node's pods. If they do not all have a place, it says why.
func (e *Explainer) alone(n *node, reason events.Reason) ([]*events.TargetPlanned, *state.Obstacle) {
	if reason == policy.Underutilized || reason == policy.Empty {
		reason = policy.Requested // the question is where the pods fit, not whether that pays
	}
	defer func(was bool) { n.source = was }(n.source)
	n.source = true
	j, sources := &job{pool: n.pool, reason: reason, key: events.PlanKey(n.Pool(), reason)}, []*node{n}
	dr := e.d.draft(j, e.d.packer(j, sources), sources)
	if len(dr.left) > 0 {
		return nil, obstacle(dr.left[0])
	}
	return dr.targets, nil
}
