package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
)

// A packer tries far too many combinations to run the filters on each. These
// summaries reduce a pod's rules to numbers; the filters then check the result.

// Crowd says that a pod's node may hold at most Max pods of some sort, itself included.
type Crowd struct {
	Counts func(*events.Shape) bool
	Max    int
}

// Crowds gives the pod's rules about its own node: host ports, and
// anti-affinity and spread by hostname. Spread is read as if some node were
// empty, which is so whenever one is being drained.
func (q *Query) Crowds() []Crowd {
	s := q.shape
	var crowds []Crowd
	if len(s.HostPorts) > 0 {
		crowds = append(crowds, Crowd{func(o *events.Shape) bool { return sharePort(s.Shape, o) }, 1})
	}
	add := func(t *tally, others int) {
		if t.key != corev1.LabelHostname {
			return
		}
		counts := func(o *events.Shape) bool { return t.selector.Matches(o.Namespace, o.Labels) }
		if counts(s.Shape) {
			others++
		}
		crowds = append(crowds, Crowd{counts, others})
	}
	for _, t := range s.looseAntiAffinity {
		add(t, 0)
	}
	for _, sp := range q.spread {
		add(sp.tally, sp.maxSkew-sp.self)
	}
	return crowds
}

// On counts the pods of the crowd that a node has.
func (c Crowd) On(n *Node) int {
	total := 0
	for s, pods := range n.pods {
		if c.Counts(s.Shape) {
			total += pods.all
		}
	}
	return total
}

// Repelled reports whether anti-affinity by hostname, in either direction, keeps the pod off a node.
func (q *Query) Repelled(n *Node) bool { return q.repelled(n, corev1.LabelHostname) }

// Domains lists, in order, the topology keys wider than a host in which the
// pod's place matters to a hard rule, its own or another pod's.
func (q *Query) Domains() []string {
	var keys []string
	for _, sp := range q.spread {
		keys = append(keys, sp.key)
	}
	for _, t := range slices.Concat(q.shape.affinity, q.shape.antiAffinity) {
		keys = append(keys, t.key)
	}
	for _, t := range q.shape.selectedBy {
		if len(t.repelling) > 0 || len(t.needing) > 0 {
			keys = append(keys, t.key)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == corev1.LabelHostname })
}

// Follows reports whether the pod has required affinity, and so may have to wait for other pods.
func (q *Query) Follows() bool { return len(q.shape.affinity) > 0 }

// Clings reports whether the pod must share its node with another: by affinity, or by an unshared volume.
func (q *Query) Clings(on *Node) bool {
	return slices.ContainsFunc(q.shape.affinity, func(t *tally) bool { return t.key == corev1.LabelHostname }) ||
		slices.ContainsFunc(q.mounts, func(m mount) bool { return !m.Shared && on.claims[m.claim] > 1 })
}

// PrefersApart reports whether the pod asks, softly, to be spread over a topology key.
func (q *Query) PrefersApart(key string) bool {
	return slices.ContainsFunc(q.shape.preferences, func(p preference) bool { return p.key == key && p.weight < 0 }) ||
		slices.ContainsFunc(q.shape.Spread, func(t corev1.TopologySpreadConstraint) bool { return t.TopologyKey == key })
}

// Likes is the weight of the pod's preferred node affinity that a node meets.
func (q *Query) Likes(n *Node) int { return int(q.shape.rule.on(n).preference) }

// Rule is equal for pods on which Admits agrees for every node.
func (q *Query) Rule() string {
	rule := q.shape.rule.digest
	for _, m := range q.mounts {
		rule += events.Digest(m.Mount)
	}
	return rule
}
