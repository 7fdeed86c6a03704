package trim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/replank/replank/events"
)

// Node trims a node.
func Node(node *corev1.Node) *events.Node {
	fact := &events.Node{
		Name:         node.Name,
		UID:          uidOf(events.KindNode, node),
		Created:      utc(&node.CreationTimestamp),
		Labels:       node.Labels,
		Marks:        events.Marks{Command: node.Annotations[events.AnnotationCommand]},
		ProviderID:   node.Spec.ProviderID,
		Capacity:     Resources(node.Status.Capacity),
		Allocatable:  Resources(node.Status.Allocatable),
		Deleting:     node.DeletionTimestamp != nil,
		DoNotDisrupt: node.Annotations[events.AnnotationDoNotDisrupt] == "true",
		Replace:      requestOf(node.Annotations, events.AnnotationReplace),
	}
	if node.Status.Allocatable == nil {
		fact.Allocatable = fact.Capacity
	}
	if node.Labels[corev1.LabelNodeExcludeBalancers] == events.ExcludedByUs {
		fact.Marks.Excluded = true
		fact.Labels = maps.Clone(node.Labels)
		delete(fact.Labels, corev1.LabelNodeExcludeBalancers)
	}
	for _, taint := range node.Spec.Taints {
		switch taint.Key {
		case events.TaintDraining:
			fact.Marks.Draining = true
		case events.TaintSteering:
			if fact.Marks.Steering != corev1.TaintEffectNoSchedule {
				fact.Marks.Steering = taint.Effect
			}
		default:
			taint.TimeAdded = nil
			fact.Taints = append(fact.Taints, taint)
		}
	}
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if node.Spec.Unschedulable && !slices.Contains(fact.Taints, cordon) {
		fact.Taints = append(fact.Taints, cordon)
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			fact.Ready = c.Status == corev1.ConditionTrue
			fact.ReadyChanged = utc(&c.LastTransitionTime)
		}
	}
	return fact
}

// CSINode trims a node's list of storage drivers.
func CSINode(node *storagev1.CSINode) *events.CSINode {
	fact := &events.CSINode{Name: node.Name}
	for _, driver := range node.Spec.Drivers {
		if fact.Drivers == nil {
			fact.Drivers = map[string]int{}
		}
		fact.Drivers[driver.Name] = events.NoAttachLimit
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			fact.Drivers[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return fact
}
