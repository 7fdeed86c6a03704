package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
)

// eachSize runs a benchmark on fleets of about 100, 1,000 and 5,000 nodes, with 30 pods to a node.
func eachSize(b *testing.B, consolidation string, run func(*testing.B, *fleet.Fleet)) {
	for _, nodes := range []int{100, 1000, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			f := recipe{sizes: "2xlarge, 4xlarge, 8xlarge", consolidation: consolidation, apps: mixed(30 * nodes)}.build(b, *firstSeed)
			b.ReportAllocs()
			run(b, f)
			b.ReportMetric(float64(f.View.Nodes.Len()), "nodes")
		})
	}
}

var assumed = decide.Options{Assumed: true}

// BenchmarkPlan is the first decision of a rollout: it plans the whole fleet and fills the budget.
func BenchmarkPlan(b *testing.B) {
	eachSize(b, events.WhenEmpty, func(b *testing.B, f *fleet.Fleet) {
		v := drifted(f, 0).World.Truth
		for b.Loop() {
			if len(decide.Decide(v, start, assumed).Wave) == 0 {
				b.Fatal("no wave")
			}
		}
	})
}

// BenchmarkWave is a later decision: it fills the budget from the logged plan.
func BenchmarkWave(b *testing.B) {
	eachSize(b, events.WhenEmpty, func(b *testing.B, f *fleet.Fleet) {
		v := drifted(f, 0).World.Truth
		v.Apply(events.Pack{Records: decide.Records(v, start, assumed, decide.Decide(v, start, assumed))})
		for b.Loop() {
			if len(decide.Decide(v, start, assumed).Wave) == 0 {
				b.Fatal("no wave")
			}
		}
	})
}

// BenchmarkConsolidationPass looks at every node of a fleet that has scaled down.
func BenchmarkConsolidationPass(b *testing.B) {
	eachSize(b, events.WhenEmptyOrUnderutilized, func(b *testing.B, f *fleet.Fleet) {
		scaleDown(f, 60)
		v := world(f, 0).Truth
		for b.Loop() {
			if len(decide.Decide(v, start, assumed).Wave) == 0 {
				b.Fatal("no wave")
			}
		}
	})
}

// BenchmarkRollout is a whole simulated rollout.
func BenchmarkRollout(b *testing.B) {
	eachSize(b, events.WhenEmpty, func(b *testing.B, f *fleet.Fleet) {
		var loop *simulation.Loop
		for b.Loop() {
			loop = drifted(f, 0)
			must(b, loop.Run(b.Context(), time.Time{}))
		}
		s := loop.Forecast().Summary
		if !s.Complete {
			b.Fatal("the rollout did not finish")
		}
		b.ReportMetric(float64(s.Evictions)/float64(s.Pods), "evictions/pod")
		b.ReportMetric(100*(s.CostAfter/s.CostFloor-1), "%-above-floor")
		b.ReportMetric(float64(s.DurationSeconds), "simulated-s")
		b.ReportMetric(float64(s.PodsUnschedulable), "unschedulable")
	})
}
