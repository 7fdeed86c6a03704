package pack

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// source is a node to empty.
type source struct {
	node   *events.Node
	movers []*mover
	// clings says that some of its pods must stay on one node together.
	clings bool
}

// mover is a pod that needs a place.
type mover struct {
	pod *events.Pod
	*sort
}

// sort is what interchangeable successors have in common.
type sort struct {
	next     fit.Pod
	group    string
	workload events.Ref
	// example is one of the pods, and home its node.
	example *events.Pod
	home    *events.Node
	query   *fit.Query
	rule    string
	crowds  []fit.Crowd
	domains []string
	need    vector
	worth   int64
	// apart says that the pods prefer separate nodes.
	apart bool
}

func (p *Packer) readPods() {
	v, cluster := p.Stage.View, p.Stage.Fit
	type key struct{ shape, group, claims string }
	sorts := map[key]*sort{}
	extended, drivers := map[string]bool{}, map[string]bool{}
	for _, n := range p.Nodes {
		s := &source{node: n}
		p.sources[n.Name] = s
		for _, pod := range p.Stage.Leavers(n.Name) {
			if pod.Owner.IsZero() {
				continue
			}
			next := v.Successor(pod)
			k := key{next.Shape.ID, v.Group(pod), strings.Join(next.Claims, ",")}
			if sorts[k] == nil {
				q := cluster.Ask(next)
				sorts[k] = &sort{
					next: next, group: k.group, workload: v.WorkloadOf(pod), example: pod, home: n, query: q,
					rule: q.Rule(), crowds: q.Crowds(), domains: q.Domains(), apart: q.PrefersApart(corev1.LabelHostname),
				}
				for name := range next.Shape.Requests.Extended {
					extended[name] = true
				}
				for driver := range q.Attachments(nil) {
					drivers[driver] = true
				}
			}
			s.movers = append(s.movers, &mover{pod, sorts[k]})
			s.clings = s.clings || sorts[k].query.Clings(cluster.Node(n.Name))
		}
	}
	p.space = space{extended: slices.Sorted(maps.Keys(extended)), drivers: slices.Sorted(maps.Keys(drivers))}
	for _, s := range sorts {
		attachments := s.query.Attachments(nil)
		s.need = p.space.vector(s.next.Shape.Requests, true, func(driver string) int { return attachments[driver] })
	}
}

// class is the pods of the window that are of one sort and have the same pins.
type class struct {
	classKey
	// turns has, for each pod, its source's place in the queue, in order.
	turns []int
	// from is the node of the first, whose zone and labels a new machine takes after.
	from *events.Node
	// most is how many of its workload's pods may share a node. Zero is any number.
	most int
}

type classKey struct {
	*sort
	pins pins
}

func (a *attempt) keyOf(m *mover) classKey { return classKey{m.sort, a.pins[m]} }

func (a *attempt) newClass(m *mover) *class {
	c := &class{classKey: a.keyOf(m), from: a.Stage.View.Nodes.Get(m.pod.Node)}
	if live, _ := a.Stage.View.Count(m.workload); a.Careful && live > 1 {
		c.most = live - 1
	}
	return c
}

// due is how many of the class's pods belong to the source whose turn it is.
func (c *class) due(turn int) int {
	due, _ := slices.BinarySearch(c.turns, turn+1)
	return due
}

func (c *class) take(n int) { c.turns = c.turns[n:] }

// admitted reports whether the class's pods could go to a node, if there were room.
func (c *class) admitted(n *fit.Node) bool {
	return c.pins.allow(n.Labels) && c.query.Admits(n) == fit.Fits
}
