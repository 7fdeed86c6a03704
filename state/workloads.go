package state

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// Replicas is the live pods of one controller.
type Replicas struct {
	pods  map[string]*events.Pod
	ready int
	// shapes counts a DaemonSet's pods by shape.
	shapes map[string]shapeCount
}

type shapeCount struct {
	shape *events.Shape
	pods  int
}

func (r *Replicas) countShape(shape *events.Shape, sign int) {
	remember(&r.shapes, shape.ID, shapeCount{shape, r.shapes[shape.ID].pods + sign})
	if r.shapes[shape.ID].pods == 0 {
		delete(r.shapes, shape.ID)
	}
}

// Workload returns a controller that Replank watches, or nil.
func (v *View) Workload(r events.Ref) *events.Workload {
	switch r.Kind {
	case events.KindReplicaSet:
		return v.ReplicaSets.Get(r.Key)
	case events.KindDeployment:
		return v.Deployments.Get(r.Key)
	case events.KindStatefulSet:
		return v.StatefulSets.Get(r.Key)
	case events.KindDaemonSet:
		return v.DaemonSets.Get(r.Key)
	case events.KindJob:
		return v.Jobs.Get(r.Key)
	}
	return nil
}

// WorkloadOf names the workload that a pod is a replica of: its ReplicaSet's owner, or else its own.
func (v *View) WorkloadOf(p *events.Pod) events.Ref {
	if p.Owner.Kind == events.KindReplicaSet {
		if rs := v.ReplicaSets.Get(p.Owner.Key); rs != nil && !rs.Owner.IsZero() {
			return rs.Owner
		}
	}
	return p.Owner
}

// Group names the pods that are interchangeable with this one and with its successor.
func (v *View) Group(p *events.Pod) string {
	if p.Owner.Kind == events.KindStatefulSet || p.Owner.IsZero() {
		return "pod:" + p.Key
	}
	if p.Owner.Kind == events.KindReplicaSet {
		return v.WorkloadOf(p).Key
	}
	return p.Owner.String()
}

func (v *View) replicaSets(workload events.Ref, visit func(*Replicas)) {
	if r := v.podsOf[workload]; r != nil {
		visit(r)
	}
	for _, rs := range v.children[workload] {
		if r := v.podsOf[rs.Ref()]; r != nil {
			visit(r)
		}
	}
}

// Count returns how many of a workload's pods are live, and how many of those are Ready.
func (v *View) Count(workload events.Ref) (live, ready int) {
	v.replicaSets(workload, func(r *Replicas) { live, ready = live+len(r.pods), ready+r.ready })
	return live, ready
}

// PodsOf yields the live pods of a workload, in no order.
func (v *View) PodsOf(workload events.Ref) iter.Seq[*events.Pod] {
	return func(yield func(*events.Pod) bool) {
		more := true
		v.replicaSets(workload, func(r *Replicas) {
			for _, p := range r.pods {
				if more = more && yield(p); !more {
					return
				}
			}
		})
	}
}

// Wanted is how many replicas a workload should have. For a controller that
// Replank does not watch, that is how many it has or is waiting for.
func (v *View) Wanted(workload events.Ref) int {
	if w := v.Workload(workload); w != nil && w.Kind != events.KindJob {
		return w.Replicas
	}
	live, _ := v.Count(workload)
	missing := func(owner events.Ref) {
		for _, m := range v.awaiting[owner] {
			if p := v.Pod(m.Pod, m.UID); p == nil || p.Terminating() {
				live++
			}
		}
	}
	missing(workload)
	for _, rs := range v.children[workload] {
		missing(rs.Ref())
	}
	return live
}

// Successor predicts the pod that will take a pod's place.
func (v *View) Successor(p *events.Pod) fit.Pod {
	next := fit.Pod{Shape: p.Shape, Claims: p.Claims}
	owner := v.Workload(p.Owner)
	if owner == nil || owner.Template == nil {
		return next
	}
	outdated := owner.Revision != "" && p.Shape.Labels[appsv1.ControllerRevisionHashLabelKey] != owner.Revision
	key := successorKey{p.Shape.ID, owner.Template.ID, outdated}
	if next.Shape = v.memo.successors[key]; next.Shape == nil {
		next.Shape = successorShape(p.Shape, owner.Template, outdated)
		remember(&v.memo.successors, key, next.Shape)
	}
	return next
}

// successorShape lays a template over a pod that came from it or from an
// earlier one. What only the pod has may have been added at admission, and may
// be again, so demands are kept. Tolerations, which make fitting easier, are
// kept only while the template gives no sign of having changed.
func successorShape(pod, template *events.Shape, outdated bool) *events.Shape {
	next := *pod
	next.Requests = pod.Requests.Max(template.Requests)
	next.Labels = overlay(pod.Labels, template.Labels)
	next.NodeSelector = overlay(pod.NodeSelector, template.NodeSelector)
	next.Unsupported = cmp.Or(template.Unsupported, pod.Unsupported)
	next.HostPorts = union(pod.HostPorts, template.HostPorts)
	if len(template.Spread) > 0 {
		next.Spread = template.Spread
	}
	if len(template.Ephemeral) > 0 {
		next.Ephemeral = template.Ephemeral
	}
	if t := template.Affinity; t != nil {
		own := cmp.Or(pod.Affinity, &corev1.Affinity{})
		next.Affinity = &corev1.Affinity{
			NodeAffinity:    cmp.Or(t.NodeAffinity, own.NodeAffinity),
			PodAffinity:     cmp.Or(t.PodAffinity, own.PodAffinity),
			PodAntiAffinity: cmp.Or(t.PodAntiAffinity, own.PodAntiAffinity),
		}
	}
	next.Tolerations = union(pod.Tolerations, template.Tolerations)
	if outdated || !maps.Equal(next.NodeSelector, pod.NodeSelector) || len(next.Tolerations) > len(pod.Tolerations) {
		next.Tolerations = slices.DeleteFunc(slices.Clone(next.Tolerations), func(t corev1.Toleration) bool {
			_, byAdmission := next.Requests.Extended[t.Key]
			return !byAdmission && !contains(template.Tolerations, t)
		})
	}
	if next.Seal().ID == pod.ID {
		return pod
	}
	return &next
}

func overlay(under, over map[string]string) map[string]string {
	if len(over) == 0 {
		return under
	}
	both := maps.Clone(over)
	for key, value := range under {
		if _, set := over[key]; !set {
			both[key] = value
		}
	}
	return both
}

func contains[T any](all []T, one T) bool {
	return slices.ContainsFunc(all, func(other T) bool { return reflect.DeepEqual(one, other) })
}

func union[T any](a, b []T) []T {
	a = slices.Clip(a)
	for _, one := range b {
		if !contains(a, one) {
			a = append(a, one)
		}
	}
	return a
}
