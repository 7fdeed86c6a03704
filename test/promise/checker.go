// Package promise checks Replank's promises on a simulated cluster. It stands
// between the actuator and the world, and judges each write by a plain scan of
// the truth, with none of the decider's or the actuator's logic.
package promise

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Checker is an actuate.Cluster that notes breaches and passes every call on.
type Checker struct {
	*sim.Cluster
	// log tells only why a node is drained.
	log state.Log
	// Breaches lists what has gone wrong.
	Breaches []string

	selectors map[*events.PDB]labels.Selector
	evicted   map[string]bool
	resumed   []time.Time
	excused   []time.Time
	// bill is what the fleet cost at first.
	bill   events.Price
	drains []*drain
	seen   int // entries of the timeline
}

// drain is what the checker has seen of one.
type drain struct {
	node, pool string
	reason     events.Reason
	rollback   bool
	// start is the first eviction, or else the taint.
	start   time.Time
	evicted bool
	// waiting has the pods whose successors are not Ready yet, and then those successors.
	waiting map[string]bool
}

// New returns a checker of a world.
func New(world *sim.Cluster, log state.Log) *Checker {
	c := &Checker{Cluster: world, log: log, evicted: map[string]bool{}, selectors: map[*events.PDB]labels.Selector{}}
	c.bill = c.cost()
	return c
}

func (c *Checker) breach(format string, args ...any) {
	c.Breaches = append(c.Breaches, c.Now().Format(time.TimeOnly)+" "+fmt.Sprintf(format, args...))
}

func (c *Checker) workloadPods(node string) (pods []*events.Pod) {
	for _, p := range c.Truth.PodsOn(node) {
		if p.Owner.Kind != events.KindDaemonSet && p.Owner.Kind != events.KindNode {
			pods = append(pods, p)
		}
	}
	return pods
}

func (c *Checker) Evict(ctx context.Context, which actuate.Exact) error {
	return c.remove(which, func() error { return c.Cluster.Evict(ctx, which) })
}

func (c *Checker) DeletePod(ctx context.Context, which actuate.Exact) error {
	return c.remove(which, func() error { return c.Cluster.DeletePod(ctx, which) })
}

func (c *Checker) remove(which actuate.Exact, call func() error) error {
	p := c.Truth.Pod(which.Key, which.UID)
	if p == nil {
		return call()
	}
	n, protection := c.Truth.Nodes.Get(p.Node), c.protection(p)
	if err := call(); err != nil {
		return err
	}
	if protection != "" && !c.pastDeadline(n) {
		c.breach("pod %s was removed despite %s", p.Key, protection)
	}
	c.evicted[p.Key] = true
	c.checkFresh("pod " + p.Key + " was evicted")
	if c.lastReplica(p) && !c.isExcused(c.Now(), time.Minute) {
		c.breach("pod %s was the last Ready replica of a workload that could have stayed up", p.Key)
	}
	d := c.drainOf(p.Node)
	if d == nil || !n.Marks.Draining {
		c.breach("pod %s was evicted from %s, which is not being drained", p.Key, p.Node)
		return nil
	}
	if !d.evicted {
		d.start, d.evicted = c.Now(), true
	}
	if p.Ready && !p.Surged && !p.Owner.IsZero() {
		d.waiting[p.Key] = true
	}
	return nil
}

// lastReplica reports whether the removal of a pod has left its Deployment with none Ready, although it allows a second copy.
func (c *Checker) lastReplica(was *events.Pod) bool {
	rs := c.Truth.Workload(was.Owner)
	if !was.Ready || rs == nil || rs.Replicas == 0 || len(was.Claims) > 0 || c.Truth.Workload(rs.Owner) == nil || !c.Truth.Workload(rs.Owner).Surges {
		return false
	}
	return !slices.ContainsFunc(c.Truth.Pods.All(), func(p *events.Pod) bool { return p.Owner == was.Owner && p.Ready && p.Deleted.IsZero() })
}

// Excuse says that something other than Replank has just taken room or
// replicas. No read can rule that out for a write that is already on its way.
func (c *Checker) Excuse() { c.excused = append(c.excused, c.Now()) }

// Paused says that a worker has just gone on after a pause.
func (c *Checker) Paused() { c.resumed = append(c.resumed, c.Now()) }

func (c *Checker) isExcused(at time.Time, within time.Duration) bool {
	return slices.ContainsFunc(c.excused, func(mishap time.Time) bool { return at.Sub(mishap).Abs() < within })
}

// checkPlaces finds the successors of evicted pods that had no place to go.
func (c *Checker) checkPlaces() {
	for _, e := range c.Timeline {
		// A paused worker may write a steering taint late. The pod has its place, once the taint is lifted again.
		late := e.Reason == sim.Steered && slices.ContainsFunc(c.resumed, func(at time.Time) bool { return e.Time.Sub(at).Abs() < lateWrite })
		if e.Type == sim.PodUnschedulable && c.evicted[e.Replaces] && !late && !c.isExcused(e.Time, 5*time.Minute) {
			c.Breaches = append(c.Breaches, fmt.Sprintf("%s pod %s was evicted with no place to go", e.Time.Format(time.TimeOnly), e.Replaces))
		}
	}
}

func (c *Checker) protection(p *events.Pod) string {
	span, _ := time.ParseDuration(p.Protection.DoNotDisrupt)
	if p.Protection.DoNotDisrupt == "true" || span > 0 && c.Now().Before(p.Started.Add(span)) {
		return "do-not-disrupt"
	}
	for _, pdb := range c.Truth.PDBs.All() {
		if p.Ready && c.covers(pdb, p) && c.disruptionsAllowed(pdb) < 1 {
			return "PodDisruptionBudget " + pdb.Key
		}
	}
	return ""
}

func (c *Checker) covers(pdb *events.PDB, p *events.Pod) bool {
	if c.selectors[pdb] == nil {
		c.selectors[pdb], _ = metav1.LabelSelectorAsSelector(pdb.Selector)
	}
	return c.selectors[pdb].Matches(labels.Set(p.Shape.Labels)) && strings.HasPrefix(pdb.Key, p.Shape.Namespace+"/")
}

func (c *Checker) disruptionsAllowed(pdb *events.PDB) int {
	healthy, expected, owners := 0, 0, map[events.Ref]bool{}
	for _, p := range c.Truth.Pods.All() {
		if !c.covers(pdb, p) {
			continue
		}
		if p.Ready && p.Deleted.IsZero() {
			healthy++
		}
		if owner := c.Truth.Workload(p.Owner); owner != nil && !owners[p.Owner] {
			owners[p.Owner], expected = true, expected+owner.Replicas
		}
	}
	if pdb.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(pdb.MaxUnavailable, expected, true)
		return healthy - (expected - unavailable)
	}
	available, _ := intstr.GetScaledValueFromIntOrPercent(pdb.MinAvailable, expected, true)
	return healthy - available
}

func (c *Checker) pastDeadline(n *events.Node) bool {
	p, claim := c.policyOf(n.Pool()), c.Truth.ClaimOf(n)
	return p.Spec.Deadline != nil && claim.Drift != "" && !c.Now().Before(claim.Drifted.Add(length(p.Spec.Deadline.After)))
}

func (c *Checker) DeleteClaim(ctx context.Context, which actuate.Exact) error {
	n := c.Truth.NodeOf(c.Truth.Claims.Get(which.Key))
	var pods []*events.Pod
	if n != nil {
		pods = c.workloadPods(n.Name)
	}
	err := c.Cluster.DeleteClaim(ctx, which)
	if err == nil && len(pods) > 0 {
		c.breach("node %s was deleted under pod %s", n.Name, pods[0].Key)
	}
	if err == nil && n != nil && n.DoNotDisrupt {
		c.breach("node %s was deleted despite do-not-disrupt", n.Name)
	}
	return err
}

func (c *Checker) drainOf(node string) *drain {
	for _, d := range slices.Backward(c.drains) {
		if d.node == node {
			return d
		}
	}
	return nil
}

// follow tracks the successors of evicted pods.
func (c *Checker) follow() {
	for _, e := range c.Timeline[c.seen:] {
		for _, d := range c.drains {
			if e.Type == sim.PodBound && d.waiting[e.Replaces] {
				delete(d.waiting, e.Replaces)
				d.waiting[e.Pod] = true
			} else if e.Type == sim.PodReady {
				delete(d.waiting, e.Pod)
			}
		}
	}
	c.seen = len(c.Timeline)
}

// lateWrite is how long after the log goes stale a write that was on its way may still land.
const lateWrite = 30 * time.Second

func (c *Checker) checkFresh(what string) {
	c.log.Read(func(v *state.View) {
		if source := v.Sources.Get(events.SourceCluster); source != nil && source.Problem != "" && c.Now().Sub(source.Since) > lateWrite {
			c.breach("%s although the input is stale", what)
		}
	})
}
