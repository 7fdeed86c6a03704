package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
)

// estimatePatience bounds the real time that one estimate may take.
const estimatePatience = 10 * time.Second

// estimate simulates the rest of the rollouts, and returns when each pool that gets there has no outdated node left.
func estimate(ctx context.Context, facts []events.Fact, r statusReport) map[string]time.Time {
	finishes, rolling := map[string]time.Time{}, map[string]bool{}
	for _, pool := range r.Pools {
		if pool.Outdated > 0 && pool.Stopped == "" {
			rolling[pool.Name] = true
		}
	}
	if len(rolling) == 0 {
		return finishes
	}
	options := sim.Defaults(r.At)
	options.NodeStart = cmp.Or(latestBoot(facts), options.NodeStart)
	world := sim.New(pastCanary(facts), options)
	loop := simulation.New(world, simulation.NewMemory(), version())
	loop.Stop = func() bool {
		left := map[string]bool{}
		for _, n := range world.Truth.Nodes.All() {
			left[n.Pool()] = left[n.Pool()] || outdated(world.Truth, n)
		}
		for pool := range rolling {
			if !left[pool] {
				finishes[pool] = world.Now().Truncate(time.Second)
				delete(rolling, pool)
			}
		}
		return len(rolling) == 0
	}
	ctx, cancel := context.WithTimeout(ctx, estimatePatience)
	defer cancel()
	_ = loop.Run(ctx, time.Time{}) // a pool that it did not finish has no estimate
	return finishes
}

// latestBoot is how long the newest of Replank's own launches took, or zero if there is none.
func latestBoot(facts []events.Fact) (took time.Duration) {
	var newest time.Time
	for _, fact := range facts {
		if c, isClaim := fact.(*events.NodeClaim); isClaim && c.Command != "" && c.Initialized.After(c.Created) && c.Created.After(newest) {
			newest, took = c.Created, c.Initialized.Sub(c.Created)
		}
	}
	return took
}

// pastCanary switches off the canary of each policy whose rollouts have passed theirs. Only the log remembers that.
func pastCanary(facts []events.Fact) []events.Fact {
	facts = slices.Clone(facts)
	for i, fact := range facts {
		p, isPolicy := fact.(*events.Policy)
		if !isPolicy {
			continue
		}
		phases := map[string]bool{}
		for _, pool := range p.Status.Pools {
			phases[pool.Phase] = true
		}
		if phases["Rolling"] && !phases["Canary"] {
			proven := *p
			proven.Spec.Rollout.Canary.Nodes = new(intstr.FromInt(0))
			facts[i] = &proven
		}
	}
	return facts
}
