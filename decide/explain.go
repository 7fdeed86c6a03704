package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// Explainer tells the working behind one decision. It must be closed before the view is used again.
type Explainer struct {
	Decision
	// d has surveyed the view and decided nothing, so its limits are as the decision found them.
	d *decider
}

// Explain decides, and keeps what it takes to say why.
func Explain(v *state.View, now time.Time, options Options) *Explainer {
	e := &Explainer{Decision: Decide(v, now, options), d: newDecider(v, now, options)}
	d := e.d
	d.stage, d.avail = stage.Open(v, now), v.Availability(now)
	d.survey()
	for _, p := range d.pools {
		d.superviseRollout(p)
		d.findExpiring(p)
		d.reserve(p)
	}
	return e
}

// Close takes back the rehearsals.
func (e *Explainer) Close() { e.d.stage.Close() }

// Verdict is what happens to a node, in a word.
type Verdict string

// The verdicts.
const (
	// Draining: its drain has been admitted.
	Draining Verdict = "Draining"
	// Goes: it is in the next wave.
	Goes Verdict = "Goes"
	// Waits: it is to go when its turn comes.
	Waits Verdict = "Waits"
	// Blocked: it should go, and waiting for a turn will not be enough.
	Blocked Verdict = "Blocked"
	// Stays: nothing calls for it to go.
	Stays Verdict = "Stays"
)

// Cause is a refusal without its node.
type Cause struct {
	Reason  string    `json:"reason"`
	Object  string    `json:"object"`
	Message string    `json:"message"`
	Until   time.Time `json:"until,omitzero"`
}

func causeOf(o *state.Obstacle) *Cause {
	if o == nil {
		return nil
	}
	return &Cause{o.Code, o.Object.String(), o.Message, o.Until.UTC()}
}

// Fate is a node's verdict.
type Fate struct {
	Node    string  `json:"node"`
	Verdict Verdict `json:"verdict"`
	// Wants is the reason for which it goes or would go.
	Wants events.Reason `json:"wants,omitempty"`
	// Why is what keeps it, or what its drain waits for.
	Why *Cause `json:"why,omitempty"`
}

// Fate gives the verdict on a node of the view.
func (e *Explainer) Fate(name string) Fate {
	if n := e.d.byNode[name]; n.drain != nil || n.Marks.Draining && n.pool != nil {
		return e.draining(n)
	}
	fate := Fate{Node: name, Verdict: Stays}
	if i, found := slices.BinarySearchFunc(e.Refusals, name, func(r events.Refusal, name string) int { return cmp.Compare(r.Node, name) }); found {
		r := e.Refusals[i]
		fate.Wants, fate.Why = r.Wants, causeOf(obstacle(r))
		if r.Blocked {
			fate.Verdict = Blocked
		} else if r.Wants != "" {
			fate.Verdict = Waits
		}
	}
	if i := slices.IndexFunc(e.Wave, func(p events.Proposal) bool { return slices.Contains(p.Remove, name) }); i >= 0 {
		fate.Verdict, fate.Wants = Goes, e.Wave[i].Reason
	}
	return fate
}

// draining also serves a view of the cluster alone, where the taint is all that is known of a drain.
func (e *Explainer) draining(n *node) Fate {
	drain := n.drain
	if drain == nil {
		drain = &state.Drain{}
		if n.drifted() {
			drain.Reason = policy.Drifted
		}
	}
	fate := Fate{Node: n.Name, Verdict: Draining, Wants: drain.Reason}
	stuck := e.d.stuckOn(drain, n, drain.Forced)
	if pod := e.d.v.Pods.Get(stuck.Object.Key); stuck.Object != n.Ref() && (pod == nil || !pod.Terminating() || pod.Deleted.Before(e.d.now)) {
		fate.Why = causeOf(stuck)
	}
	return fate
}

// Limit is one thing that rations a pool's drains, as it stood before the next wave.
type Limit struct {
	// Kind is Budget, Pace, Window or Canary.
	Kind   string `json:"kind"`
	Object string `json:"object"`
	// Rule is the limit and its numbers in words.
	Rule string `json:"rule"`
	// Left is how many more drains it lets start. It is absent for an open window.
	Left *int `json:"left,omitempty"`
	// Until is when it may next change by itself.
	Until   time.Time `json:"until,omitzero"`
	Holders []Holder  `json:"holders,omitempty"`
}

// Holder is a node that holds a slot of a budget.
type Holder struct {
	Node string `json:"node"`
	Why  string `json:"why"`
}

// Limits lists those that apply to a reason in a pool of the view. Vacant is for nodes with no workload pod.
func (e *Explainer) Limits(pool string, reason events.Reason, vacant bool) []Limit {
	d, p := e.d, e.d.byPool[pool]
	l := p.limits
	if p.Fault != nil {
		return []Limit{} // they may not be readable
	}
	budget, holders := l.budget(reason, d.now), e.holders(l, vacant)
	limits := []Limit{{
		Kind: "Budget", Object: l.budgetOwner.String(), Left: new(max(budget.nodes-len(holders), 0)), Until: budget.until.UTC(), Holders: holders,
		Rule: fmt.Sprintf("%s allows %d of %d nodes at once; %d held", budget.text, budget.nodes, l.total, len(holders)),
	}}
	if pace := l.paced(reason, d.now, l.starts); pace.nodes != unlimited {
		limits = append(limits, Limit{Kind: "Pace", Object: l.policy.String(), Rule: pace.text, Left: &pace.nodes, Until: pace.until.UTC()})
	}
	if window := l.window(reason, d.now); window.nodes == 0 {
		limits = append(limits, Limit{Kind: "Window", Object: l.policy.String(), Rule: "closed; the next is " + window.text, Left: new(0), Until: window.until.UTC()})
	} else if !window.until.IsZero() {
		limits = append(limits, Limit{Kind: "Window", Object: l.policy.String(), Rule: "open", Until: window.until.UTC()})
	}
	if step := d.step(p, turn{now: unlimited}); reason == policy.Drifted && !vacant && step.why != nil {
		limits = append(limits, Limit{Kind: "Canary", Object: step.why.Object.String(), Rule: step.why.Message, Left: &step.now})
	}
	return limits
}

func (e *Explainer) holders(l *limits, vacant bool) []Holder {
	names := slices.Concat(l.disturbed, l.draining)
	if vacant {
		names = l.vacant
	}
	var holders []Holder
	for _, name := range names {
		why := "its pods are moving"
		switch n := e.d.byNode[name]; {
		case vacant:
			why = "it is empty and being removed"
		case n == nil || n.drain != nil:
		case e.d.v.Deleting(n.Node):
			why = "it is being deleted and still has pods"
		case !n.Ready:
			why = "it is not Ready and has pods"
		}
		holders = append(holders, Holder{name, why})
	}
	return holders
}
