package sim

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// refusalLatency is how long EC2 takes to say that it has no capacity.
const refusalLatency = 3 * time.Second

// adoptClaim goes on with a claim that the world starts with.
func (c *Cluster) adoptClaim(claim *events.NodeClaim) {
	n := c.Truth.NodeOf(claim)
	switch {
	case !claim.Deleted.IsZero():
		c.After(0, func() { c.beginTermination(claim) })
		return
	case n == nil && claim.Launched && claim.Initialized.IsZero():
		if o := c.Truth.OptionFor(&events.Machine{Pool: claim.Pool, Zone: claim.Zone, CapacityType: claim.CapacityType}, claim.InstanceType); o != nil {
			c.boot(claim, o)
		}
	case n != nil && claim.Initialized.IsZero() && c.now.Sub(claim.Created) < startingFor:
		c.After(claim.Created.Add(c.NodeStart).Sub(c.now), func() { c.initialize(claim.Name) })
	}
	c.expire(claim)
}

func (c *Cluster) expire(claim *events.NodeClaim) {
	if !claim.Expires.IsZero() {
		c.set(timer{at: claim.Expires, distant: true, fire: func() { c.Terminate(claim.Name, ByKarpenter) }})
	}
}

// launch creates a claim and gives it the cheapest of its types that EC2 has.
func (c *Cluster) launch(name string, m *events.Machine, by string) {
	pool := c.Truth.Pools.Get(m.Pool)
	claim := &events.NodeClaim{Name: name, UID: "claim-" + c.unique(), Created: c.now, Pool: m.Pool, GracePeriod: pool.GracePeriod}
	if by == "" {
		claim.Command = name
	}
	option := c.buy(m)
	if option == nil {
		c.Put(claim)
		c.After(refusalLatency, func() { c.Delete(claim.Ref()) })
		return
	}
	claim.InstanceType, claim.Zone, claim.CapacityType = option.Type.Name, m.Zone, m.CapacityType
	claim.Launched, claim.ProviderID, claim.Image, claim.Capacity = true, "sim:///"+name, option.Type.Image, option.Type.Capacity
	if pool.ExpireAfter != nil {
		claim.Expires = c.now.Add(*pool.ExpireAfter)
	}
	c.Put(claim)
	c.expire(claim)
	c.Note(Entry{Type: NodeLaunched, Node: name, NodePool: m.Pool, InstanceType: option.Type.Name, Zone: m.Zone, CapacityType: m.CapacityType, Image: claim.Image, By: by})
	c.boot(claim, option)
}

func (c *Cluster) boot(claim *events.NodeClaim, option *state.Option) {
	left := claim.Created.Add(c.NodeStart).Sub(c.now)
	c.After(left-min(c.NodeStart/4, 5*time.Second), func() { c.register(claim.Name, option) })
	c.After(left, func() { c.initialize(claim.Name) })
}

func (c *Cluster) buy(m *events.Machine) *state.Option {
	var best *state.Option
	for _, name := range m.Types {
		if o := c.Truth.OptionFor(m, name); o != nil && !c.short(name) && c.reserve(o, 0) && (best == nil || o.Offering.Price < best.Offering.Price) {
			best = o
		}
	}
	if best != nil {
		c.reserve(best, 1)
	}
	return best
}

func (c *Cluster) short(instanceType string) bool {
	return slices.ContainsFunc(c.NoCapacity, func(pattern string) bool {
		matches, _ := path.Match(pattern, instanceType)
		return matches
	})
}

// reserve takes some machines from an option's reservation, and reports whether it had any left.
// A reservation whose count is unknown is taken to be full.
func (c *Cluster) reserve(o *state.Option, n int) bool {
	if o.Offering.CapacityType != events.Reserved {
		return true
	}
	if o.Offering.Remaining == nil || *o.Offering.Remaining < 1 {
		return false
	}
	if n != 0 {
		edit(c, o.Type, func(t *events.InstanceType) {
			t.Offerings = slices.Clone(t.Offerings)
			for i, other := range t.Offerings {
				if other.Remaining == o.Offering.Remaining {
					t.Offerings[i].Remaining = new(*other.Remaining - n)
				}
			}
		})
	}
	return true
}

func (c *Cluster) register(name string, option *state.Option) {
	claim := c.Truth.Claims.Get(name)
	if claim == nil || !claim.Deleted.IsZero() {
		return
	}
	spec := option.Spec(name)
	delete(spec.Labels, events.LabelInitialized)
	var marks events.Marks
	if claim.Command != "" {
		marks = events.Marks{Command: claim.Command, Steering: corev1.TaintEffectPreferNoSchedule} // Karpenter copies them from the claim
	}
	c.Put(&events.Node{
		Marks: marks, Name: name, UID: "node-" + c.unique(), Created: c.now, ReadyChanged: c.now, Labels: spec.Labels, Taints: spec.Taints,
		ProviderID: claim.ProviderID, Capacity: option.Type.Capacity, Allocatable: option.Type.Allocatable,
	})
	edit(c, claim, func(claim *events.NodeClaim) { claim.Node = name })
}

func (c *Cluster) initialize(name string) {
	claim := c.Truth.Claims.Get(name)
	n := c.Truth.NodeOf(claim)
	if n == nil || !claim.Deleted.IsZero() || c.BadImages[claim.Image] == NeverReady {
		return
	}
	edit(c, n, func(n *events.Node) {
		n.Ready, n.ReadyChanged, n.Labels = true, c.now, maps.Clone(n.Labels)
		n.Labels[events.LabelInitialized] = "true"
		n.Taints = slices.DeleteFunc(slices.Clone(n.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	})
	edit(c, claim, func(claim *events.NodeClaim) { claim.Initialized, claim.Problem = c.now, "" })
	c.Note(Entry{Type: NodeReady, Node: n.Name})
	c.startDaemons(n)
	c.reconsider()
	c.reschedule()
}

// startDaemons gives a new node its DaemonSet pods, and the storage drivers that its pool's nodes have.
func (c *Cluster) startDaemons(n *events.Node) {
	v := c.Truth
	for _, d := range state.DaemonsOn(v.Fit().Node(n.Name), v.Daemons()) {
		if !slices.ContainsFunc(v.PodsOn(n.Name), func(p *events.Pod) bool { return p.Owner == d.Owner }) {
			p := &events.Pod{
				Key: d.Owner.Key + "-" + c.unique(), UID: "pod-" + c.unique(), Created: c.now, Started: c.now,
				Node: n.Name, Owner: d.Owner, Shape: d.Pod.Shape, Protection: v.Workload(d.Owner).Protection,
			}
			c.Put(p)
			c.start(p)
		}
	}
	drivers := map[string]int{}
	for _, csi := range v.CSINodes.All() {
		for driver, limit := range csi.Drivers {
			drivers[driver] = min(limit, cmp.Or(drivers[driver], limit))
		}
	}
	if len(drivers) > 0 {
		c.Put(&events.CSINode{Name: n.Name, Drivers: drivers})
	}
}

// Terminate deletes a claim. Karpenter drains whatever is on its node, and then ends the machine.
func (c *Cluster) Terminate(name, by string) {
	claim := c.Truth.Claims.Get(name)
	if claim == nil || !claim.Deleted.IsZero() {
		return
	}
	if claim.Launched {
		c.Note(Entry{Type: NodeDeleted, Node: cmp.Or(claim.Node, name), By: by})
	}
	c.beginTermination(edit(c, claim, func(claim *events.NodeClaim) { claim.Deleted = c.now }))
}

func (c *Cluster) beginTermination(claim *events.NodeClaim) {
	if n := c.Truth.NodeOf(claim); n != nil && !slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == events.TaintDisrupted }) {
		edit(c, n, func(n *events.Node) {
			n.Deleting, n.Taints = true, append(slices.Clip(n.Taints), corev1.Taint{Key: events.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule})
		})
	}
	if claim.GracePeriod != nil {
		c.set(timer{at: claim.Deleted.Add(*claim.GracePeriod), distant: true, fire: c.drainTerminating})
	}
	for _, p := range c.Truth.PodsOn(claim.Node) {
		if o := state.Protected(p, policy.Expiring, c.now); o != nil && o.Code == state.DoNotDisrupt && !o.Until.IsZero() {
			c.After(o.Until.Sub(c.now), c.drainTerminating)
		}
	}
	c.terminating = append(c.terminating, claim.Name)
	c.drainTerminating()
}

// drainTerminating evicts what it may from deleted nodes. Past a claim's grace period nothing is protected.
func (c *Cluster) drainTerminating() {
	c.terminating = slices.DeleteFunc(c.terminating, func(name string) bool {
		claim := c.Truth.Claims.Get(name)
		if claim == nil {
			return true
		}
		n := c.Truth.NodeOf(claim)
		forced := claim.GracePeriod != nil && !c.now.Before(claim.Deleted.Add(*claim.GracePeriod))
		if n != nil {
			for _, p := range c.Truth.Residents(n.Name) {
				bare := *p
				bare.Protection = events.Protection{DoNotDisrupt: p.Protection.DoNotDisrupt} // Karpenter knows no other
				if forced || state.Protected(&bare, policy.Expiring, c.now) == nil && c.guard(p) == nil {
					c.Stop(p, ByKarpenter)
				}
			}
			if c.Truth.Occupied(n.Name) && (n.Ready || len(c.Truth.Residents(n.Name)) > 0) {
				return false
			}
		}
		c.After(c.NodeStop, func() { c.Destroy(name) })
		return true
	})
}

// Destroy ends a machine at once, with all that is on it.
func (c *Cluster) Destroy(name string) {
	claim := c.Truth.Claims.Get(name)
	if claim == nil {
		return
	}
	n := c.Truth.NodeOf(claim)
	c.Delete(claim.Ref())
	c.reconsider()
	if n == nil {
		return
	}
	c.Delete(n.Ref())
	for _, p := range slices.Clone(c.Truth.PodsOn(n.Name)) {
		if p.IsWorkload() {
			c.Stop(p, ByKarpenter)
		}
		c.end(p)
	}
	if csi := c.Truth.CSINodes.Get(n.Name); csi != nil {
		c.Delete(csi.Ref())
	}
}

// SetImage gives a node class another image, and marks claims as Karpenter would.
func (c *Cluster) SetImage(class string, image events.Image) {
	v := c.Truth
	for _, t := range v.Types.All() {
		if t.Class == class {
			edit(c, t, func(t *events.InstanceType) { t.Image = image.ID })
		}
	}
	c.tell(&events.ImageChanged{Class: class, From: v.Classes.Get(class).Images, To: []events.Image{image}})
	edit(c, v.Classes.Get(class), func(class *events.NodeClass) { class.Images = []events.Image{image} })
	for _, claim := range v.Claims.All() {
		switch pool := v.Pools.Get(claim.Pool); {
		case pool == nil || pool.Class != class || !claim.Launched:
		case claim.Image != image.ID && claim.Drift == "":
			edit(c, claim, func(claim *events.NodeClaim) { claim.Drift, claim.Drifted = "AMIDrift", c.now })
		case claim.Image == image.ID && claim.Drift == "AMIDrift":
			edit(c, claim, func(claim *events.NodeClaim) { claim.Drift, claim.Drifted = "", time.Time{} })
		}
	}
}
