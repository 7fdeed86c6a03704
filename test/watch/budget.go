package watch

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// sizeLag is how long a node that has gone still counts toward a percentage. A
// drain is decided a moment before its taint shows, and the pool may shrink
// in between.
const sizeLag = 3 * time.Second

// slots follows who holds the budget. A node holds a slot from its drain taint
// until the successors of its pods are Ready.
//
// Nothing says which new pod succeeds which old one. So a new pod remembers every
// node it could have come from, and the count is the least that explains them.
type slots struct {
	owed    map[string]sets.Set[string] // by Deployment: nodes whose pods have no successor yet
	origins map[string]sets.Set[string] // by pod, until it is Ready: nodes it may have come from
	undone  sets.Set[string]            // nodes whose drain was called off
	used    sets.Set[string]            // nodes that have had a workload pod
	gone    []time.Time                 // when nodes went
}

func newSlots() slots {
	return slots{
		owed:    map[string]sets.Set[string]{},
		origins: map[string]sets.Set[string]{},
		undone:  sets.New[string](),
		used:    sets.New[string](),
	}
}

func (r *replay) trackSuccessors(before, after *corev1.Pod) {
	p := after
	if p == nil {
		p = before
	}
	r.slots.used.Insert(p.Spec.NodeName)
	if !alive(after) || serving(after) {
		delete(r.slots.origins, p.Name)
	}
	if replica(before) == replica(after) {
		return
	}
	d := r.deploymentOf(p)
	if d == nil {
		return
	}
	owed := r.slots.owed[d.Name]
	switch {
	case replica(before) && draining(r.nodes[p.Spec.NodeName]):
		r.slots.owed[d.Name] = owed.Union(sets.New(p.Spec.NodeName))
	case before == nil && owed != nil:
		r.slots.origins[p.Name] = owed
	}
	if r.count(selector(d.Spec.Selector), replica) >= int(*d.Spec.Replicas) {
		delete(r.slots.owed, d.Name)
	}
}

func (r *replay) admitted(node string) {
	r.slots.undone.Delete(node)
	if !r.occupied(node) {
		r.tell("empty node %s gets the drain taint", node)
		return
	}
	r.report.Drains = append(r.report.Drains, Drain{Node: node, Admitted: r.now})
	held, size := r.slotsHeld(), r.poolSize()
	r.report.PeakSlots = max(r.report.PeakSlots, len(held))
	r.tell("node %s gets the drain taint; slots held: %d", node, len(held))
	if allowed := scale(r.rules.Budget, size); len(held) > allowed {
		r.breach(WithinBudget, "draining %s makes %d slots held, by %v; a budget of %s allows %d in a pool of %d",
			node, len(held), held, r.rules.Budget.String(), allowed, size)
	}
}

// slotsHeld returns, for each slot, the nodes of which one must be holding it.
func (r *replay) slotsHeld() [][]string {
	var held [][]string
	counted := r.slots.undone.Clone()
	for _, name := range slices.Sorted(maps.Keys(r.nodes)) {
		if r.disturbed(r.nodes[name]) && r.occupied(name) {
			held = append(held, []string{name})
			counted.Insert(name)
		}
	}
	var waiting [][]string
	for _, group := range []map[string]sets.Set[string]{r.slots.owed, r.slots.origins} {
		for _, nodes := range group {
			waiting = append(waiting, sets.List(nodes))
		}
	}
	// Sets with no node in common each need a slot. Small ones first finds more.
	slices.SortFunc(waiting, func(a, b []string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return slices.Compare(a, b)
	})
	for _, nodes := range waiting {
		if !counted.HasAny(nodes...) {
			held = append(held, nodes)
			counted.Insert(nodes...)
		}
	}
	return held
}

func (r *replay) disturbed(n *corev1.Node) bool {
	claim := r.claimOf(n)
	return draining(n) || !nodeReady(n) || claim != nil && claim.DeletionTimestamp != nil
}

// occupied reports whether the node has a workload pod that has yet to leave.
func (r *replay) occupied(node string) bool {
	return slices.ContainsFunc(r.workloadOn(node), func(name string) bool { return alive(r.pods[name]) })
}

// poolSize is what a percentage is taken of.
func (r *replay) poolSize() int {
	size := 0
	for name, n := range r.nodes {
		claim := r.claimOf(n)
		unusedReplacement := claim != nil && claim.Annotations[commandAnnotation] != "" && !r.slots.used.Has(name)
		if n.Labels[karpv1.NodeInitializedLabelKey] == "true" && !unusedReplacement {
			size++
		}
	}
	for _, at := range r.slots.gone {
		if r.now.Sub(at) < sizeLag {
			size++
		}
	}
	return size
}
