package watch

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// What Replank puts on objects. These are spelled out here, not imported, so
// that renaming one in the product fails a test.
const (
	DrainTaint        = "replank.dev/draining"
	taintPrefix       = "replank.dev/"
	commandAnnotation = "replank.dev/command"
	surgeAnnotation   = "replank.dev/surge"
	exclusionValue    = "replank"
)

// The predicates below accept nil, for an object that does not exist.

func draining(n *corev1.Node) bool {
	return n != nil && slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == DrainTaint && t.Effect == corev1.TaintEffectNoSchedule
	})
}

func nodeReady(n *corev1.Node) bool {
	return n != nil && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// workload reports whether the pod needs its node, as it does while it terminates.
func workload(p *corev1.Pod) bool {
	if p == nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
		return false
	}
	owner := metav1.GetControllerOf(p)
	return owner == nil || owner.Kind != "DaemonSet"
}

func alive(p *corev1.Pod) bool { return p != nil && p.DeletionTimestamp == nil }

func serving(p *corev1.Pod) bool {
	return alive(p) && hasCondition(p, corev1.PodReady, corev1.ConditionTrue, "")
}

// replica reports whether a ReplicaSet counts the pod. A surged pod still
// serves, but its successor is already on the way.
func replica(p *corev1.Pod) bool {
	return alive(p) && p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != ""
}

// evicted relies on the condition that the Eviction API sets before it deletes.
func evicted(p *corev1.Pod) bool {
	return hasCondition(p, corev1.DisruptionTarget, corev1.ConditionTrue, "EvictionByEvictionAPI")
}

func unschedulable(p *corev1.Pod) bool {
	return hasCondition(p, corev1.PodScheduled, corev1.ConditionFalse, corev1.PodReasonUnschedulable)
}

// hasCondition takes an empty reason to mean any.
func hasCondition(p *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus, reason string) bool {
	return p != nil && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == status && (reason == "" || c.Reason == reason)
	})
}

// selector cannot fail on what the API server has validated.
func selector(s *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		panic(err)
	}
	return parsed
}
