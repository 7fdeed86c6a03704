package decide

import (
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// Allowance answers questions about one pool's limits, with the code that enforces them.
type Allowance struct {
	// Budgets are those in force, without the handover line, and Owner is the object that sets them.
	Budgets []policy.Budget
	Owner   events.Ref
	// Nodes is what a percentage is of. Supposed says that the pool has none, so the number is made up.
	Nodes    int
	Supposed bool

	limits limits
	now    time.Time
}

// supposedNodes stands in for the size of an empty pool, where every percentage would read as a freeze.
const supposedNodes = 10

// Allowances returns that of each pool, by name. Nothing counts as spent.
func Allowances(v *state.View, now time.Time) map[string]*Allowance {
	d := newDecider(v, now, Options{Assumed: true})
	d.survey()
	all := map[string]*Allowance{}
	for _, p := range d.pools {
		a := &Allowance{Owner: p.limits.budgetOwner, Supposed: p.limits.total == 0, limits: *p.limits, now: d.now}
		if a.Supposed {
			a.limits.total = supposedNodes
		}
		a.Nodes, a.limits.starts, a.limits.disturbed = a.limits.total, nil, nil
		for _, b := range a.limits.budgets {
			a.Budgets = append(a.Budgets, b.limit)
		}
		all[p.Name] = a
	}
	return all
}

// Span is a stretch of time in which the budgets and windows allow the same.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Budget is the one that counts, as written. It is "0" in a freeze and outside the windows.
	Budget string `json:"budget"`
	// Uncovered says that no budget applies, so that Budget is Replank's default. Karpenter has none.
	Uncovered bool `json:"uncovered,omitzero"`
}

// Closed reports whether no drain may start.
func (s Span) Closed() bool { return s.Budget == "0" }

// Calendar divides a time into spans.
func (a *Allowance) Calendar(reason events.Reason, from, to time.Time) []Span {
	var spans []Span
	for at := from; at.Before(to); {
		window, budget := a.limits.window(reason, at), a.limits.budget(reason, at)
		span := Span{From: at.UTC(), To: earliest(to, earliest(window.until, budget.until)).UTC(), Budget: "0"}
		if min(window.nodes, budget.nodes) > 0 {
			span.Budget, span.Uncovered = budget.text, !a.covered(reason, at)
		}
		if last := len(spans) - 1; last >= 0 && spans[last].Budget == span.Budget && spans[last].Uncovered == span.Uncovered {
			spans[last].To = span.To
		} else {
			spans = append(spans, span)
		}
		at = span.To
	}
	return spans
}

func (a *Allowance) covered(reason events.Reason, at time.Time) bool {
	return slices.ContainsFunc(a.limits.budgets, func(b timed[policy.Budget]) bool {
		active := true
		if b.schedule != nil {
			active, _ = b.schedule.At(at)
		}
		return active && b.limit.Covers(reason)
	})
}

// Renewable is how many of some nodes, all new now, the limits let be replaced before they expire.
func (a *Allowance) Renewable(nodes int, life time.Duration) int {
	newborn := &node{claim: &events.NodeClaim{Expires: a.now.Add(life)}}
	inTime := 0
	for _, done := range a.limits.forecast(a.now, slices.Repeat([]*node{newborn}, nodes)) {
		inTime += rank(!done.IsZero() && !done.After(newborn.claim.Expires))
	}
	return inTime
}
