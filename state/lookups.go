package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
)

// PodsOn returns the pods bound to a node, by key.
func (v *View) PodsOn(node string) []*events.Pod { return v.podsOn[node] }

// Occupied reports whether a node has a workload pod, be it terminating.
func (v *View) Occupied(node string) bool {
	return slices.ContainsFunc(v.podsOn[node], (*events.Pod).IsWorkload)
}

// Residents returns the workload pods that a drain of the node would have to move, by key.
func (v *View) Residents(node string) []*events.Pod {
	pods := make([]*events.Pod, 0, len(v.podsOn[node]))
	for _, p := range v.podsOn[node] {
		if p.IsWorkload() && !p.Terminating() {
			pods = append(pods, p)
		}
	}
	return pods
}

// Unbound returns the pods that wait for a node, by key.
func (v *View) Unbound() []*events.Pod { return byKey(v.unbound) }

// Unready returns the bound workload pods that are not Ready, by key.
func (v *View) Unready() []*events.Pod { return byKey(v.unready) }

// Surged returns the pods that are released from their ReplicaSets, by key.
func (v *View) Surged() []*events.Pod { return byKey(v.surged) }

func byKey(pods map[string]*events.Pod) []*events.Pod {
	return slices.SortedFunc(maps.Values(pods), func(a, b *events.Pod) int { return cmp.Compare(a.Key, b.Key) })
}

// Pod returns the pod with this key if it also has this UID.
func (v *View) Pod(key, uid string) *events.Pod {
	if p := v.Pods.Get(key); p != nil && p.UID == uid {
		return p
	}
	return nil
}

// ClaimOf returns a node's claim, or nil.
func (v *View) ClaimOf(n *events.Node) *events.NodeClaim { return v.claimByID.first(n.ProviderID) }

// NodeOf returns a claim's node, or nil.
func (v *View) NodeOf(c *events.NodeClaim) *events.Node {
	if c == nil {
		return nil
	}
	return v.nodeByID.first(c.ProviderID)
}

// Deleting reports whether a node or its claim is being deleted.
func (v *View) Deleting(n *events.Node) bool {
	claim := v.ClaimOf(n)
	return n.Deleting || claim != nil && !claim.Deleted.IsZero()
}

// DeletingNodes returns the nodes for which Deleting holds, by name.
func (v *View) DeletingNodes() []*events.Node {
	nodes := slices.Clone(v.deleting[true])
	for _, claim := range v.deleted[true] {
		if n := v.NodeOf(claim); n != nil && !n.Deleting {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *events.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// Underway returns the moves whose pod has not ended, or whose eviction or successor has yet to be seen.
func (v *View) Underway() []*Move { return v.unfinished[true] }

// DrainOn returns the drain of a node, or nil.
func (v *View) DrainOn(node string) *Drain { return v.drainOn.first(node) }

// MovesOf returns the moves of a drain.
func (v *View) MovesOf(command string) []*Move { return v.movesOf[command] }

// MoveTo returns the move that a pod is the successor of, or nil.
func (v *View) MoveTo(p *events.Pod) *Move { return v.succeededBy.first(p.UID) }

// Moving reports whether a pod's move has begun.
func (v *View) Moving(p *events.Pod) bool {
	m := v.Moves.Get(p.UID)
	return m != nil && m.Refused.IsZero()
}

// OpenTargets returns, in a plan's order, its targets whose pods have not all come.
func (v *View) OpenTargets(plan string) []*Target {
	var open []*Target
	for _, t := range v.targetsOf[plan] {
		if !v.filled(t) {
			open = append(open, t)
		}
	}
	slices.SortFunc(open, func(a, b *Target) int { return cmp.Compare(a.Order, b.Order) })
	return open
}

// Place is a target's share for one group.
type Place struct {
	Target *Target
	Pods   int
}

// PlacesOf returns the room that a plan has reserved for a group, in the plan's order.
func (v *View) PlacesOf(plan, group string) []Place { return v.sharesOf[[2]string{plan, group}] }

// Unfilled reports whether a plan has any open target.
func (v *View) Unfilled(plan string) bool {
	return slices.ContainsFunc(v.targetsOf[plan], func(t *Target) bool { return !v.filled(t) })
}

// Unclaimed is the prefix of a target's name for a node that has no claim.
const Unclaimed = "node:"

// NodeOfTarget returns nil until a target's node has registered.
func (v *View) NodeOfTarget(claim string) *events.Node {
	if name, bare := strings.CutPrefix(claim, Unclaimed); bare {
		return v.Nodes.Get(name)
	}
	return v.NodeOf(v.Claims.Get(claim))
}

func (v *View) filled(t *Target) bool {
	n := v.NodeOfTarget(t.Claim)
	if n == nil {
		return false
	}
	holds := v.Groups(n.Name)
	if holds.fills != t {
		if slices.ContainsFunc(t.Shares, func(s events.Share) bool { return holds.Pods[s.Group] < s.Pods }) {
			return false
		}
		holds.fills = t
	}
	return true
}

// Census counts a node's residents by group. Callers must not change it.
type Census struct {
	Pods  map[string]int
	fills *Target // one that these pods are known to fill
}

// Groups counts a node's residents by group.
func (v *View) Groups(node string) *Census {
	c := v.memo.census[node]
	if c == nil {
		c = &Census{Pods: map[string]int{}}
		for _, p := range v.Residents(node) {
			c.Pods[v.Group(p)]++
		}
		remember(&v.memo.census, node, c)
	}
	return c
}

// TypeOf returns the instance type of a node, or nil if the catalog lacks it.
func (v *View) TypeOf(pool, name string) *events.InstanceType {
	if p := v.Pools.Get(pool); p != nil {
		return v.Types.Get(p.Class + "/" + name)
	}
	return nil
}

// PriceOf returns what a node costs, and false if that is unknown.
func (v *View) PriceOf(n *events.Node) (events.Price, bool) {
	return v.price(n.Pool(), n.Labels[corev1.LabelInstanceTypeStable], n.Zone(), n.Labels[events.LabelCapacityType])
}

func (v *View) price(pool, instanceType, zone, capacityType string) (events.Price, bool) {
	if capacityType == events.Reserved {
		return 0, true
	}
	if t := v.TypeOf(pool, instanceType); t != nil {
		for _, o := range t.Offerings {
			if o.Zone == zone && o.CapacityType == capacityType {
				return o.Price, true
			}
		}
	}
	return 0, false
}

// PriceOfLaunch returns the price of what launched, or else of what was asked for.
func (v *View) PriceOfLaunch(l *Launch) events.Price {
	if c := v.Claims.Get(l.Claim); c != nil {
		if price, known := v.price(c.Pool, c.InstanceType, c.Zone, c.CapacityType); known {
			return price
		}
	}
	return l.Machine.Price
}

// Revision identifies what a pool launches now, and the images that it uses.
func (v *View) Revision(pool *events.NodePool) (string, []events.Image) {
	return Revision(pool, v.Classes.Get(pool.Class))
}

// Revision identifies what a pool launches with a class, which may be nil.
func Revision(pool *events.NodePool, class *events.NodeClass) (string, []events.Image) {
	class = cmp.Or(class, &events.NodeClass{})
	parts := []string{pool.Hash, events.Digest(pool.Requirements), pool.Class, class.Hash}
	for _, image := range class.Images {
		parts = append(parts, image.ID)
	}
	return events.Digest(parts)[:10], class.Images
}
