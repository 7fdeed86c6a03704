package sim

import (
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

const (
	// batchWindow is how long Karpenter gathers unschedulable pods.
	batchWindow = 5 * time.Second
	// maxBought bounds the machines launched for one pod that still does not fit.
	maxBought = 3
)

// Provision is a plain stand-in for Karpenter's provisioner. It buys, for the
// pods that fit nowhere, the cheapest machine that holds as many as one can.
func (c *Cluster) Provision() {
	cluster := c.Truth.Fit()
	var machines []*events.Machine
	func() {
		defer cluster.Fork()()
		coming := c.booting(cluster)
		// Karpenter does not count pods that are terminating, and sees the room that they leave.
		for _, n := range c.Truth.Nodes.All() {
			coming = append(coming, cluster.Node(n.Name))
			for _, p := range c.Truth.PodsOn(n.Name) {
				if p.Terminating() {
					cluster.Lift(state.AsIs(p), cluster.Node(n.Name))
				}
			}
		}
		pending := slices.DeleteFunc(c.Truth.Unbound(), func(p *events.Pod) bool {
			return !p.Unschedulable || !p.IsWorkload() || seatOn(cluster, p, coming) || c.bought[p.UID] >= maxBought
		})
		for len(pending) > 0 {
			m, n := c.machineFor(cluster, pending)
			if m != nil {
				machines = append(machines, m)
			}
			first := pending[0]
			pending = slices.DeleteFunc(pending, func(p *events.Pod) bool {
				seated := n != nil && seatOn(cluster, p, []*fit.Node{n})
				if seated || p == first && m != nil {
					c.bought[p.UID]++
				}
				return seated || p == first
			})
		}
	}()
	for _, m := range machines {
		c.launch(m.Pool+"-"+c.unique(), m, ByKarpenter)
	}
	if len(machines) > 0 {
		c.After(c.NodeStart+batchWindow, c.Provision)
	}
}

// reconsider provisions again for pods that may have been counting on a machine that has come or gone.
func (c *Cluster) reconsider() {
	if slices.ContainsFunc(c.Truth.Unbound(), func(p *events.Pod) bool { return p.Unschedulable }) {
		c.After(batchWindow, c.Provision)
	}
}

func seatOn(cluster *fit.Cluster, p *events.Pod, nodes []*fit.Node) bool {
	q := cluster.Ask(state.AsIs(p))
	i := slices.IndexFunc(nodes, func(n *fit.Node) bool { return q.Misfit(n) == fit.Fits })
	if i >= 0 {
		cluster.Place(state.AsIs(p), nodes[i])
	}
	return i >= 0
}

// booting adds the machines that have launched and are not initialized.
func (c *Cluster) booting(cluster *fit.Cluster) (nodes []*fit.Node) {
	for _, claim := range c.Truth.Claims.All() {
		if claim.Launched && claim.Initialized.IsZero() && claim.Deleted.IsZero() {
			if o := c.Truth.OptionFor(&events.Machine{Pool: claim.Pool, Zone: claim.Zone, CapacityType: claim.CapacityType}, claim.InstanceType); o != nil {
				nodes = append(nodes, c.imagine(cluster, o))
			}
		}
	}
	return nodes
}

func (c *Cluster) imagine(cluster *fit.Cluster, o *state.Option) *fit.Node {
	n := cluster.Add(o.Spec("imagined:" + c.unique()))
	for _, d := range state.DaemonsOn(n, c.Truth.Daemons()) {
		cluster.Place(d.Pod, n)
	}
	return n
}

// machineFor chooses a machine for the first pod and those after it that are as easily placed.
func (c *Cluster) machineFor(cluster *fit.Cluster, pending []*events.Pod) (*events.Machine, *fit.Node) {
	v := c.Truth
	q, daemons := cluster.Ask(state.AsIs(pending[0])), v.Daemons()
	var best *state.Option
	most := 0
	for _, pool := range slices.SortedStableFunc(slices.Values(v.Pools.All()), func(a, b *events.NodePool) int { return b.Weight - a.Weight }) {
		if best != nil || pool.NotReady != "" {
			continue
		}
		for _, zone := range v.Zones(pool) {
			for _, o := range v.Options(pool, zone, pending[0].Shape.NodeSelector) {
				if o.Offering.CapacityType == events.Reserved || c.short(o.Type.Name) || q.Admits(o.Node) != fit.Fits || q.Topology(o.Node) != fit.Fits || !c.withinLimits(o) {
					continue
				}
				if pods := holds(o, daemons, pending, len(q.Crowds()) > 0); pods > most || pods == most && best != nil && o.Offering.Price < best.Offering.Price {
					best, most = o, pods
				}
			}
		}
	}
	if best == nil {
		return nil, nil
	}
	m := &events.Machine{Pool: best.Pool.Name, Zone: best.Offering.Zone, CapacityType: best.Offering.CapacityType, Types: []string{best.Type.Name}, Labels: best.Custom}
	return m, c.imagine(cluster, best)
}

// holds counts the pods from the start of a list that a machine has room for.
func holds(o *state.Option, daemons []state.Daemon, pods []*events.Pod, alone bool) int {
	free := o.Type.Allocatable
	for _, d := range state.DaemonsOn(o.Node, daemons) {
		free = free.Plus(d.Pod.Shape.Requests, -1)
	}
	for i, p := range pods {
		if !free.Holds(&p.Shape.Requests) || alone && i > 0 {
			return i
		}
		free = free.Plus(p.Shape.Requests, -1)
	}
	return len(pods)
}

func (c *Cluster) withinLimits(o *state.Option) bool {
	if len(o.Pool.Limits) == 0 {
		return true
	}
	left := state.Limits{o.Pool.Name: o.Pool.Limits}.Clone()
	for _, claim := range c.Truth.Claims.All() {
		if claim.Deleted.IsZero() {
			left.Take(claim.Pool, claim.Capacity)
		}
	}
	return left.Allows(o.Pool.Name, o.Type.Capacity)
}
