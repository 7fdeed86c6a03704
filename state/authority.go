package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Obstacle is something that keeps a node where it is.
type Obstacle struct {
	// Code is a refusal's stable reason.
	Code    string
	Object  events.Ref
	Message string
	// Until is when it goes by itself, if it does.
	Until time.Time
}

// Obstruct builds an Obstacle.
func Obstruct(code string, object events.Ref, format string, args ...any) *Obstacle {
	return &Obstacle{Code: code, Object: object, Message: fmt.Sprintf(format, args...)}
}

// Lasting sets Until.
func (o *Obstacle) Lasting(until time.Time) *Obstacle {
	o.Until = until
	return o
}

// Authority is what Replank may do in a pool.
type Authority struct {
	// Policy is nil if none, or more than one, chooses the pool.
	Policy *events.Policy
	// Spec is the policy's, or else the defaults.
	Spec *policy.Spec
	// Fault is why nothing can even be decided here.
	Fault *Obstacle
	// Observed is why decisions are not carried out.
	Observed *Obstacle
	// Paused is an operator's stop.
	Paused *Obstacle
}

// Authority says what may be done in a pool, according to the view.
func (v *View) Authority(pool string) Authority {
	return Authorize(pool, v.Pools.Get(pool), v.Policies.All())
}

// Stop returns the first reason not to act, or nil. With assumed, the pool counts as handed over and enforced.
func (a Authority) Stop(assumed bool) *Obstacle {
	if assumed {
		return cmp.Or(a.Fault, a.Paused)
	}
	return cmp.Or(a.Fault, a.Observed, a.Paused)
}

// Chooses reports whether a policy is about a pool.
func Chooses(p *events.Policy, pool *events.NodePool) bool {
	selector, err := metav1.LabelSelectorAsSelector(p.Spec.NodePoolSelector)
	// A policy whose choice cannot be read may mean any pool, but stops none: it has its own status.
	return slices.Contains(p.Spec.NodePools, pool.Name) || err == nil && selector.Matches(labels.Set(pool.Labels))
}

// Authorize says what may be done in a pool, which is nil if it does not exist.
func Authorize(name string, pool *events.NodePool, policies []*events.Policy) Authority {
	a := Authority{Spec: &policy.Spec{}}
	self := ref(events.KindNodePool, name)
	if pool == nil {
		a.Fault = Obstruct(NoNodePool, self, "NodePool %s does not exist", name)
		return a
	}
	var names []string
	for _, p := range policies {
		if Chooses(p, pool) {
			a.Policy, names = p, append(names, p.Name)
		}
	}
	if len(names) > 1 {
		slices.Sort(names)
		a.Policy = nil
		a.Fault = Obstruct(PolicyConflict, ref(events.KindPolicy, names[0]), "policies %s all choose NodePool %s; keep one", strings.Join(names, ", "), name)
		return a
	}
	if a.Policy != nil {
		if err := Invalid(a.Policy); err != nil {
			a.Fault = Obstruct(PolicyInvalid, a.Policy.Ref(), "%v", err)
			return a
		}
		a.Spec = &a.Policy.Spec
	}
	if pool.Unsupported != "" {
		a.Fault = Obstruct(Unsupported, self, "%s", pool.Unsupported)
	} else if err := policy.ValidatePoolBudgets(pool.Budgets); err != nil && len(a.Spec.Budgets) == 0 {
		a.Fault = Obstruct(BudgetInvalid, self, "NodePool %s: %v", name, err)
	}
	switch {
	case a.Policy == nil:
		a.Observed = Obstruct(ObserveOnly, self, "no DisruptionPolicy chooses NodePool %s", name)
	case a.Spec.Mode != policy.Enforce:
		a.Observed = Obstruct(ObserveOnly, a.Policy.Ref(), "the policy's mode is Observe; set spec.mode to Enforce")
	case policy.Handover(pool.Budgets) < 0:
		a.Observed = Obstruct(NotHandedOver, self, `Karpenter still disrupts NodePool %s; add the line {nodes: "0"} to its spec.disruption.budgets`, name)
	}
	if request := cmp.Or(pool.Abort, pool.Pause); request != nil {
		a.Paused = Obstruct(Paused, self, "%s; run `replank resume %s` to go on", Describe("paused", request), name)
	} else if a.Spec.Suspend {
		a.Paused = Obstruct(Suspended, a.Policy.Ref(), "the policy has spec.suspend set")
	}
	return a
}

// Invalid names the fields of a policy that are wrong.
func Invalid(p *events.Policy) error {
	if p.Invalid != "" {
		return fmt.Errorf("DisruptionPolicy %s: %s", p.Name, p.Invalid)
	}
	if err := p.Spec.Validate(); err != nil {
		return fmt.Errorf("DisruptionPolicy %s: %w", p.Name, err)
	}
	return nil
}

// Describe puts an operator's request in words: "paused by ada: incident 12".
func Describe(verb string, r *events.Request) string {
	if r.By != "" {
		verb += " by " + r.By
	}
	if r.Note != "" {
		verb += ": " + r.Note
	}
	return verb
}
