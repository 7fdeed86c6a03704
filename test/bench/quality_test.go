package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/test/promise"
	"github.com/replank/replank/test/watch"
)

func eachSeed(t *testing.T, name string, run func(t *testing.T, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) { run(t, seed) })
	}
}

// finish runs a loop to its end under the checker, and then for a day more.
func finish(t *testing.T, loop *simulation.Loop) simulation.Summary {
	checker := promise.New(loop.World, loop.Log)
	loop.Cluster = checker
	loop.Restart()
	must(t, loop.Run(t.Context(), time.Time{}))
	f := loop.Forecast()
	checker.Finish(f.Refusals)
	s := f.Summary
	if !s.Complete || s.PodsUnschedulable > 0 || len(s.Outages) > 0 {
		t.Errorf("complete: %t; %d pods unschedulable; outages: %v", s.Complete, s.PodsUnschedulable, s.Outages)
	}
	rested := loop.World.Now()
	must(t, loop.Run(t.Context(), rested.Add(24*time.Hour)))
	checker.Still(rested)
	for _, breach := range checker.Breaches {
		t.Error(breach)
	}
	return s
}

func TestRolloutsEndNearTheFloor(t *testing.T) {
	for name, r := range map[string]recipe{
		"500":          {sizes: usualSizes, apps: mixed(500)},
		"500-any-size": {sizes: allSizes, apps: mixed(500)},
		"2000":         {sizes: usualSizes, apps: mixed(2000)},
		"800-cores":    {sizes: allSizes, apps: halfCores, heavyDaemons: true},
	} {
		r.consolidation = events.WhenEmptyOrUnderutilized
		eachSeed(t, name, func(t *testing.T, seed uint64) {
			f := r.build(t, seed)
			s, floor := finish(t, drifted(f, seed)), floor(f.View)
			above, moves := 100*(s.CostAfter/floor-1), float64(s.Evictions)/float64(s.Pods)
			t.Logf("%d to %d nodes in %ds, %.1f%% above the floor, %.3f evictions per pod", s.NodesBefore, s.NodesAfter, s.DurationSeconds, above, moves)
			if above > 5 || moves > 1.02 {
				t.Error("want at most 5% and 1.02")
			}
			if math.Abs(s.CostFloor-floor) > floor/1000 {
				t.Errorf("simulate gives a floor of %f, want %f", s.CostFloor, floor)
			}
		})
	}
}

// The floor is loose for pods that are nearly as large as machines, so these are held against a plain packer.
func TestLargePodsBeatAGreedyPacker(t *testing.T) {
	eachSeed(t, "large", func(t *testing.T, seed uint64) {
		f := recipe{sizes: allSizes, consolidation: events.WhenEmpty, apps: largePods(t)}.build(t, seed)
		s, plain := finish(t, drifted(f, seed)), greedy(f.View)
		t.Logf("%d pods: $%.2f/h, greedy $%.2f/h, floor $%.2f/h, %.3f evictions per pod", s.Pods, s.CostAfter, plain, floor(f.View), float64(s.Evictions)/float64(s.Pods))
		if s.CostAfter > plain || s.Evictions*100 > s.Pods*102 {
			t.Error("want no more than the greedy packer's cost, and at most 1.02 evictions per pod")
		}
	})
}

// greedy is first fit, largest first, on the best single type, with each machine then shrunk to the cheapest that holds its pods.
func greedy(v *state.View) float64 {
	pods, offers := market(v)
	slices.SortFunc(pods, func(a, b watch.Amount) int { return cmp.Or(cmp.Compare(b[0], a[0]), cmp.Compare(b[1], a[1])) })
	slices.SortFunc(offers, func(a, b watch.Offer) int { return cmp.Compare(a.Price, b.Price) })
	holds := func(room, used, more watch.Amount) bool {
		return used[0]+more[0] <= room[0] && used[1]+more[1] <= room[1] && used[2]+more[2] <= room[2]
	}
	best := math.Inf(1)
	for _, o := range offers {
		var machines []watch.Amount
		for _, p := range pods {
			i := slices.IndexFunc(machines, func(used watch.Amount) bool { return holds(o.Room, used, p) })
			if i < 0 {
				i, machines = len(machines), append(machines, watch.Amount{})
			}
			for d := range p {
				machines[i][d] += p[d]
			}
		}
		cost := 0.0
		for _, used := range machines {
			cost += offers[slices.IndexFunc(offers, func(o watch.Offer) bool { return holds(o.Room, used, watch.Amount{}) })].Price
		}
		best = min(best, cost)
	}
	return best
}

func TestConsolidationAfterAScaleDown(t *testing.T) {
	eachSeed(t, "500", func(t *testing.T, seed uint64) {
		f := recipe{sizes: usualSizes, consolidation: events.WhenEmptyOrUnderutilized, apps: mixed(500)}.build(t, seed)
		scaleDown(f, 60)
		s := finish(t, simulation.New(world(f, seed), simulation.NewMemory(), "test"))
		above, moves := 100*(s.CostAfter/floor(f.View)-1), float64(s.Evictions)/float64(s.Pods)
		t.Logf("%d to %d nodes in %ds, %.1f%% above the floor, %.3f evictions per pod", s.NodesBefore, s.NodesAfter, s.DurationSeconds, above, moves)
		// Karpenter's figures on the reference fleet.
		if above > 12 || moves >= 1.02 {
			t.Error("want at most 12% and under 1.02")
		}
	})
}
