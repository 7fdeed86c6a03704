package sim

import (
	"cmp"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/replank/replank/events"
)

const (
	// crashAfter is how long a pod stays Ready on an image that crashes pods.
	crashAfter = 30 * time.Second
	// startingFor is the age up to which a pod that is found unready is taken to be starting.
	startingFor = 5 * time.Minute
)

// adoptPod goes on with a pod that the world starts with.
func (c *Cluster) adoptPod(p *events.Pod) {
	switch {
	case p.Terminating():
		// One that is long past its grace period is stuck, and stays so.
		if p.Deleted.Add(time.Minute).After(c.now) {
			c.After(min(p.Deleted.Sub(c.now), c.PodStop), func() { c.end(p) })
		}
	case p.Node == "":
		c.reschedule()
	case !p.Ready && p.Restarts == 0 && c.now.Sub(p.Created) < startingFor:
		c.start(p)
	}
}

// Create adds a pod for the scheduler to place.
func (c *Cluster) Create(key string, owner events.Ref, shape *events.Shape, claims []string, protection events.Protection) *events.Pod {
	p := &events.Pod{Key: key, UID: "pod-" + c.unique(), Created: c.now, Owner: owner, Shape: shape, Claims: claims, Protection: protection}
	c.Put(p)
	c.reschedule()
	return p
}

// succeed is a controller's answer to the loss of a pod.
func (c *Cluster) succeed(p *events.Pod) *events.Pod {
	key, protection := p.Owner.Key+"-"+c.unique(), p.Protection
	if p.Owner.Kind == events.KindStatefulSet {
		key = p.Key
	}
	if owner := c.Truth.Workload(p.Owner); owner != nil {
		protection = cmp.Or(owner.Protection, protection)
	}
	next := c.Create(key, p.Owner, c.Truth.Successor(p).Shape, p.Claims, protection)
	c.replaces[next.UID] = p.Key
	return next
}

// Stop begins a pod's termination. Its controller, if it has one, makes another.
func (c *Cluster) Stop(p *events.Pod, by string) {
	if p.Terminating() {
		return
	}
	c.Remove(p, by)
	if !p.Owner.IsZero() && !p.Surged && p.Owner.Kind != events.KindStatefulSet {
		c.succeed(p)
	}
}

// Remove begins the termination of a pod that a ReplicaSet has too many of.
func (c *Cluster) Remove(p *events.Pod, by string) {
	if p.Node == "" {
		c.Delete(p.Ref())
		return
	}
	c.Note(Entry{Type: PodEvicted, Pod: p.Key, Node: p.Node, By: by})
	grace := time.Duration(p.Shape.GraceSeconds) * time.Second
	edit(c, p, func(p *events.Pod) { p.Deleted = c.now.Add(grace) })
	c.noteOutage(p)
	c.touch(p.Node)
	c.After(min(c.PodStop, grace), func() {
		// A kubelet that is gone confirms nothing.
		if n := c.Truth.Nodes.Get(p.Node); n == nil || n.Ready {
			c.end(p)
		}
	})
}

func (c *Cluster) noteOutage(was *events.Pod) {
	workload := c.Truth.WorkloadOf(was)
	if _, ready := c.Truth.Count(workload); was.Ready && ready == 0 && (c.Truth.Workload(workload) == nil || c.Truth.Wanted(workload) > 0) && workload.Kind != events.KindJob {
		c.Note(Entry{Type: Outage, Workload: cmp.Or(workload, was.Ref()).String()})
	}
}

func (c *Cluster) end(p *events.Pod) {
	if c.Truth.Pod(p.Key, p.UID) == nil {
		return
	}
	c.Delete(p.Ref())
	delete(c.released, p.UID)
	if p.Owner.Kind == events.KindStatefulSet {
		c.succeed(p)
	}
	c.reschedule()
	c.drainTerminating()
}

// live returns a pod as it is now, or nil if it is terminating or gone.
func (c *Cluster) live(p *events.Pod) *events.Pod {
	if p = c.Truth.Pod(p.Key, p.UID); p == nil || p.Terminating() {
		return nil
	}
	return p
}

// start is the kubelet's part.
func (c *Cluster) start(p *events.Pod) {
	c.After(c.PodStart, func() {
		p, n := c.live(p), c.Truth.Nodes.Get(p.Node)
		if p == nil || n == nil || !n.Ready {
			return
		}
		edit(c, p, func(p *events.Pod) { p.Ready, p.ReadyChanged = true, c.now })
		if !p.IsWorkload() {
			return
		}
		c.Note(Entry{Type: PodReady, Pod: p.Key})
		c.drainTerminating()
		if claim := c.Truth.ClaimOf(n); claim != nil && c.BadImages[claim.Image] == CrashesPods {
			c.After(crashAfter, func() { c.Crash(p) })
		}
	})
}

// Crash makes a pod crash-loop for good.
func (c *Cluster) Crash(p *events.Pod) {
	if p = c.live(p); p != nil {
		edit(c, p, func(p *events.Pod) { p.Ready, p.ReadyChanged, p.Restarts = false, c.now, p.Restarts+1 })
		c.Note(Entry{Type: PodNotReady, Pod: p.Key})
		c.noteOutage(p)
	}
}

// touch stamps a node's claim, as Karpenter does when a workload pod comes or goes.
func (c *Cluster) touch(node string) {
	const every = 10 * time.Second
	if n := c.Truth.Nodes.Get(node); n != nil {
		if claim := c.Truth.ClaimOf(n); claim != nil && c.now.Sub(claim.LastPodEvent) >= every {
			edit(c, claim, func(claim *events.NodeClaim) { claim.LastPodEvent = c.now })
		}
	}
}

func (c *Cluster) release(p *events.Pod) {
	shape := *p.Shape
	shape.Labels = maps.Clone(shape.Labels)
	delete(shape.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	edit(c, p, func(p *events.Pod) { p.Surged, p.Shape = true, shape.Seal() })
	c.released[p.UID] = p.Shape
	c.succeed(p)
}

// readopt gives the ReplicaSet one pod too many. It drops the newest.
func (c *Cluster) readopt(p *events.Pod) {
	shape := c.released[p.UID]
	delete(c.released, p.UID)
	edit(c, p, func(p *events.Pod) { p.Surged, p.Shape = false, cmp.Or(shape, p.Shape) })
	var newest *events.Pod
	for other := range c.Truth.PodsOf(p.Owner) {
		if !other.Surged && (newest == nil || cmp.Or(other.Created.Compare(newest.Created), cmp.Compare(other.Key, newest.Key)) > 0) {
			newest = other
		}
	}
	if live, _ := c.Truth.Count(p.Owner); live > c.Truth.Wanted(p.Owner) {
		c.Remove(newest, ByController)
	}
}
