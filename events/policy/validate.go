package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Validate names every field of the spec that is wrong.
func (s *Spec) Validate() error {
	var f faults
	if (len(s.NodePools) == 0) == (s.NodePoolSelector == nil) {
		f.add("spec.nodePools", errors.New("set one of nodePools and nodePoolSelector"))
	}
	_, err := metav1.LabelSelectorAsSelector(s.NodePoolSelector)
	f.add("spec.nodePoolSelector", err)
	f.oneOf("spec.mode", s.Mode, Observe, Enforce)
	f.budgets("spec.budgets", s.Budgets)
	for i, p := range s.Pace {
		field := fmt.Sprintf("spec.pace[%d]", i)
		if p.Nodes < 1 {
			f.add(field+".nodes", fmt.Errorf("%d is less than 1; to stop all drains, use a budget of 0", p.Nodes))
		}
		f.positive(field+".per", p.Per)
		f.reasons(field, p.Reasons)
	}
	for i, w := range s.Windows {
		field := fmt.Sprintf("spec.windows[%d]", i)
		f.schedule(field, w.Schedule, w.Duration, w.TimeZone)
		f.reasons(field, w.Reasons)
	}
	f.rollout(&s.Rollout)
	f.percent("spec.headroom", s.Headroom)
	if s.HeadroomPercent() == 100 {
		f.add("spec.headroom", errors.New("100% leaves no room for any pod"))
	}
	f.percent("spec.consolidation.minSaving", s.Consolidation.MinSaving)
	f.duration("spec.consolidation.cooldown", s.Consolidation.Cooldown)
	f.timeout("spec.drain.timeout", s.Drain.Timeout)
	f.duration("spec.drain.loadBalancerDelay", s.Drain.LoadBalancerDelay)
	f.oneOf("spec.drain.ownerlessPods", s.Drain.OwnerlessPods, Block, Evict)
	if s.Deadline != nil {
		f.positive("spec.deadline.after", s.Deadline.After)
		f.duration("spec.deadline.notice", s.Deadline.Notice)
	}
	return f.err()
}

// ValidatePoolBudgets does for a NodePool's budgets what Validate does for a policy's.
func ValidatePoolBudgets(budgets []Budget) error {
	var f faults
	f.budgets("spec.disruption.budgets", budgets)
	return f.err()
}

type faults []string

func (f *faults) err() error {
	if len(*f) == 0 {
		return nil
	}
	return errors.New(strings.Join(*f, "; "))
}

func (f *faults) add(field string, err error) {
	if err != nil {
		*f = append(*f, field+": "+err.Error())
	}
}

func (f *faults) rollout(r *Rollout) {
	if r.Canary.Nodes != nil {
		_, err := Scale(*r.Canary.Nodes, 1)
		f.add("spec.rollout.canary.nodes", err)
	}
	f.duration("spec.rollout.canary.soak", r.Canary.Soak)
	f.oneOf("spec.rollout.zoneOrder", r.ZoneOrder, AnyZone, OneAtATime)
	f.oneOf("spec.rollout.approval", r.Approval, Automatic, Manual)
	f.duration("spec.rollout.minImageAge", r.MinImageAge)
	f.timeout("spec.rollout.nodeStartTimeout", r.NodeStartTimeout)
	f.timeout("spec.rollout.podStartTimeout", r.PodStartTimeout)
	for i, pattern := range r.DenyImages {
		_, err := path.Match(pattern, "")
		f.add(fmt.Sprintf("spec.rollout.denyImages[%d]", i), err)
	}
	for i, gate := range r.Gates {
		twin := slices.ContainsFunc(r.Gates[:i], func(g Gate) bool { return g.Name == gate.Name })
		if gate.Name == "" || gate.Query == "" || twin {
			f.add(fmt.Sprintf("spec.rollout.gates[%d]", i), errors.New("a gate needs a query and a name of its own"))
		}
	}
}

func (f *faults) budgets(list string, budgets []Budget) {
	for i, b := range budgets {
		field := fmt.Sprintf("%s[%d]", list, i)
		_, err := Scale(b.Nodes, 1)
		f.add(field+".nodes", err)
		f.reasons(field, b.Reasons)
		if b.Schedule != "" || b.Duration != "" || b.TimeZone != "" {
			f.schedule(field, b.Schedule, b.Duration, b.TimeZone)
		}
	}
}

func (f *faults) schedule(field string, line Cron, duration Duration, zone string) {
	if _, err := ParseSchedule(line, duration, zone); err != nil {
		*f = append(*f, field+"."+err.Error())
	}
}

func (f *faults) reasons(field string, reasons []Reason) {
	for _, r := range reasons {
		if !slices.Contains(Reasons, r) {
			f.add(field+".reasons", fmt.Errorf("%q is not one of %v", r, Reasons))
		}
	}
}

func (f *faults) oneOf(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		f.add(field, fmt.Errorf("%q is not one of %v", value, allowed))
	}
}

func (f *faults) percent(field, value string) {
	if value != "" {
		_, err := percent(value)
		f.add(field, err)
	}
}

func (f *faults) duration(field string, d Duration) {
	_, err := d.parse()
	f.add(field, err)
}

// timeout accepts an absent value, but not zero.
func (f *faults) timeout(field string, d Duration) {
	if d != "" {
		f.positive(field, d)
	}
}

func (f *faults) positive(field string, d Duration) {
	length, err := d.parse()
	if err == nil && length == 0 {
		err = errors.New("give a duration longer than zero, such as 1h")
	}
	f.add(field, err)
}
