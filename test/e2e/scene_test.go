//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// patience bounds a wait. It is several times what a case needs on a busy
// machine, since only a failing test uses it up.
const patience = 5 * time.Minute

var (
	lightAgents = []cluster.Agent{{MilliCPU: 100, MemoryMiB: 128}, {MilliCPU: 50, MemoryMiB: 64}}
	heavyAgents = []cluster.Agent{
		{MilliCPU: 50, MemoryMiB: 128}, {MilliCPU: 100, MemoryMiB: 128}, {MilliCPU: 200, MemoryMiB: 256}, {MilliCPU: 250, MemoryMiB: 512},
	}
)

// A scene is one pool in one test: built, then watched, then handed to Replank.
type scene struct {
	*rig
	t        *testing.T
	pool     *cluster.Pool
	rules    watch.Rules
	recorder *watch.Recorder
}

// newScene creates an empty pool. The budget goes to the NodePool and to the watcher.
func newScene(t *testing.T, r *rig, budget string, spec cluster.PoolSpec, agents []cluster.Agent) *scene {
	t.Helper()
	s := &scene{rig: r, t: t, rules: watch.Rules{Budget: intstr.Parse(budget), Prices: map[string]float64{}}}
	for _, it := range cluster.InstanceTypes() {
		s.rules.Prices[it.Name] = it.Price
	}
	spec.Budgets = append([]karpv1.Budget{{Nodes: budget}}, spec.Budgets...)
	s.do(func(ctx context.Context) (err error) {
		if s.pool, err = r.CreatePool(ctx, spec); err != nil {
			return err
		}
		return s.pool.RunAgents(ctx, agents...)
	})
	return s
}

func (s *scene) do(step func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	must(s.t, step(ctx))
}

func (s *scene) launch(n int, instanceType string) {
	s.t.Helper()
	s.do(func(ctx context.Context) error { return s.pool.Launch(ctx, n, instanceType) })
}

func (s *scene) deploy(apps ...cluster.App) {
	s.t.Helper()
	s.do(func(ctx context.Context) error { return s.pool.Deploy(ctx, apps...) })
}

// record starts the watcher. If the test fails, its timeline is kept with the logs.
func (s *scene) record() {
	s.t.Helper()
	var err error
	s.recorder, err = watch.Record(s.t.Context(), s.Client, s.pool.Name, s.pool.Name)
	must(s.t, err)
	s.t.Cleanup(func() {
		report := s.report()
		s.t.Log(report)
		if s.t.Failed() {
			path := filepath.Join(s.Dir, s.pool.Name+".timeline")
			must(s.t, os.WriteFile(path, []byte(strings.Join(report.Timeline, "\n")+"\n"), 0o600))
			s.t.Log("the timeline is in", path)
		}
	})
}

// watch is record, and fails the test at its end if any promise was broken.
func (s *scene) watch() {
	s.t.Helper()
	s.record()
	s.t.Cleanup(func() {
		for _, b := range s.report().Breaches {
			s.t.Error(b)
		}
	})
}

func (s *scene) report() watch.Report {
	s.t.Helper()
	history, err := s.recorder.History()
	must(s.t, err)
	return watch.Check(history, s.rules)
}

const noCanary = `rollout: {canary: {nodes: "0"}}`

// applyPolicy takes further fields of the spec, one line of YAML each.
func (s *scene) applyPolicy(fields ...string) {
	s.t.Helper()
	s.installCRD(s.t)
	fields = append([]string{"nodePools: [" + s.pool.Name + "]", "drain: {loadBalancerDelay: 2s}"}, fields...)
	s.kubectl(s.t, policy(s.pool.Name, fields...), "apply", "-f", "-")
}

func policy(name string, fields ...string) string {
	return fmt.Sprintf("apiVersion: replank.dev/v1alpha1\nkind: DisruptionPolicy\nmetadata: {name: %s}\nspec:\n  %s\n",
		name, strings.Join(fields, "\n  "))
}

// enforce puts the pool in the hands of a running controller.
func (s *scene) enforce(fields ...string) {
	s.t.Helper()
	s.runController(s.t)
	s.applyPolicy(append(fields, "mode: Enforce")...)
}

func (s *scene) awaitCondition(condition string) {
	s.t.Helper()
	s.kubectl(s.t, "", "wait", "disruptionpolicy/"+s.pool.Name, "--for=condition="+condition, "--timeout="+patience.String())
}

// A goal returns nil once a report shows what the test is waiting for.
type goal func(watch.Report) error

// await returns the report that meets the goals.
func (s *scene) await(limit time.Duration, goals ...goal) watch.Report {
	s.t.Helper()
	var report watch.Report
	s.eventually(s.t, limit, func() error {
		report = s.report()
		for _, g := range goals {
			if err := g(report); err != nil {
				return err
			}
		}
		return nil
	})
	return report
}

// finish waits for the goals to be met with nothing left behind and all pods Ready.
func (s *scene) finish(goals ...goal) watch.Report {
	s.t.Helper()
	return s.await(patience, append(goals, tidy, s.steady)...)
}

func (s *scene) steady(watch.Report) error { return s.pool.Steady(s.t.Context()) }

func tidy(r watch.Report) error {
	if len(r.Leftovers) > 0 {
		return errors.New(strings.Join(r.Leftovers, "; "))
	}
	return nil
}

func gone(nodes ...string) goal {
	return func(r watch.Report) error {
		for _, node := range nodes {
			if slices.Contains(r.After.Nodes, node) {
				return fmt.Errorf("node %s is still there", node)
			}
		}
		return nil
	}
}

func allReplaced(r watch.Report) error { return gone(r.Before.Nodes...)(r) }

// staysStill fails the test if a node or a workload pod is touched in the next while.
func (s *scene) staysStill(while time.Duration) {
	s.t.Helper()
	before := len(s.report().Timeline)
	time.Sleep(while)
	must(s.t, s.Err())
	if timeline := s.report().Timeline; len(timeline) > before {
		s.t.Fatalf("the pool should be still, but:\n%s", strings.Join(timeline[before:], "\n"))
	}
}

// claimOf returns the NodeClaim under an app's first pod.
func (s *scene) claimOf(app string) *karpv1.NodeClaim {
	s.t.Helper()
	pods, err := s.pool.Pods(s.t.Context(), app)
	must(s.t, err)
	claims, err := s.pool.Claims(s.t.Context())
	must(s.t, err)
	for _, c := range claims {
		if c.Status.NodeName == pods[0].Spec.NodeName {
			return &c
		}
	}
	s.t.Fatalf("pod %s is on no node of the pool", pods[0].Name)
	return nil
}

// oneOnEachNode builds n small nodes, each with one pod that needs a node to itself.
func oneOnEachNode(t *testing.T, name, budget string, n int) *scene {
	t.Helper()
	s := newScene(t, sharedRig(t), budget, cluster.PoolSpec{Name: name, Types: []string{"m6i.large"}}, lightAgents)
	s.launch(n, "m6i.large")
	s.deploy(cluster.App{Name: "web", Replicas: int32(n), MilliCPU: 100, MemoryMiB: 64, Rule: cluster.HardHostAntiAffinity})
	return s
}
