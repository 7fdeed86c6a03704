//go:build e2e

package e2e

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// driftedFleet has Karpenter provision 160 pods on a dozen or more nodes, and drifts them.
func driftedFleet(t *testing.T) *scene {
	t.Helper()
	r := ownRig(t, cluster.Options{Timings: cluster.Quick})
	s := newScene(t, r, "25%", cluster.PoolSpec{Name: "general", Types: []string{"c6a.xlarge", "m6a.xlarge", "m6i.xlarge"}}, lightAgents)
	s.deploy(
		cluster.App{Name: "web", Replicas: 48, MilliCPU: 300, MemoryMiB: 512, MaxUnavailable: "25%", Rule: cluster.HardZoneSpread},
		cluster.App{Name: "api", Replicas: 36, MilliCPU: 400, MemoryMiB: 1024, MaxUnavailable: "25%", Rule: cluster.SoftHostSpread},
		cluster.App{Name: "worker", Replicas: 40, MilliCPU: 200, MemoryMiB: 256},
		cluster.App{Name: "cache", Replicas: 24, MilliCPU: 100, MemoryMiB: 1024, MinAvailable: "75%", Rule: cluster.HardZoneSpread},
		cluster.App{Name: "queue", Replicas: 9, MilliCPU: 500, MemoryMiB: 1024, MaxUnavailable: "1", Rule: cluster.HardZoneSpread},
		cluster.App{Name: "store", Replicas: 3, MilliCPU: 1000, MemoryMiB: 2048, MaxUnavailable: "1", Rule: cluster.HardHostAntiAffinity},
	)
	s.watch()
	s.do(s.pool.Drift)
	if fleet := s.report().Before; len(fleet.Nodes) < 12 || fleet.Pods < 150 {
		t.Fatalf("the fleet has %d nodes and %d pods, want at least 12 and 150", len(fleet.Nodes), fleet.Pods)
	}
	return s
}

// One fleet is observed, planned from a dump, and then rolled.
func TestRollout(t *testing.T) {
	s := driftedFleet(t)
	s.runController(t)
	s.applyPolicy(noCanary)
	observeChangesNothing(s)
	dumpAgreesWithCluster(s)

	s.enforce(noCanary)
	report := s.finish(allReplaced)
	s.awaitCondition("UpToDate")
	if report.PeakSlots < 2 {
		t.Errorf("at most %d node drained at once, although the budget allows 3 or more", report.PeakSlots)
	}

	_, err := cluster.Get(t.Context(), s.url+"/healthz")
	must(t, err)
	metrics, err := cluster.Get(t.Context(), s.url+"/metrics")
	must(t, err)
	if !strings.Contains(metrics, "\nreplank_") {
		t.Errorf("/metrics has no replank_ series:\n%s", metrics)
	}
	must(t, s.controller.Terminate(30*time.Second))
}

func observeChangesNothing(s *scene) {
	s.awaitCondition("Ready")
	s.staysStill(10 * time.Second)
	writes, err := s.Writes()
	must(s.t, err)
	if len(writes) == 0 {
		s.t.Error("the audit log lacks even the write of the policy's status")
	}
	for _, w := range writes {
		ownStatus := w.Object.Resource == "disruptionpolicies" && w.Object.Subresource == "status"
		if !ownStatus && w.Object.Resource != "events" {
			s.t.Errorf("while observing, the controller sent %+v", w)
		}
	}
}

const dumpedKinds = "namespaces,nodes,pods,daemonsets,deployments,replicasets,statefulsets,jobs,poddisruptionbudgets," +
	"persistentvolumes,persistentvolumeclaims,storageclasses,csinodes,nodepools,nodeclaims,kwoknodeclasses,disruptionpolicies"

func dumpAgreesWithCluster(s *scene) {
	t := s.t
	dump := filepath.Join(s.Dir, "dump.yaml")
	must(t, os.WriteFile(dump, []byte(s.kubectl(t, "", "get", dumpedKinds, "-A", "-o", "yaml")), 0o600))
	at := "--at=" + time.Now().UTC().Format(time.RFC3339)

	live, dumped := s.plan(t, at, s.live()).Commands, s.plan(t, at, "-f", dump).Commands
	if len(live) == 0 {
		t.Error("plan has no command for a drifted fleet")
	}
	if !reflect.DeepEqual(live, dumped) {
		t.Errorf("plan gives\n%+v\nfrom the cluster, but\n%+v\nfrom its dump", live, dumped)
	}

	got, fleet := s.simulate(t, at, "-f", dump).Summary, s.report().Before
	if got.NodesBefore != len(fleet.Nodes) || got.Pods != fleet.Pods || math.Abs(got.CostBefore-fleet.Cost) > 0.01 {
		t.Errorf("simulate starts from %+v, want %d nodes, %d pods and $%.3f", got, len(fleet.Nodes), fleet.Pods, fleet.Cost)
	}
	if got.Evictions < fleet.Pods || got.NodesLaunched == 0 {
		t.Errorf("simulate does not move all %d pods to new nodes: %+v", fleet.Pods, got)
	}
}

func TestRolloutSurvivesKill(t *testing.T) {
	s := driftedFleet(t)
	s.enforce(noCanary)
	s.await(patience, func(r watch.Report) error {
		if len(r.Evicted) == 0 {
			return errors.New("no pod has been evicted")
		}
		return nil
	})
	s.killController()

	// Let the pods that were on their way arrive while nobody is looking.
	time.Sleep(5 * time.Second)
	left := s.report().Leftovers
	if !slices.ContainsFunc(left, func(l string) bool { return strings.Contains(l, watch.DrainTaint) }) {
		t.Fatalf("the kill missed the drain: it left only %q", left)
	}

	s.runController(t)
	s.finish(allReplaced)
	s.awaitCondition("UpToDate")
}
