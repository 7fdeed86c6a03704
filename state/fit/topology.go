package fit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/match"
)

// tally counts, in each domain of a topology key, the pods that a selector chooses.
type tally struct {
	tallyKey
	selector match.Selector
	selected map[string]int
	// The other direction: pods that bring this selector along. They will not
	// have the chosen pods near, or need them near, or have a weighted preference.
	repelling, needing, pull map[string]int
}

type tallyKey struct {
	selection, key string
	// scope is set for spread, which counts only live pods on eligible nodes.
	scope *scope
}

func (t *tally) count(n *Node, pods census) {
	domain, has := n.Labels[t.key]
	switch {
	case !has:
	case t.scope == nil:
		bump(t.selected, domain, pods.all)
	case t.scope.includes(n):
		bump(t.selected, domain, pods.live)
	}
}

// scope is the nodes that a spread constraint looks at.
type scope struct {
	key              string
	keys             []string // a node needs every key of the pod's constraints
	rule             *nodeRule
	affinity, taints bool // the two node inclusion policies
	domains          map[string]int
}

func (s *scope) includes(n *Node) bool {
	for _, key := range s.keys {
		if _, has := n.Labels[key]; !has {
			return false
		}
	}
	v := s.rule.on(n)
	return (!s.affinity || v.selected) && (!s.taints || v.tolerated && !s.rule.barred(n.Marks))
}

func (s *scope) count(n *Node, sign int) {
	if s.includes(n) {
		bump(s.domains, n.Labels[s.key], sign)
	}
}

// shape is an events.Shape with its rules resolved.
type shape struct {
	*events.Shape
	rule                    *nodeRule
	scoredCPU, scoredMemory int64
	nodes                   map[*Node]struct{}
	selectedBy              []*tally

	affinity     []*tally
	antiAffinity []*tally
	preferences  []preference
	// The two kinds of required term again, as loosely reads them. Each is usually the same tally.
	looseAffinity, looseAntiAffinity []*tally
	// Spread is resolved at the first question, since most shapes are never asked about.
	hard, soft           []spread
	hardKnown, softKnown bool
}

type preference struct {
	*tally
	weight int
}

type spread struct {
	*tally
	maxSkew, minDomains int
	self                int // 1 if the pod counts toward its own constraint
}

// What scoring assumes of a pod that requests nothing.
const (
	defaultMilliCPU = 100
	defaultMemory   = 200 << 20
)

func (c *Cluster) shape(of *events.Shape) *shape {
	if s := c.shapes[of.ID]; s != nil {
		return s
	}
	s := &shape{
		Shape: of, rule: c.rule(of), nodes: map[*Node]struct{}{},
		scoredCPU: cmp.Or(of.Requests.MilliCPU, defaultMilliCPU), scoredMemory: cmp.Or(of.Requests.Memory, defaultMemory),
	}
	c.shapes[of.ID] = s
	s.selectedBy = c.index.AddThing(s, of.Namespace, of.Labels)
	if of.Affinity == nil {
		return s
	}
	prefer := func(terms []corev1.WeightedPodAffinityTerm, sign int) {
		for _, w := range terms {
			s.preferences = append(s.preferences, preference{c.termTally(s, w.PodAffinityTerm.TopologyKey, w.PodAffinityTerm), sign * int(w.Weight)})
		}
	}
	if near := of.Affinity.PodAffinity; near != nil {
		// A pod satisfies required affinity only if it matches all the terms.
		for _, term := range near.RequiredDuringSchedulingIgnoredDuringExecution {
			s.affinity = append(s.affinity, c.termTally(s, term.TopologyKey, near.RequiredDuringSchedulingIgnoredDuringExecution...))
			s.looseAffinity = append(s.looseAffinity, c.termTally(s, term.TopologyKey, loosely(near.RequiredDuringSchedulingIgnoredDuringExecution...)...))
		}
		prefer(near.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	}
	if apart := of.Affinity.PodAntiAffinity; apart != nil {
		for _, term := range apart.RequiredDuringSchedulingIgnoredDuringExecution {
			s.antiAffinity = append(s.antiAffinity, c.termTally(s, term.TopologyKey, term))
			s.looseAntiAffinity = append(s.looseAntiAffinity, c.termTally(s, term.TopologyKey, loosely(term)...))
		}
		prefer(apart.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
	return s
}

// count adds pods of the shape on a node to every tally that they touch.
func (s *shape) count(n *Node, pods census) {
	for _, t := range s.selectedBy {
		t.count(n, pods)
	}
	bring := func(counts map[string]int, key string, weight int) {
		if domain, has := n.Labels[key]; has {
			bump(counts, domain, weight*pods.all)
		}
	}
	for _, t := range s.antiAffinity {
		bring(t.repelling, t.key, 1)
	}
	for _, t := range s.affinity {
		bring(t.needing, t.key, 1)
	}
	for _, p := range s.preferences {
		bring(p.pull, p.key, p.weight)
	}
}

func (c *Cluster) tally(key tallyKey, selector match.Selector) *tally {
	if t := c.tallies[key]; t != nil {
		return t
	}
	t := &tally{tallyKey: key, selector: selector, selected: map[string]int{}}
	if key.scope == nil {
		t.repelling, t.needing, t.pull = map[string]int{}, map[string]int{}, map[string]int{}
	}
	c.tallies[key] = t
	for _, s := range c.index.AddSelector(t, selector) {
		s.selectedBy = append(s.selectedBy, t)
		for n := range s.nodes {
			t.count(n, n.pods[s])
		}
	}
	return t
}

// termTally counts the pods that match all of some affinity terms.
func (c *Cluster) termTally(s *shape, key string, terms ...corev1.PodAffinityTerm) *tally {
	selector := match.Selector{Labels: labels.Everything(), Namespace: s.Namespace}
	var scopes []func(string) bool
	var selection strings.Builder
	for _, term := range terms {
		chosen := withKeys(term.LabelSelector, s.Labels, term.MatchLabelKeys, term.MismatchLabelKeys)
		selector.Labels = both(selector.Labels, chosen)
		names, byLabel := term.Namespaces, asSelector(term.NamespaceSelector)
		if len(names) == 0 && term.NamespaceSelector == nil {
			names = []string{s.Namespace}
		} else {
			selector.Namespace = ""
		}
		scopes = append(scopes, func(namespace string) bool {
			return slices.Contains(names, namespace) || byLabel.Matches(labels.Set(c.world.NamespaceLabels(namespace)))
		})
		fmt.Fprintf(&selection, "%q %s %s;", names, describe(byLabel), describe(chosen))
	}
	selector.Namespaces = func(namespace string) bool {
		return !slices.ContainsFunc(scopes, func(in func(string) bool) bool { return !in(namespace) })
	}
	return c.tally(tallyKey{selection: selection.String(), key: key}, selector)
}

func (c *Cluster) hardSpread(s *shape) []spread {
	if !s.hardKnown {
		s.hard, s.hardKnown = c.spreads(s, s.Spread, corev1.DoNotSchedule), true
	}
	return s.hard
}

func (c *Cluster) softSpread(s *shape) []spread {
	if s.softKnown {
		return s.soft
	}
	s.soft, s.softKnown = c.spreads(s, s.Spread, corev1.ScheduleAnyway), true
	if len(s.Spread) > 0 {
		return s.soft
	}
	// The scheduler's own default, with the pod's labels standing in for its controller's selector.
	siblings := &metav1.LabelSelector{MatchLabels: maps.Clone(s.Labels)}
	for _, own := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey, batchv1.JobCompletionIndexAnnotation} {
		delete(siblings.MatchLabels, own)
	}
	for _, d := range []corev1.TopologySpreadConstraint{{TopologyKey: corev1.LabelHostname, MaxSkew: 3}, {TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5}} {
		d.LabelSelector, d.WhenUnsatisfiable = siblings, corev1.ScheduleAnyway
		s.soft = append(s.soft, c.spreads(s, []corev1.TopologySpreadConstraint{d}, corev1.ScheduleAnyway)...)
	}
	return s.soft
}

func (c *Cluster) spreads(s *shape, constraints []corev1.TopologySpreadConstraint, action corev1.UnsatisfiableConstraintAction) []spread {
	constraints = slices.DeleteFunc(slices.Clone(constraints), func(t corev1.TopologySpreadConstraint) bool {
		return cmp.Or(t.WhenUnsatisfiable, corev1.DoNotSchedule) != action
	})
	var keys []string
	for _, t := range constraints {
		keys = append(keys, t.TopologyKey)
	}
	var all []spread
	for _, t := range constraints {
		sp := spread{maxSkew: int(t.MaxSkew), minDomains: 1}
		if t.MinDomains != nil {
			sp.minDomains = int(*t.MinDomains)
		}
		chosen := withKeys(t.LabelSelector, s.Labels, t.MatchLabelKeys, nil)
		if chosen.Matches(labels.Set(s.Labels)) {
			sp.self = 1
		}
		if chosen.Empty() {
			chosen = labels.Nothing() // the scheduler counts no pod for an empty selector
		}
		within := c.scope(&scope{
			key: t.TopologyKey, keys: keys, rule: s.rule,
			affinity: t.NodeAffinityPolicy == nil || *t.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
			taints:   t.NodeTaintsPolicy != nil && *t.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
		})
		sp.tally = c.tally(tallyKey{s.Namespace + " " + describe(chosen), t.TopologyKey, within}, match.Selector{Namespace: s.Namespace, Labels: chosen})
		all = append(all, sp)
	}
	return all
}

func (c *Cluster) scope(s *scope) *scope {
	id := fmt.Sprintf("%q %q %d %t %t", s.key, s.keys, s.rule.id, s.affinity, s.taints)
	if known := c.scopes[id]; known != nil {
		return known
	}
	s.domains = map[string]int{}
	for _, n := range c.nodes {
		s.count(n, 1)
	}
	c.scopes[id] = s
	return s
}

// least is the count in the emptiest domain.
func (sp spread) least() int {
	if len(sp.scope.domains) < sp.minDomains || len(sp.selected) < len(sp.scope.domains) {
		return 0
	}
	least := math.MaxInt
	for _, pods := range sp.selected {
		least = min(least, pods)
	}
	return least
}
