//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// The other tests mean something only if the watcher can see a breach on a real
// cluster. Here no controller runs, and the test itself breaks the rules.
func TestWatcherSeesBreaches(t *testing.T) {
	r := ownRig(t, cluster.Options{Timings: cluster.Quick})
	s := newScene(t, r, "1", cluster.PoolSpec{Name: "staged", Types: []string{"m6i.large"}}, lightAgents)
	s.deploy(
		cluster.App{Name: "web", Replicas: 2, MilliCPU: 1000, MemoryMiB: 64, MaxUnavailable: "1"},
		cluster.App{Name: "export", Replicas: 1, MilliCPU: 1000, MemoryMiB: 64, DoNotDisrupt: true},
	)
	s.record()
	s.do(s.pool.Drift)
	if report := s.report(); len(report.Breaches) > 0 || len(report.Leftovers) > 0 || len(report.Before.Nodes) != 3 {
		t.Fatalf("want three nodes and no findings so far, got %+v", report)
	}

	web, err := s.pool.Pods(t.Context(), "web")
	must(t, err)
	export, err := s.pool.Pods(t.Context(), "export")
	must(t, err)
	claim := s.claimOf("web")
	for _, pod := range web {
		r.kubectl(t, "", "taint", "node", pod.Spec.NodeName, watch.DrainTaint+":"+string(corev1.TaintEffectNoSchedule))
	}
	must(t, r.Client.Delete(t.Context(), claim))
	must(t, r.Client.SubResource("eviction").Create(t.Context(), &export[0], &policyv1.Eviction{}))
	r.kubectl(t, "", "delete", "pods", "--namespace=staged", "--selector=app=web", "--wait=false")

	want := sets.New(watch.WithinBudget, watch.DrainedFirst, watch.Protection, watch.AdmittedFirst, watch.NoOutage, watch.WithinPDB)
	s.await(patience, func(report watch.Report) error {
		missing := want.Clone()
		for _, b := range report.Breaches {
			missing.Delete(b.Promise)
		}
		if missing.Len() > 0 {
			return fmt.Errorf("no breach of %v", sets.List(missing))
		}
		if len(report.Launched) == 0 || len(report.Unschedulable) == 0 || len(report.Leftovers) == 0 {
			return fmt.Errorf("want a launch, an unschedulable pod and a leftover taint: %s, leftovers %q", report, report.Leftovers)
		}
		return nil
	}, gone(claim.Status.NodeName))
}
