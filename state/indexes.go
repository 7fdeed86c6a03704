package state

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// indexes are derived from the tables, and kept in step with every change.
type indexes struct {
	podsOn      index[string, *events.Pod]
	podsOf      map[events.Ref]*Replicas
	unbound     map[string]*events.Pod
	unready     map[string]*events.Pod // bound workload pods
	surged      map[string]*events.Pod
	claimByID   index[string, *events.NodeClaim]
	nodeByID    index[string, *events.Node]
	children    index[events.Ref, *events.Workload]
	typesOf     index[string, *events.InstanceType]
	drainOn     index[string, *Drain]
	movesOf     index[string, *Move]
	awaiting    index[events.Ref, *Move] // moves with no successor yet, by owner
	succeededBy index[string, *Move]
	targetsOf   index[string, *Target]
	sharesOf    map[[2]string][]Place // by plan and group, in the plan's order
	unfinished  index[bool, *Move]    // moves whose pod has not ended or whose successor is not bound
	deleted     index[bool, *events.NodeClaim]
	deleting    index[bool, *events.Node]
	limits      map[string]map[int]int // how many nodes have each attach limit, by driver
	guards      guards
}

func (v *View) watchTables() {
	v.indexes = indexes{
		podsOn: index[string, *events.Pod]{}, podsOf: map[events.Ref]*Replicas{},
		unbound: map[string]*events.Pod{}, unready: map[string]*events.Pod{}, surged: map[string]*events.Pod{},
		claimByID: index[string, *events.NodeClaim]{}, nodeByID: index[string, *events.Node]{},
		children: index[events.Ref, *events.Workload]{}, typesOf: index[string, *events.InstanceType]{},
		drainOn: index[string, *Drain]{}, movesOf: index[string, *Move]{}, awaiting: index[events.Ref, *Move]{},
		succeededBy: index[string, *Move]{}, targetsOf: index[string, *Target]{},
		sharesOf: map[[2]string][]Place{}, unfinished: index[bool, *Move]{},
		deleted: index[bool, *events.NodeClaim]{}, deleting: index[bool, *events.Node]{},
		limits: map[string]map[int]int{}, guards: newGuards(),
	}
	v.Pods.changed = v.podChanged
	v.Nodes.changed = v.nodeChanged
	v.CSINodes.changed = v.driversChanged
	v.PDBs.changed = v.guards.pdbChanged
	v.Claims.changed = func(before, after *events.NodeClaim) {
		update(v.claimByID, before, after, func(c *events.NodeClaim) string { return c.ProviderID })
		update(v.deleted, before, after, func(c *events.NodeClaim) bool { return !c.Deleted.IsZero() })
	}
	v.ReplicaSets.changed = func(before, after *events.Workload) {
		update(v.children, before, after, func(w *events.Workload) events.Ref { return w.Owner })
		if before == nil || after == nil || before.Owner != after.Owner {
			for p := range v.PodsOf(cmp.Or(before, after).Ref()) {
				delete(v.memo.census, p.Node) // the pod's group has changed
			}
		}
	}
	v.Types.changed = func(before, after *events.InstanceType) {
		update(v.typesOf, before, after, func(t *events.InstanceType) string { return t.Class })
		v.memo.forgetMachines()
	}
	v.Pools.changed = func(_, _ *events.NodePool) { v.memo.forgetMachines() }
	v.DaemonSets.changed = func(_, _ *events.Workload) { v.memo.forgetMachines() }
	v.Namespaces.changed = func(_, _ *events.Namespace) { v.fit = nil } // affinity terms may now select other pods
	v.Drains.changed = func(before, after *Drain) {
		update(v.drainOn, before, after, func(d *Drain) string { return d.Node })
	}
	v.Targets.changed = v.targetChanged
	v.Moves.changed = func(before, after *Move) {
		update(v.movesOf, before, after, func(m *Move) string { return m.Command })
		update(v.succeededBy, before, after, func(m *Move) string { return m.SuccessorUID })
		update(v.unfinished, before, after, func(m *Move) bool {
			return m.Refused.IsZero() && (m.Gone.IsZero() || m.Evicted.IsZero() || m.Landed == "")
		})
		update(v.awaiting, before, after, func(m *Move) (owner events.Ref) {
			if m.SuccessorUID == "" && m.Refused.IsZero() {
				owner = m.Owner
			}
			return owner
		})
	}
}

func (v *View) targetChanged(before, after *Target) {
	update(v.targetsOf, before, after, func(t *Target) string { return t.Plan })
	for _, share := range cmp.Or(before, &Target{}).Shares {
		key := [2]string{before.Plan, share.Group}
		if v.sharesOf[key] = slices.DeleteFunc(v.sharesOf[key], func(p Place) bool { return p.Target == before }); len(v.sharesOf[key]) == 0 {
			delete(v.sharesOf, key)
		}
	}
	for _, share := range cmp.Or(after, &Target{}).Shares {
		key := [2]string{after.Plan, share.Group}
		i, _ := slices.BinarySearchFunc(v.sharesOf[key], after.Order, func(p Place, order int) int { return p.Target.Order - order })
		v.sharesOf[key] = slices.Insert(v.sharesOf[key], i, Place{after, share.Pods})
	}
}

func (v *View) podChanged(before, after *events.Pod) {
	update(v.podsOn, before, after, func(p *events.Pod) string { return p.Node })
	if before != nil {
		v.countPod(before, -1)
	}
	if after != nil {
		v.countPod(after, 1)
	}
	v.guards.podChanged(before, after)
	if v.fit == nil || before != nil && after != nil && sameRoom(before, after) {
		return
	}
	if before != nil && v.fit.Node(before.Node) != nil {
		v.fit.Lift(AsIs(before), v.fit.Node(before.Node))
	}
	if after != nil && v.fit.Node(after.Node) != nil {
		v.fit.Place(AsIs(after), v.fit.Node(after.Node))
	}
}

func sameRoom(a, b *events.Pod) bool {
	return a.UID == b.UID && a.Node == b.Node && a.Shape.ID == b.Shape.ID && a.Terminating() == b.Terminating()
}

func (v *View) countPod(p *events.Pod, sign int) {
	delete(v.memo.census, p.Node)
	keep := func(set map[string]*events.Pod, belongs bool) {
		if belongs && sign > 0 {
			set[p.Key] = p
		} else if belongs {
			delete(set, p.Key)
		}
	}
	live := !p.Terminating()
	keep(v.unbound, live && p.Node == "")
	keep(v.unready, live && p.Node != "" && !p.Ready && p.IsWorkload())
	keep(v.surged, live && p.Surged)
	if !live || p.Owner.IsZero() {
		return
	}
	r := v.podsOf[p.Owner]
	if r == nil {
		r = &Replicas{pods: map[string]*events.Pod{}}
		v.podsOf[p.Owner] = r
	}
	keep(r.pods, true)
	if p.Owner.Kind == events.KindDaemonSet {
		r.countShape(p.Shape, sign)
	}
	if p.Ready {
		r.ready += sign
	}
	if len(r.pods) == 0 {
		delete(v.podsOf, p.Owner)
	}
}

func (v *View) nodeChanged(before, after *events.Node) {
	update(v.nodeByID, before, after, func(n *events.Node) string { return n.ProviderID })
	update(v.deleting, before, after, func(n *events.Node) bool { return n.Deleting })
	if after == nil {
		delete(v.memo.census, before.Name)
	}
	if v.fit == nil {
		return
	}
	if before != nil && after != nil && sameSpec(before, after) {
		v.fit.Mark(v.fit.Node(after.Name), after.Marks)
		return
	}
	if before != nil {
		n := v.fit.Node(before.Name)
		for _, p := range v.podsOn[before.Name] {
			v.fit.Lift(AsIs(p), n)
		}
		v.fit.Remove(n)
	}
	if after != nil {
		v.addToFit(after)
	}
}

func sameSpec(a, b *events.Node) bool {
	return maps.Equal(a.Labels, b.Labels) && a.Ready == b.Ready &&
		reflect.DeepEqual(a.Taints, b.Taints) && reflect.DeepEqual(a.Allocatable, b.Allocatable)
}

func (v *View) addToFit(node *events.Node) {
	spec := fit.NodeSpec{Name: node.Name, Labels: node.Labels, Taints: node.Taints, Allocatable: node.Allocatable, Marks: node.Marks}
	if !node.Ready {
		// The node controller adds this taint soon after; do not wait for it.
		spec.Taints = append([]corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}, node.Taints...)
	}
	n := v.fit.Add(spec)
	for _, p := range v.podsOn[node.Name] {
		v.fit.Place(AsIs(p), n)
	}
}

func (v *View) driversChanged(before, after *events.CSINode) {
	for sign, node := range map[int]*events.CSINode{-1: before, 1: after} {
		if node == nil {
			continue
		}
		for driver, limit := range node.Drivers {
			if v.limits[driver] == nil {
				v.limits[driver] = map[int]int{}
			}
			if v.limits[driver][limit] += sign; v.limits[driver][limit] == 0 {
				delete(v.limits[driver], limit)
			}
		}
	}
}

// AsIs is a pod as the scheduler sees it where it is now.
func AsIs(p *events.Pod) fit.Pod {
	return fit.Pod{Shape: p.Shape, Claims: p.Claims, Terminating: p.Terminating()}
}

// Fit returns the scheduler's picture of the view. A caller that changes it
// must do so in a fork, and roll back before the view is used for anything else.
func (v *View) Fit() *fit.Cluster {
	if v.fit == nil {
		v.fit = fit.New(storage{v})
		v.memo = memo{}
		for _, node := range v.Nodes.All() {
			v.addToFit(node)
		}
	}
	return v.fit
}
