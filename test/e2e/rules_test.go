//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
)

// An empty node goes although drift is frozen and a node that cannot finish
// terminating takes up the whole budget.
func TestEmptyBehindStuck(t *testing.T) {
	s := newScene(t, sharedRig(t), "10%", cluster.PoolSpec{
		Name: "empty-behind-stuck", Types: []string{"m6i.xlarge"}, ConsolidateAfter: "5s",
		Budgets: []karpv1.Budget{{
			Nodes: "0", Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonDrifted},
			Schedule: new("@hourly"), Duration: &metav1.Duration{Duration: 2 * time.Hour}, // always on
		}},
	}, lightAgents)
	s.launch(4, "m6i.xlarge")
	s.deploy(cluster.App{Name: "batch", Replicas: 3, MilliCPU: 3000, MemoryMiB: 8192})
	s.deploy(cluster.App{Name: "never-ends", Replicas: 1, MilliCPU: 1000, MemoryMiB: 2048, DoNotDisrupt: true})
	stuck := s.claimOf("never-ends")
	busy, err := s.pool.Claims(t.Context())
	must(t, err)
	s.launch(1, "m6i.xlarge")
	s.do(s.pool.Drift)

	must(t, s.Client.Delete(t.Context(), stuck))
	s.eventually(t, patience, func() error {
		var node corev1.Node
		if err := s.Client.Get(t.Context(), client.ObjectKey{Name: stuck.Status.NodeName}, &node); err != nil || node.DeletionTimestamp != nil {
			return err
		}
		return fmt.Errorf("node %s is not terminating", node.Name)
	})
	s.watch()
	empty := slices.DeleteFunc(s.report().Before.Nodes, func(node string) bool {
		return slices.ContainsFunc(busy, func(c karpv1.NodeClaim) bool { return c.Status.NodeName == node })
	})

	s.enforce()
	s.await(time.Minute, gone(empty...), tidy)
	s.staysStill(10 * time.Second)
	if r := s.report(); len(r.Evicted) > 0 || len(r.Launched) > 0 || len(r.After.Nodes) != len(busy) {
		t.Errorf("want only the empty node gone, got %s", r)
	}
}

// A do-not-disrupt pod holds its node although the pool sets terminationGracePeriod.
func TestProtectedPod(t *testing.T) {
	const grace = 10 * time.Second
	s := newScene(t, sharedRig(t), "10%", cluster.PoolSpec{
		Name: "protected-pod", Types: []string{"m6i.xlarge", "m6i.2xlarge"}, TerminationGracePeriod: grace,
	}, lightAgents)
	s.launch(2, "m6i.xlarge")
	s.deploy(cluster.App{Name: "export", Replicas: 1, MilliCPU: 1000, MemoryMiB: 2048, DoNotDisrupt: true})
	s.deploy(cluster.App{Name: "web", Replicas: 3, MilliCPU: 1500, MemoryMiB: 2048})
	held := s.claimOf("export").Status.NodeName
	s.watch()
	s.do(s.pool.Drift)
	free := slices.DeleteFunc(s.report().Before.Nodes, func(node string) bool { return node == held })

	s.enforce(noCanary)
	report := s.finish(gone(free...))
	s.staysStill(2 * grace)
	for _, d := range report.Drains {
		if d.Node == held {
			t.Errorf("node %s was tainted under a protected pod", held)
		}
	}

	export, err := s.pool.Pods(t.Context(), "export")
	must(t, err)
	refusals := s.plan(t, s.live()).Refusals
	if !slices.ContainsFunc(refusals, func(r refusal) bool { return r.Node == held && strings.Contains(r.Object, export[0].Name) }) {
		t.Errorf("plan does not say that %s holds %s: %+v", export[0].Name, held, refusals)
	}
}

// "One node an hour", with a shorter hour. The budget would allow two at once.
func TestOnePerHour(t *testing.T) {
	s := oneOnEachNode(t, "one-per-hour", "50%", 4)
	s.rules.Pace = 20 * time.Second
	s.watch()
	s.do(s.pool.Drift)

	s.enforce(noCanary, "pace: [{nodes: 1, per: 20s}]")
	if report := s.finish(allReplaced); len(report.Drains) != 4 {
		t.Errorf("there were %d drains, want 4", len(report.Drains))
	}
}
