// Package lint finds what is wrong or surprising in NodePools, policies and PDBs.
//
// It works on a running cluster's view and on one of bare manifests. What limits
// and PDBs allow is asked of the code that enforces them, so the two cannot disagree.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Error: the object is invalid, and stops disruption in its pools.
	Error Severity = "error"
	// Warning: it very likely does something that its author does not want.
	Warning Severity = "warning"
	// Note: it is worth knowing, and may well be meant.
	Note Severity = "note"
)

// Severities lists them, the gravest first.
var Severities = []Severity{Error, Warning, Note}

// AtLeast reports whether s is as grave as another, or graver.
func (s Severity) AtLeast(other Severity) bool {
	return slices.Index(Severities, s) <= slices.Index(Severities, other)
}

// The stable codes of findings that are not also those of refusals.
const (
	PoolInvalid         = "PoolInvalid"
	BudgetIsNotARate    = "BudgetIsNotARate"
	BudgetMatchesNone   = "BudgetMatchesNone"
	UncoveredHours      = "UncoveredHours"
	AlwaysFrozen        = "AlwaysFrozen"
	GracePeriodKills    = "GracePeriodKills"
	LatestWithoutCanary = "LatestWithoutCanary"
	DaemonSetOverhead   = "DaemonSetOverhead"
	ExpiryBeatsLimits   = "ExpiryBeatsLimits"
	HalfHandedOver      = "HalfHandedOver"
)

// Codes lists every code that a finding can have.
var Codes = []string{
	PoolInvalid, state.PolicyInvalid, state.PolicyConflict, state.BudgetInvalid, state.NoNodePool, state.Unsupported,
	BudgetIsNotARate, BudgetMatchesNone, UncoveredHours, AlwaysFrozen, GracePeriodKills, LatestWithoutCanary,
	DaemonSetOverhead, ExpiryBeatsLimits, HalfHandedOver, state.PDBNeverOpens, state.PDBOverlap,
}

// Finding is one thing to fix or to know.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	// Object is the one to change, as Kind/key.
	Object  string `json:"object"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Report is all that lint has to say.
type Report struct {
	// Findings has the gravest first.
	Findings []Finding `json:"findings"`
	// Pools leaves out those whose limits cannot be read.
	Pools []Reading `json:"pools"`
}

// Reading is a pool's limits, read back.
type Reading struct {
	Name   string `json:"name"`
	Policy string `json:"policy,omitempty"`
	// DisruptedBy is Karpenter, Replank or nobody.
	DisruptedBy string `json:"disruptedBy"`
	// Limits has a sentence for each budget, pace and window.
	Limits []string `json:"limits"`
	Week   Week     `json:"week"`
	// Handover is absent if the pool has been handed over, or cannot be.
	Handover *Handover `json:"handover,omitempty"`
}

type linter struct {
	Report
	v   *state.View
	now time.Time
	// bare says that there are no nodes, and that the pods are stand-ins.
	bare bool
	// samples has one workload pod for each node, shape and owner.
	samples []*events.Pod
	daemons []state.Daemon
}

// pool is a NodePool with what the checks share.
type pool struct {
	*events.NodePool
	state.Authority
	*decide.Allowance
	week Week
	// handedOver says that it has the line that switches Karpenter's disruption off.
	handedOver bool
}

// Check lints a view, and leaves it as it was.
func Check(v *state.View, now time.Time) Report {
	l := &linter{Report: Report{Findings: []Finding{}, Pools: []Reading{}}, v: v, now: now, bare: v.Nodes.Len() == 0}
	if l.bare {
		l.v = withStandIns(v, now)
	}
	l.samples, l.daemons = samples(l.v), l.v.Daemons()
	l.policies()
	allowances := decide.Allowances(l.v, now)
	for _, np := range l.v.Pools.All() {
		l.pool(&pool{NodePool: np, Authority: l.v.Authority(np.Name), Allowance: allowances[np.Name], handedOver: policy.Handover(np.Budgets) >= 0})
	}
	l.pdbs()
	slices.SortFunc(l.Findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(Severities, a.Severity)-slices.Index(Severities, b.Severity),
			cmp.Compare(a.Object, b.Object), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	l.Findings = slices.Compact(l.Findings) // pools may share a policy
	return l.Report
}

func (l *linter) add(severity Severity, code string, object events.Ref, message, fix string) {
	l.Findings = append(l.Findings, Finding{severity, code, object.String(), message, fix})
}

func (l *linter) policies() {
	for _, p := range l.v.Policies.All() {
		if err := state.Invalid(p); err != nil {
			l.add(Error, state.PolicyInvalid, p.Ref(), err.Error(), "")
			continue
		}
		// A policy that is linted on its own has its pools in other files.
		severity := warnIf(l.v.Pools.Len() > 0)
		for _, name := range slices.Concat(p.Spec.NodePools, p.Spec.Rollout.After) {
			if l.v.Pools.Get(name) == nil {
				l.add(severity, state.NoNodePool, p.Ref(), "it names NodePool "+name+", which is not in the input", "")
			}
		}
		if p.Spec.NodePoolSelector != nil && !slices.ContainsFunc(l.v.Pools.All(), func(np *events.NodePool) bool { return state.Chooses(p, np) }) {
			l.add(severity, state.NoNodePool, p.Ref(), "its nodePoolSelector matches the labels of no NodePool in the input", "")
		}
	}
}

func (l *linter) pool(p *pool) {
	if !l.readable(p) {
		return
	}
	p.week = weekOf(p, l.now)
	reading := Reading{Name: p.Name, DisruptedBy: p.disruptedBy(), Limits: p.sentences(), Week: p.week}
	if p.Policy != nil {
		reading.Policy = p.Policy.Name
	}
	l.rates(p)
	l.coverage(p)
	l.gracePeriod(p)
	if p.Unsupported == "" {
		l.latest(p)
		l.overhead(p)
		l.expiry(p)
		reading.Handover = l.handover(p)
	}
	l.Pools = append(l.Pools, reading)
}

// readable reports what keeps a pool's limits from being read.
func (l *linter) readable(p *pool) bool {
	if cause, unreadable := strings.CutPrefix(p.Unsupported, events.Unreadable); unreadable {
		l.add(Error, PoolInvalid, p.Ref(), cause, "")
		return false
	}
	if p.Unsupported != "" {
		l.add(warnIf(p.Spec.Mode == policy.Enforce), state.Unsupported, p.Ref(), "Replank does not support "+p.Unsupported+", and leaves the pool to Karpenter", "")
	}
	if err := policy.ValidatePoolBudgets(p.NodePool.Budgets); err != nil {
		l.add(Error, state.BudgetInvalid, p.Ref(), err.Error(), "")
		return false
	}
	if p.Fault != nil && p.Fault.Code == state.PolicyConflict {
		l.add(Error, p.Fault.Code, p.Ref(), p.Fault.Message, "")
	}
	return p.Fault == nil || p.Fault.Code == state.Unsupported
}

func warnIf(likely bool) Severity {
	if likely {
		return Warning
	}
	return Note
}

// some lists the first few names.
func some(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return list(names)
}

// list joins words as a sentence does.
func list[S ~string](words []S) string {
	var text strings.Builder
	for i, word := range words {
		if i == len(words)-1 && i > 0 {
			text.WriteString(" and ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(word))
	}
	return text.String()
}
