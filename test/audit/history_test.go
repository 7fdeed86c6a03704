package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state/history"
)

// inOrder demands entries of these types, in this order, with any others between.
func inOrder(t *testing.T, entries []history.Entry, want ...history.Type) {
	t.Helper()
	var got []history.Type
	missing := want
	for _, e := range entries {
		if got = append(got, e.Type); len(missing) > 0 && e.Type == missing[0] {
			missing = missing[1:]
		}
	}
	if len(missing) > 0 {
		t.Errorf("got %v, want %v among them", got, want)
	}
}

func TestHistoryGivesTheChainForEachSubject(t *testing.T) {
	r := goodRollout(t)
	log := "--log=" + save(t, r.packs)
	eviction, _ := find[*events.PodEvicted](t, r.packs)
	drain, _ := find[*events.DrainAdmitted](t, r.packs)
	launch, _ := find[*events.LaunchOrdered](t, r.packs)

	ofPod := ask(t, "pod", eviction.Pod, log)
	inOrder(t, ofPod, history.ImageChanged, history.NodeDrifted, history.RolloutStarted, history.PlanMade, history.DrainAdmitted,
		history.PodEvicted, history.NodeDeleted, history.PlanEnded)
	landing := ofPod[slices.IndexFunc(ofPod, func(e history.Entry) bool { return e.Type == history.PodLanded })]
	inOrder(t, ask(t, "pod/"+landing.Successor, log), history.ImageChanged, history.DrainAdmitted, history.PodLanded, history.PodReady)
	inOrder(t, ask(t, "workload", landing.Workload, log), history.ImageChanged, history.DrainAdmitted, history.PodEvicted)
	inOrder(t, ask(t, "node", drain.Node, log), history.ImageChanged, history.DrainAdmitted, history.NodeCordoned, history.PodEvicted, history.NodeDeleted, history.NodeGone)
	inOrder(t, ask(t, "command", launch.Claim, log), history.ImageChanged, history.LaunchOrdered, history.NodeJoined, history.LaunchUsed)
	inOrder(t, ask(t, "pool", "general", log), history.ImageChanged, history.RolloutPromoted, history.RolloutFinished)
	contains(t, replank(t, "history", "command", drain.Command, log), "simulation", drain.Limits, fleet.NewImage.ID, "it was to ")
	contains(t, replank(t, "history", log), "RolloutStarted", "general/")
	contains(t, replank(t, "history", "pod", "default/nobody", log), "nothing happening")
	fails(t, "the latest are general/", "history", "rollout", "other", log)
	fails(t, "say node, pod", "history", "nodes", log)
	fails(t, "no log is chosen", "history")
}

// The simulated cluster's timeline shares no code with the narrator.
func TestHistoryAgreesWithWhatTheClusterSaw(t *testing.T) {
	r := goodRollout(t)
	var got, want []string
	for _, e := range ask(t, "rollout", "general", "--log", save(t, r.packs)) {
		switch e.Type {
		case history.PodEvicted:
			got = append(got, fmt.Sprint("evicted ", e.Pod, e.Node, e.Time.Unix()))
		case history.PodLanded:
			got = append(got, fmt.Sprint("bound ", e.Successor, e.Landed))
		case history.NodeDeleted:
			got = append(got, "deleted "+e.Node)
		case history.NodeTaken, history.PodStopped:
			t.Errorf("nobody else did anything, but: %+v", e)
		}
	}
	for _, e := range r.World.Timeline {
		switch e.Type {
		case sim.PodEvicted:
			want = append(want, fmt.Sprint("evicted ", e.Pod, e.Node, e.Time.Unix()))
		case sim.PodBound:
			want = append(want, fmt.Sprint("bound ", e.Pod, e.Node))
		case sim.NodeDeleted:
			want = append(want, "deleted "+e.Node)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(want) < 80 {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func TestWhoKilledMyPod(t *testing.T) {
	disrupt := func(reason string) func(*sim.Cluster, *events.Pod) {
		return func(c *sim.Cluster, p *events.Pod) {
			marked := *p
			marked.Disruption = reason
			c.Put(&marked)
			c.Stop(&marked, "someone")
		}
	}
	claimOf := func(c *sim.Cluster, p *events.Pod) *events.NodeClaim {
		return c.Truth.ClaimOf(c.Truth.Nodes.Get(p.Node))
	}
	for name, c := range map[string]struct {
		kill func(*sim.Cluster, *events.Pod)
		by   history.Actor
		says string
	}{
		"kubectl delete": {disrupt(""), history.Other, "it was deleted, and not by Replank"},
		"kubectl drain":  {disrupt("EvictionByEvictionAPI"), history.Other, "someone other than Replank evicted it"},
		"preemption":     {disrupt("PreemptionByScheduler"), history.Kubernetes, "preempted"},
		"node deleted":   {func(c *sim.Cluster, p *events.Pod) { c.Terminate(claimOf(c, p).Name, "someone") }, history.Other, "its node was being deleted"},
		"machine lost":   {func(c *sim.Cluster, p *events.Pod) { c.Destroy(claimOf(c, p).Name) }, history.Kubernetes, "its node was gone"},
		"expiry": {func(c *sim.Cluster, p *events.Pod) {
			claim := *claimOf(c, p)
			claim.Expires = c.Now()
			c.Put(&claim)
			c.Terminate(claim.Name, sim.ByKarpenter)
		}, history.Karpenter, "it expired at"},
		"scale-down": {func(c *sim.Cluster, p *events.Pod) {
			owner := *c.Truth.Workload(p.Owner)
			owner.Replicas--
			c.Put(&owner)
			c.Remove(p, sim.ByController)
		}, history.Kubernetes, "and wanted"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, setup{seed: 1, pods: 10})
			r.pass(time.Minute)
			victim := r.World.Truth.Pods.All()[0]
			c.kill(r.World, victim)
			r.pass(10 * time.Minute)
			entries := ask(t, "pod", victim.Key, "--log", save(t, r.packs))
			if strings.Contains(c.says, "its node") || c.by == history.Karpenter {
				inOrder(t, entries, history.NodeTaken, history.PodStopped)
			}
			stops := slices.DeleteFunc(entries, func(e history.Entry) bool { return e.Type != history.PodStopped })
			if len(stops) != 1 || stops[0].By != c.by || !strings.Contains(stops[0].Message, c.says) {
				t.Errorf("got %+v, want one by %s that says %q", stops, c.by, c.says)
			}
		})
	}
}

func TestClusterTextStaysTextInTheTerminal(t *testing.T) {
	r := newRun(t, setup{seed: 1, pods: 10})
	r.pass(time.Minute)
	node := *r.World.Truth.Nodes.All()[0]
	node.Replace = &events.Request{By: "ada", Note: "\x1b[2J\n100%s"}
	r.World.Put(&node)
	r.pass(time.Minute)
	contains(t, replank(t, "history", "node", node.Name, "--log", save(t, r.packs)), `requested by ada: \x1b[2J\n100%s`)
}
