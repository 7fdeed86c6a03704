//go:build e2e && long

package e2e

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// 495 pods, provisioned by Karpenter, are rolled once. They must end tightly
// packed, having moved about once each, as the forecast said they would.
func TestReferenceFleet(t *testing.T) {
	timings, apps := cluster.Reference, referenceApps(t)
	floor := costFloor(apps, heavyAgents)
	t.Logf("the cost floor is $%.3f an hour", floor)

	s := newScene(t, ownRig(t, cluster.Options{Timings: timings}), "10%", cluster.PoolSpec{
		Name: "reference", Consolidation: karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidateAfter: "30s",
	}, heavyAgents)
	s.deploy(apps...)
	s.watch()
	s.do(s.pool.Drift)
	s.applyPolicy(noCanary)
	predicted := s.simulate(t, s.live(),
		"--node-start="+(timings.NodeRegister+timings.NodeReady).String(),
		"--pod-start="+timings.PodReady.String(), "--node-stop=5s").Summary
	t.Logf("forecast: %+v", predicted)

	s.enforce(noCanary)
	start := time.Now()
	s.await(25*time.Minute, allReplaced)
	t.Logf("the last old node went after %s", time.Since(start).Round(time.Second))
	// Consolidation that follows the rollout counts against it.
	got := s.await(10*time.Minute, quietFor(time.Minute), tidy, s.steady)

	above := got.After.Cost/floor - 1
	t.Logf("the fleet ends %.1f%% above the floor", 100*above)
	if above > 0.07 {
		t.Error("want at most 7% above the floor")
	}
	if got.EvictionsPerPod() > 1.03 {
		t.Errorf("%.3f evictions per pod, want at most 1.03", got.EvictionsPerPod())
	}
	if len(got.Unschedulable) > 0 {
		t.Errorf("these pods were unschedulable: %v", got.Unschedulable)
	}
	near := func(what string, forecast, actual, tolerance float64) {
		if math.Abs(forecast-actual) > tolerance*actual {
			t.Errorf("simulate gave %.3f for %s, want %.3f within %.0f%%", forecast, what, actual, 100*tolerance)
		}
	}
	near("the cost", predicted.CostAfter, got.After.Cost, 0.05)
	near("evictions", float64(predicted.Evictions), float64(len(got.Evicted)), 0.05)
	near("the floor", predicted.CostFloor, floor, 0.01)
}

func referenceApps(t *testing.T) []cluster.App {
	t.Helper()
	file, err := os.Open("testdata/reference-fleet.csv")
	must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must(t, err)
	number := func(s string) int64 {
		n, err := strconv.ParseInt(s, 10, 32)
		must(t, err)
		return n
	}
	var apps []cluster.App
	for _, row := range rows[1:] {
		apps = append(apps, cluster.App{
			Name: row[0], Replicas: int32(number(row[1])), MilliCPU: number(row[2]), MemoryMiB: number(row[3]),
			MaxUnavailable: row[4], Rule: cluster.Rule(row[5]),
		})
	}
	return apps
}

func costFloor(apps []cluster.App, agents []cluster.Agent) float64 {
	var demand watch.Amount
	for _, a := range apps {
		n := float64(a.Replicas)
		demand = watch.Amount{demand[0] + n*float64(a.MilliCPU), demand[1] + n*float64(a.MemoryMiB), demand[2] + n}
	}
	var offers []watch.Offer
	for _, it := range cluster.InstanceTypes() {
		for _, a := range agents {
			it.MilliCPU, it.MemoryMiB, it.Pods = it.MilliCPU-a.MilliCPU, it.MemoryMiB-a.MemoryMiB, it.Pods-1
		}
		offers = append(offers, watch.Offer{Room: watch.Amount{float64(it.MilliCPU), float64(it.MemoryMiB), float64(it.Pods)}, Price: it.Price})
	}
	return watch.Floor(demand, offers)
}
