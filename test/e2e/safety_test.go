//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
)

// The PDB allows no eviction until a second pod is Ready, and the watcher fails
// the test if none ever is.
func TestSingleReplicaMoves(t *testing.T) {
	s := newScene(t, sharedRig(t), "1", cluster.PoolSpec{Name: "single-replica", Types: []string{"m6i.large"}}, lightAgents)
	s.launch(1, "m6i.large")
	s.deploy(cluster.App{Name: "solo", Replicas: 1, MilliCPU: 500, MemoryMiB: 512, MinAvailable: "1"})
	s.watch()
	s.do(s.pool.Drift)

	s.enforce(noCanary)
	if r := s.finish(allReplaced); r.After.Pods != 1 {
		t.Errorf("%d pods are left, want 1", r.After.Pods)
	}
	// A GitOps tool or an HPA would fight any change to the spec.
	generation := s.kubectl(t, "", "get", "deployment/solo", "--namespace", s.pool.Name, "-o", "jsonpath={.metadata.generation}")
	if generation != "1" {
		t.Errorf("the Deployment is at generation %s, want it unchanged at 1", generation)
	}
}

func TestBadRolloutHalts(t *testing.T) {
	s := oneOnEachNode(t, "bad-rollout", "50%", 3)
	s.watch()
	s.do(s.pool.DriftToBroken)

	s.enforce("rollout: {nodeStartTimeout: 15s}")
	s.awaitCondition("Halted")
	s.finish()
	s.staysStill(20 * time.Second)
	if r := s.report(); len(r.Launched) == 0 || len(r.Evicted) > 0 || len(r.After.Nodes) != 3 {
		t.Errorf("want a replacement tried and withdrawn, and no eviction; got %s", r)
	}
}
