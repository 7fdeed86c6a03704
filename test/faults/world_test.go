package faults

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func pick[T any](r *run, choices ...T) T { return choices[r.random.IntN(len(choices))] }

// cluster makes up a small fleet and a policy for it.
func (r *run) cluster() *fleet.Fleet {
	manifest := fmt.Sprintf(`---
apiVersion: replank.dev/v1alpha1
kind: DisruptionPolicy
metadata: {name: general}
spec:
  nodePools: [general]
  budgets: [{nodes: %s}]
  pace: [%s]
  windows: [%s]
  rollout: {canary: {nodes: %s, soak: 2m}}
`, pick(r, "1", "2", "30%", "100%"), pick(r, "", "", "{nodes: 2, per: 3m}"),
		pick(r, "", "", `{schedule: "*/10 * * * *", duration: 6m}`), pick(r, "0", "1"))
	pool := fleet.GeneralPool("xlarge, 2xlarge", pick(r, events.WhenEmpty, events.WhenEmptyOrUnderutilized))
	f, err := fleet.New(r.Context(), start.Add(-72*time.Hour), fleet.Class("")+pool+manifest)
	if err != nil {
		r.Fatal(err)
	}
	f.AddDaemonSet("agent", 200, 256)
	var apps []fleet.App
	for _, a := range fleet.Apps(r.random, 200) {
		if a.Replicas <= 8 && len(apps) < 10 {
			apps = append(apps, a)
		}
	}
	if err := f.Grow(r.random, "general", append(apps, fleet.App{Name: "pair", Replicas: 2, MilliCPU: 500, Mebibytes: 512})); err != nil {
		r.Fatal(err)
	}
	return f
}

// mishaps schedules what others do to the cluster during the storm.
func (r *run) mishaps() {
	for range r.random.IntN(6) {
		r.world.After(time.Duration(r.random.Int64N(int64(stormLength/2))), pick(r, r.loseMachine, r.protectPod, r.scaleUp, r.runShort, r.pausePool, r.changeImage, r.breakWatch, r.editPolicy))
	}
}

func (r *run) loseMachine() {
	claim := pick(r, r.world.Truth.Claims.All()...)
	r.checker.Excuse()
	r.world.Terminate(claim.Name, sim.ByKarpenter)
}

func (r *run) protectPod() {
	p := *pick(r, slices.DeleteFunc(slices.Clone(r.world.Truth.Pods.All()), func(p *events.Pod) bool { return !p.IsWorkload() })...)
	if n := r.world.Truth.Nodes.Get(p.Node); n != nil && !n.Deleting {
		p.Protection.DoNotDisrupt = "30m"
		p.Started = r.world.Now()
		r.world.Put(&p)
	}
}

func (r *run) scaleUp() {
	v := r.world.Truth
	rs := *pick(r, v.ReplicaSets.All()...)
	deployment := *v.Workload(rs.Owner)
	rs.Replicas, deployment.Replicas = rs.Replicas+1, deployment.Replicas+1
	r.world.Put(&deployment)
	r.world.Put(&rs)
	r.checker.Excuse()
	r.world.Create(fmt.Sprint(rs.Key, "-extra", rs.Replicas), rs.Ref(), rs.Template, nil, events.Protection{})
}

func (r *run) runShort() {
	r.world.NoCapacity = []string{pick(r, "c6a.*", "m*", "*")}
	r.world.After(3*time.Minute, func() {
		r.world.NoCapacity = nil
		r.world.Provision()
	})
}

func (r *run) pausePool() {
	set := func(pause, abort *events.Request) {
		pool := *r.world.Truth.Pools.Get("general")
		pool.Pause, pool.Abort = pause, abort
		r.world.Put(&pool)
	}
	set(&events.Request{}, pick(r, nil, &events.Request{}))
	r.world.After(time.Duration(r.random.IntN(180))*time.Second, func() { set(nil, nil) })
}

func (r *run) changeImage() {
	r.world.SetImage("default", pick(r, fleet.OldImage, events.Image{ID: "ami-0a1d000000000003"}))
}

func (r *run) breakWatch() {
	r.world.Put(&events.Source{Name: events.SourceCluster, Problem: "a watch fails", Since: r.world.Now().Add(maxLag)})
	r.world.After(2*time.Minute, func() { r.world.Put(&events.Source{Name: events.SourceCluster, Since: r.world.Now()}) })
}

// editPolicy loosens the budget. One that is tightened binds only from when the log shows it.
func (r *run) editPolicy() {
	p := *r.world.Truth.Policies.Get("general")
	p.Spec.Budgets, p.Spec.Headroom = []policy.Budget{{Nodes: intstr.FromString("100%")}}, "5%"
	r.world.Put(&p)
}
