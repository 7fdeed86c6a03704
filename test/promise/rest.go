package promise

import (
	"slices"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Finish checks a world that has come to rest: nothing of Replank's is left
// behind, and each node has a reason to be there.
func (c *Checker) Finish(refusals []events.Refusal) {
	c.checkPlaces()
	c.checkBill()
	explained := map[string]bool{}
	for _, r := range refusals {
		explained[r.Node] = r.Reason != "" && r.Object != "" && r.Message != ""
	}
	for _, n := range c.Truth.Nodes.All() {
		if n.Deleting {
			continue
		}
		if n.Marks != (events.Marks{}) {
			c.breach("node %s is left with %+v", n.Name, n.Marks)
		}
		if !explained[n.Name] {
			c.breach("node %s stays with no reason", n.Name)
		}
	}
	for _, claim := range c.Truth.Claims.All() {
		if claim.Command != "" && claim.Deleted.IsZero() && claim.LastPodEvent.IsZero() {
			c.breach("claim %s is left, and was never used", claim.Name)
		}
	}
	for _, p := range c.Truth.Pods.All() {
		if p.Surged && p.Deleted.IsZero() {
			c.breach("pod %s is left surged", p.Key)
		}
	}
}

func (c *Checker) cost() (total events.Price) {
	for _, claim := range c.Truth.Claims.All() {
		t := c.Truth.Types.Get(c.Truth.Pools.Get(claim.Pool).Class + "/" + claim.InstanceType)
		if t == nil || !claim.Deleted.IsZero() {
			continue
		}
		for _, o := range t.Offerings {
			if o.Zone == claim.Zone && o.CapacityType == claim.CapacityType {
				total += o.Price
			}
		}
	}
	return total
}

// checkBill applies to a run in which pods moved only to save money, and nothing else happened.
func (c *Checker) checkBill() {
	other := func(d *drain) bool { return d.reason != policy.Underutilized && d.reason != policy.Empty }
	moved := func(d *drain) bool { return d.evicted }
	if now := c.cost(); now >= c.bill && len(c.excused) == 0 && slices.ContainsFunc(c.drains, moved) && !slices.ContainsFunc(c.drains, other) {
		c.breach("consolidation took the bill from %s to %s", c.bill, now)
	}
}

// Still checks that no pod has been evicted since a time after which nothing changed.
func (c *Checker) Still(since time.Time) {
	if i := slices.IndexFunc(c.Timeline, func(e sim.Entry) bool { return e.Type == sim.PodEvicted && e.Time.After(since) }); i >= 0 {
		c.breach("pod %s was evicted although nothing had changed", c.Timeline[i].Pod)
	}
}
