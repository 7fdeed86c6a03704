package fit

import (
	"slices"

	"github.com/replank/replank/events"
)

// Misfit is the first reason why a pod does not fit a node.
type Misfit string

// Each reads well after "the node has" or "nodes have".
const (
	Fits            Misfit = ""
	NoRoom          Misfit = "too little room"
	Tainted         Misfit = "a taint that the pod does not tolerate"
	NotSelected     Misfit = "labels that the pod's selector or node affinity rules out"
	PortTaken       Misfit = "the pod's host port in use"
	VolumeElsewhere Misfit = "no access to the pod's volume"
	VolumeLimit     Misfit = "no free volume attachment"
	Skewed          Misfit = "too many such pods for the topology spread"
	AwayFromPeers   Misfit = "none of the pods that the pod's affinity needs"
	Repelled        Misfit = "a pod that anti-affinity keeps apart from it"
)

// Query asks about one pod. It is valid until the cluster changes.
type Query struct {
	cluster *Cluster
	shape   *shape
	mounts  []mount
	spread  []spread
	least   []int
	// first says that no pod anywhere meets the affinity, and that the pod meets it itself.
	first bool
}

// Ask prepares the filters for a pod, at a cost that does not grow with the cluster.
func (c *Cluster) Ask(p Pod) *Query {
	s := c.shape(p.Shape)
	q := &Query{cluster: c, shape: s, mounts: c.mounts(p), spread: c.hardSpread(s), first: true}
	for _, sp := range q.spread {
		q.least = append(q.least, sp.least())
	}
	for i, t := range s.affinity {
		q.first = q.first && len(s.looseAffinity[i].selected) == 0 && t.selector.Matches(s.Namespace, s.Labels)
	}
	return q
}

// Misfit runs every filter.
func (q *Query) Misfit(n *Node) Misfit { return q.MisfitMarked(n, n.Marks) }

// MisfitMarked runs every filter as if Replank's taints on the node were these.
func (q *Query) MisfitMarked(n *Node, marks events.Marks) Misfit {
	if !n.Free.Holds(&q.shape.Requests) {
		return NoRoom
	}
	if q.shape.rule.barred(marks) {
		return Tainted
	}
	if m := q.Admits(n); m != Fits {
		return m
	}
	if q.portTaken(n) {
		return PortTaken
	}
	if m := q.attaches(n); m != Fits {
		return m
	}
	return q.Topology(n)
}

// Admits runs the filters that depend on nothing but the node's labels and others' taints.
func (q *Query) Admits(n *Node) Misfit {
	switch v := q.shape.rule.on(n); {
	case !v.tolerated:
		return Tainted
	case !v.selected:
		return NotSelected
	}
	for _, m := range q.mounts {
		if !m.reaches(n) {
			return VolumeElsewhere
		}
	}
	return Fits
}

// Topology runs the filters that depend on other pods' places: spread, affinity and anti-affinity.
func (q *Query) Topology(n *Node) Misfit {
	for i, sp := range q.spread {
		domain, has := n.Labels[sp.key]
		if !has || sp.selected[domain]+sp.self-q.least[i] > sp.maxSkew {
			return Skewed
		}
	}
	for _, t := range q.shape.affinity {
		if domain, has := n.Labels[t.key]; !has || t.selected[domain] == 0 && !q.first {
			return AwayFromPeers
		}
	}
	if q.repelled(n, "") {
		return Repelled
	}
	return Fits
}

// repelled checks anti-affinity in both directions, for one topology key or, given none, for all.
func (q *Query) repelled(n *Node, key string) bool {
	applies := func(t *tally, counts map[string]int) bool {
		if len(counts) == 0 || key != "" && t.key != key {
			return false
		}
		domain, has := n.Labels[t.key]
		return has && counts[domain] > 0
	}
	return slices.ContainsFunc(q.shape.looseAntiAffinity, func(t *tally) bool { return applies(t, t.selected) }) ||
		slices.ContainsFunc(q.shape.selectedBy, func(t *tally) bool { return applies(t, t.repelling) })
}

func (q *Query) portTaken(n *Node) bool {
	if len(q.shape.HostPorts) == 0 {
		return false
	}
	for s := range n.pods {
		if sharePort(q.shape.Shape, s.Shape) {
			return true
		}
	}
	return false
}

func sharePort(a, b *events.Shape) bool {
	return slices.ContainsFunc(a.HostPorts, func(p events.HostPort) bool {
		return slices.ContainsFunc(b.HostPorts, func(o events.HostPort) bool {
			return p.Port == o.Port && p.Protocol == o.Protocol && (p.IP == o.IP || p.IP == "" || o.IP == "")
		})
	})
}

// ToleratesDrain reports whether the pod could come back to a draining node.
func (c *Cluster) ToleratesDrain(s *events.Shape) bool { return c.shape(s).rule.draining }
