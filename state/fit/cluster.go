// Package fit answers what kube-scheduler would: whether a pod fits a node,
// and which nodes it prefers. It follows the default profile.
//
// A Cluster is an index that is kept up to date pod by pod. To try an idea,
// change it and roll back; nothing is copied. Answers depend only on its
// contents, never on the order in which they arrived.
package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/match"
)

// World is what a Cluster looks up outside itself.
type World interface {
	// Mount describes the volume behind a PersistentVolumeClaim.
	Mount(claim string) Mount
	// NewMount describes a volume that a storage class would make.
	NewMount(class string) Mount
	// Drivers gives the CSI drivers on a node, with their attach limits.
	Drivers(node string) map[string]int
	// DriverLimit is the least limit of a driver on any node, and false if no node has it.
	DriverLimit(driver string) (int, bool)
	NamespaceLabels(namespace string) map[string]string
}

// Pod is a pod as the scheduler sees it.
type Pod struct {
	Shape  *events.Shape
	Claims []string
	// Terminating pods hold their room, but do not count toward spread.
	Terminating bool
}

// Cluster is nodes and the pods on them. It is not safe for concurrent use.
type Cluster struct {
	world   World
	nodes   []*Node // by name
	byName  map[string]*Node
	shapes  map[string]*shape
	rules   map[string]*nodeRule
	tallies map[tallyKey]*tally
	scopes  map[string]*scope
	index   *match.Index[*tally, *shape]
	mounted map[string]map[*Node]int // by claim
	placed  int                      // shapes that are on some node
	undo    []func()
	forks   int
}

// New returns a cluster with no nodes.
func New(world World) *Cluster {
	return &Cluster{
		world: world, byName: map[string]*Node{}, shapes: map[string]*shape{}, rules: map[string]*nodeRule{},
		tallies: map[tallyKey]*tally{}, scopes: map[string]*scope{}, index: match.NewIndex[*tally, *shape](),
		mounted: map[string]map[*Node]int{},
	}
}

// spareShapes is how many shapes with no pod a cluster may always remember.
const spareShapes = 2000

// Cluttered reports whether most of the index describes pods that have gone, so that a new one would be smaller.
func (c *Cluster) Cluttered() bool { return len(c.shapes) > 4*c.placed+spareShapes }

// Fork starts a trial. Calling the result takes back every change made since, and ends the trial.
func (c *Cluster) Fork() (rollback func()) {
	back := c.Savepoint()
	c.forks++
	return func() {
		back()
		c.forks--
	}
}

// Savepoint marks a place in a trial. Calling the result, which is optional, goes back to it.
func (c *Cluster) Savepoint() (back func()) {
	mark := len(c.undo)
	return func() {
		for i := len(c.undo) - 1; i >= mark; i-- {
			c.undo[i]()
		}
		clear(c.undo[mark:])
		c.undo = c.undo[:mark]
	}
}

// OnRollback lets a caller's own bookkeeping be undone with the fork.
func (c *Cluster) OnRollback(undo func()) {
	if c.forks > 0 {
		c.undo = append(c.undo, undo)
	}
}

// Nodes returns the nodes by name. The slice is valid until one is added or removed.
func (c *Cluster) Nodes() []*Node { return c.nodes }

// Node returns nil if there is none of that name.
func (c *Cluster) Node(name string) *Node { return c.byName[name] }

// Add puts an empty node into the cluster.
func (c *Cluster) Add(spec NodeSpec) *Node {
	n := NewNode(spec)
	c.insert(n)
	c.OnRollback(func() { c.Remove(n) })
	return n
}

func (c *Cluster) position(name string) int {
	i, _ := slices.BinarySearchFunc(c.nodes, name, func(n *Node, name string) int { return cmp.Compare(n.Name, name) })
	return i
}

func (c *Cluster) insert(n *Node) {
	c.nodes = slices.Insert(c.nodes, c.position(n.Name), n)
	c.byName[n.Name] = n
	c.count(n, 1)
}

// Remove takes out a node that has no pods. It is not rolled back.
func (c *Cluster) Remove(n *Node) {
	c.count(n, -1)
	i := c.position(n.Name)
	c.nodes = slices.Delete(c.nodes, i, i+1)
	delete(c.byName, n.Name)
}

// Mark changes Replank's own taints on a node.
func (c *Cluster) Mark(n *Node, marks events.Marks) {
	if before := n.Marks; before != marks {
		c.setMarks(n, marks)
		c.OnRollback(func() { c.setMarks(n, before) })
	}
}

func (c *Cluster) setMarks(n *Node, marks events.Marks) {
	counts := false
	for _, s := range c.scopes {
		counts = counts || s.taints
	}
	if counts {
		c.count(n, -1)
		defer c.count(n, 1)
	}
	n.Marks = marks
}

// count adds a node and its pods to the topology counts, or takes them out.
func (c *Cluster) count(n *Node, sign int) {
	for _, s := range c.scopes {
		s.count(n, sign)
	}
	for s, pods := range n.pods {
		s.count(n, census{sign * pods.all, sign * pods.live})
	}
}

// Place puts a pod on a node, whether or not it fits.
func (c *Cluster) Place(p Pod, n *Node) { c.change(p, n, 1) }

// Lift takes a pod off the node that it was placed on.
func (c *Cluster) Lift(p Pod, n *Node) { c.change(p, n, -1) }

func (c *Cluster) change(p Pod, n *Node, sign int) {
	c.apply(p, n, sign)
	if c.forks > 0 {
		c.undo = append(c.undo, func() { c.apply(p, n, -sign) })
	}
}

func (c *Cluster) apply(p Pod, n *Node, sign int) {
	s := c.shape(p.Shape)
	delta := census{all: sign}
	if !p.Terminating {
		delta.live = sign
	}
	n.Free = n.Free.Plus(s.Requests, int64(-sign))
	n.scoredCPU += int64(sign) * s.scoredCPU
	n.scoredMemory += int64(sign) * s.scoredMemory
	s.count(n, delta)

	pods := census{n.pods[s].all + delta.all, n.pods[s].live + delta.live}
	c.placed -= min(len(s.nodes), 1)
	if pods.all == 0 {
		delete(n.pods, s)
		delete(s.nodes, n)
	} else {
		n.pods[s], s.nodes[n] = pods, struct{}{}
	}
	c.placed += min(len(s.nodes), 1)

	for i, claim := range p.Claims {
		if slices.Contains(p.Claims[:i], claim) {
			continue
		}
		if c.mounted[claim] == nil {
			c.mounted[claim] = map[*Node]int{}
		}
		bump(c.mounted[claim], n, sign)
		bump(n.claims, claim, sign)
		if len(c.mounted[claim]) == 0 {
			delete(c.mounted, claim)
		}
	}
}

// bump adds to a count, and keeps no zeros.
func bump[K comparable](counts map[K]int, key K, delta int) {
	if delta == 0 {
		return
	}
	if sum := counts[key] + delta; sum == 0 {
		delete(counts, key)
	} else {
		counts[key] = sum
	}
}

// NodeSpec describes a node.
type NodeSpec struct {
	Name        string
	Labels      map[string]string
	Taints      []corev1.Taint
	Allocatable events.Resources
	Marks       events.Marks
	// Planned nodes do not exist yet, so their storage drivers are assumed.
	Planned bool
}

// Node is a node and what is left of it.
type Node struct {
	Free events.Resources
	NodeSpec

	object   *corev1.Node // for Kubernetes' own matchers
	verdicts []verdict    // by nodeRule.id
	pods     map[*shape]census
	claims   map[string]int
	// Requests as scoring sees them, where a pod that asks for nothing counts for a little.
	scoredCPU, scoredMemory int64
}

// census counts pods: all of them, and those that are not terminating.
type census struct{ all, live int }

// NewNode returns an empty node that is in no cluster. It serves for Admits, with one cluster only.
func NewNode(spec NodeSpec) *Node {
	n := &Node{NodeSpec: spec, Free: spec.Allocatable, object: &corev1.Node{}, pods: map[*shape]census{}, claims: map[string]int{}}
	n.object.Name, n.object.Labels = spec.Name, spec.Labels
	return n
}

// Zone is the node's availability zone.
func (n *Node) Zone() string { return n.Labels[corev1.LabelTopologyZone] }
