package promise

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

func length(d policy.Duration) time.Duration {
	parsed, _ := time.ParseDuration(string(d))
	return parsed
}

func (c *Checker) policyOf(pool string) *events.Policy {
	for _, p := range c.Truth.Policies.All() {
		if slices.Contains(p.Spec.NodePools, pool) {
			return p
		}
	}
	return &events.Policy{}
}

// SetMarks checks the limits when a drain's taint goes on.
func (c *Checker) SetMarks(ctx context.Context, which actuate.Exact, marks events.Marks) error {
	n := c.Truth.Nodes.Get(which.Key)
	if err := c.Cluster.SetMarks(ctx, which, marks); err != nil || !marks.Draining || n.Marks.Draining {
		return err
	}
	d := &drain{node: n.Name, pool: n.Pool(), start: c.Now(), waiting: map[string]bool{}}
	c.log.Read(func(v *state.View) {
		if command := v.Drains.Get(marks.Command); command != nil {
			d.reason, d.rollback = command.Reason, command.Rollback
		}
	})
	if earlier := c.drainOf(n.Name); earlier != nil && d.reason == "" {
		return nil
	}
	c.checkFresh("node " + n.Name + " was tainted")
	c.follow()
	c.checkBudget(d)
	if !d.rollback {
		c.checkPace(d)
		c.checkWindows(d)
	}
	c.drains = append(c.drains, d)
	return nil
}

func (c *Checker) active(line policy.Cron, duration policy.Duration, zone string) bool {
	schedule, err := cron.ParseStandard("CRON_TZ=" + cmp.Or(zone, "UTC") + " " + string(line))
	return line == "" || err != nil || !schedule.Next(c.Now().Add(-length(duration))).After(c.Now())
}

func (c *Checker) checkBudget(d *drain) {
	budgets := c.policyOf(d.pool).Spec.Budgets
	if len(budgets) == 0 {
		budgets = slices.Clone(c.Truth.Pools.Get(d.pool).Budgets)
		for i, b := range slices.Backward(budgets) {
			if b.Nodes.String() == "0" && b.Schedule == "" && b.Reasons == nil {
				budgets = slices.Delete(budgets, i, i+1)
				break
			}
		}
	}
	total, disturbed := 0, map[string]bool{}
	for _, n := range c.Truth.Nodes.All() {
		claim := c.Truth.ClaimOf(n)
		if n.Pool() != d.pool || claim == nil || claim.Initialized.IsZero() || claim.Command != "" && claim.LastPodEvent.IsZero() {
			continue
		}
		total++
		live := slices.ContainsFunc(c.workloadPods(n.Name), func(p *events.Pod) bool { return p.Deleted.IsZero() })
		// Someone else's deletion counts once a watch must have reported it.
		if live && (n.Marks.Draining || !n.Ready || !claim.Deleted.IsZero() && c.Now().Sub(claim.Deleted) > lateWrite) {
			disturbed[n.Name] = true
		}
	}
	for _, other := range c.drains {
		// A pod that never turns Ready is given up on in the end.
		if other.pool == d.pool && len(other.waiting) > 0 && c.Now().Sub(other.start) < 10*time.Minute {
			disturbed[other.node] = true
		}
	}
	allowed := -1
	for _, b := range budgets {
		if (b.Reasons == nil || slices.Contains(b.Reasons, d.reason)) && c.active(b.Schedule, b.Duration, b.TimeZone) {
			digits, isPercent := strings.CutSuffix(b.Nodes.String(), "%")
			nodes, _ := strconv.Atoi(digits)
			if isPercent {
				nodes = (nodes*total + 99) / 100
			}
			if allowed < 0 || nodes < allowed {
				allowed = nodes
			}
		}
	}
	if allowed < 0 {
		allowed = (total + 9) / 10
	}
	if d.rollback {
		allowed = max(allowed, 1)
	}
	if allowed == 0 || disturbed[d.node] && len(disturbed) > allowed {
		c.breach("the drain of %s makes %d nodes disturbed, and the budget for %s is %d", d.node, len(disturbed), d.reason, allowed)
	}
}

func applies(reasons []events.Reason, reason events.Reason) bool {
	return slices.Contains(reasons, reason) || len(reasons) == 0 && reason != policy.Empty
}

func (c *Checker) checkPace(d *drain) {
	for _, pace := range c.policyOf(d.pool).Spec.Pace {
		started := 1
		for _, other := range c.drains {
			if other.pool == d.pool && !other.rollback && applies(pace.Reasons, other.reason) && c.Now().Sub(other.start) < length(pace.Per) {
				started++
			}
		}
		if applies(pace.Reasons, d.reason) && started > pace.Nodes {
			c.breach("the drain of %s is number %d within %s", d.node, started, pace.Per)
		}
	}
}

func (c *Checker) checkWindows(d *drain) {
	windows := slices.DeleteFunc(slices.Clone(c.policyOf(d.pool).Spec.Windows), func(w policy.Window) bool { return !applies(w.Reasons, d.reason) })
	if len(windows) > 0 && !slices.ContainsFunc(windows, func(w policy.Window) bool { return c.active(w.Schedule, w.Duration, w.TimeZone) }) {
		c.breach("the drain of %s starts outside every window", d.node)
	}
}
