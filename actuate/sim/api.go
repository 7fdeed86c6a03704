package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

var _ actuate.Cluster = (*Cluster)(nil)

func (c *Cluster) ReadNode(_ context.Context, name string) (*events.Node, string, error) {
	return c.Truth.Nodes.Get(name), c.version(events.Ref{Kind: events.KindNode, Key: name}), nil
}

func (c *Cluster) ReadPods(_ context.Context, node string) ([]*events.Pod, map[string]string, error) {
	pods, versions := slices.Clone(c.Truth.PodsOn(node)), map[string]string{}
	for _, p := range pods {
		versions[p.UID] = c.version(p.Ref())
	}
	return pods, versions, nil
}

func (c *Cluster) ReadClaim(_ context.Context, name string) (*events.NodeClaim, string, error) {
	return c.Truth.Claims.Get(name), c.version(events.Ref{Kind: events.KindNodeClaim, Key: name}), nil
}

func (c *Cluster) ReadPool(_ context.Context, name string) (*events.NodePool, *events.NodeClass, []*events.Policy, error) {
	pool, policies := c.Truth.Pools.Get(name), slices.Clone(c.Truth.Policies.All())
	if pool == nil {
		return nil, nil, policies, nil
	}
	return pool, c.Truth.Classes.Get(pool.Class), policies, nil
}

func (c *Cluster) CreateClaim(_ context.Context, launch *events.LaunchOrdered) error {
	switch pool := c.Truth.Pools.Get(launch.Machine.Pool); {
	case c.Truth.Claims.Get(launch.Claim) != nil:
	case pool == nil || pool.NotReady != "":
		return actuate.ErrChanged
	default:
		c.launch(launch.Claim, &launch.Machine, "")
	}
	return nil
}

func (c *Cluster) DeleteClaim(_ context.Context, which actuate.Exact) error {
	claim := c.Truth.Claims.Get(which.Key)
	if claim == nil {
		return nil
	}
	if claim.UID != which.UID || c.version(claim.Ref()) != which.Version {
		return actuate.ErrChanged
	}
	c.Terminate(claim.Name, "")
	return nil
}

func (c *Cluster) SetMarks(_ context.Context, which actuate.Exact, marks events.Marks) error {
	n := c.Truth.Nodes.Get(which.Key)
	if n == nil || n.UID != which.UID || c.version(n.Ref()) != which.Version {
		return actuate.ErrChanged
	}
	if marks.Draining && !n.Marks.Draining {
		c.Note(Entry{Type: NodeCordoned, Node: n.Name})
	} else if n.Marks.Draining && !marks.Draining {
		c.Note(Entry{Type: NodeUncordoned, Node: n.Name})
	}
	edit(c, n, func(n *events.Node) { n.Marks = marks })
	c.reschedule()
	return nil
}

func (c *Cluster) exactPod(which actuate.Exact) (*events.Pod, error) {
	p := c.Truth.Pod(which.Key, which.UID)
	if p == nil || c.version(p.Ref()) != which.Version {
		return nil, actuate.ErrChanged
	}
	return p, nil
}

func (c *Cluster) Evict(_ context.Context, which actuate.Exact) error {
	p, err := c.exactPod(which)
	if err == nil {
		err = c.guard(p)
	}
	if err == nil {
		c.Stop(p, "")
	}
	return err
}

// guard is the Eviction API's check.
func (c *Cluster) guard(p *events.Pod) error {
	switch pdbs := c.Truth.PDBsOf(p); {
	case len(pdbs) > 1:
		return fmt.Errorf("%w: the pod has more than one PodDisruptionBudget", actuate.ErrRefused)
	case len(pdbs) == 1 && !c.Truth.Health(pdbs[0]).MayEvict(pdbs[0], p):
		return fmt.Errorf("%w: it would violate PodDisruptionBudget %s", actuate.ErrRefused, pdbs[0].Key)
	}
	return nil
}

func (c *Cluster) DeletePod(_ context.Context, which actuate.Exact) error {
	p, err := c.exactPod(which)
	if err == nil {
		c.Stop(p, "")
	}
	return err
}

func (c *Cluster) Surge(_ context.Context, which actuate.Exact) error {
	p, err := c.exactPod(which)
	if err == nil && !p.Surged {
		c.release(p)
	}
	return err
}

func (c *Cluster) Unsurge(_ context.Context, which actuate.Exact) error {
	p, err := c.exactPod(which)
	if err == nil && p.Surged {
		c.readopt(p)
	}
	return err
}

func (c *Cluster) Touch(_ context.Context, which actuate.Exact) error {
	p, err := c.exactPod(which)
	if err == nil {
		c.versions[p.Ref()]++
	}
	return err
}

func (c *Cluster) SetStatus(_ context.Context, name string, status policy.Status) error {
	if p := c.Truth.Policies.Get(name); p != nil {
		edit(c, p, func(p *events.Policy) { p.Status = status })
	}
	return nil
}

// Announce has nobody to tell.
func (*Cluster) Announce(context.Context, actuate.Notice) error { return nil }
