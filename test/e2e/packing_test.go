//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// Pods that only prefer to be apart do not buy a node each.
func TestSoftAntiAffinity(t *testing.T) {
	s := newScene(t, sharedRig(t), "10%", cluster.PoolSpec{
		Name: "soft-anti-affinity", Types: []string{"m6a.xlarge"},
		Consolidation: karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidateAfter: "5m",
	}, lightAgents)
	s.launch(3, "m6a.xlarge")
	s.deploy(
		cluster.App{Name: "dns", Replicas: 12, MilliCPU: 100, MemoryMiB: 128, Rule: cluster.SoftHostAntiAffinity},
		cluster.App{Name: "store", Replicas: 3, MilliCPU: 2000, MemoryMiB: 4096},
	)
	s.watch()
	s.do(s.pool.Drift)

	s.enforce(noCanary)
	if r := s.finish(allReplaced); len(r.Before.Nodes) != 3 || len(r.Launched) > 3 {
		t.Errorf("want three nodes replaced by at most three, got %s", r)
	}
}

// Small nodes merge into larger ones although only one may drain at a time.
//
// The story has budgets that open every ten minutes. Cron cannot go below one, so
// a pace stands in for them: the plan still has to outlast closed periods.
func TestSmallNodes(t *testing.T) {
	s := newScene(t, sharedRig(t), "1", cluster.PoolSpec{
		Name: "small-nodes", Consolidation: karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidateAfter: "5s",
	}, heavyAgents)
	s.launch(18, "m6a.large")
	var services []cluster.App
	for i := range 3 {
		services = append(services, cluster.App{Name: fmt.Sprintf("service%d", i), Replicas: 6, MilliCPU: 1200, MemoryMiB: 4608})
	}
	s.deploy(services...)
	s.rules.Pace = 5 * time.Second
	s.watch()

	s.enforce("pace: [{nodes: 1, per: 5s}]")
	s.finish(func(r watch.Report) error {
		if r.After.Cost > 0.75*r.Before.Cost {
			return fmt.Errorf("the fleet is not 25%% cheaper: %s", r)
		}
		return nil
	}, quietFor(15*time.Second))
	s.staysStill(15 * time.Second)
}

// quietFor tells the end of a plan from a pause between its waves.
func quietFor(while time.Duration) goal {
	steps, since := 0, time.Now()
	return func(r watch.Report) error {
		if len(r.Timeline) != steps {
			steps, since = len(r.Timeline), time.Now()
		}
		if time.Since(since) < while {
			return fmt.Errorf("the pool has not settled: %s", r)
		}
		return nil
	}
}
