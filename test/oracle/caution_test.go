//go:build e2e

package oracle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// A caution is a reason to refuse a node that the scheduler allows. In the
// first three the pod would be bound, and then might not start.
type caution string

const (
	driverMissing caution = "the volume's CSI driver has not registered on the node"
	inUse         caution = "an unshared volume is in use on another node that stays"
	zoneless      caution = "the volume is labelled with a zone and the node is not"
	misread       caution = "pod affinity is met only in a namespace that its selector excludes"
	unexplained   caution = "for no known reason"
)

// excuse works from the generated objects, and shares no code with the product.
func (w *world) excuse(pod *corev1.Pod, node *corev1.Node, misfit fit.Misfit) caution {
	if misfit == fit.AwayFromPeers && slices.ContainsFunc(pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, excludesNamespaces) {
		return misread
	}
	for _, source := range pod.Spec.Volumes {
		if source.Ephemeral != nil {
			if misfit == fit.VolumeLimit && !slices.Contains(w.drivers[node.Name], blockDriver) {
				return driverMissing
			}
			continue
		}
		v := w.volumes[source.PersistentVolumeClaim.ClaimName]
		switch {
		case misfit == fit.VolumeLimit && v.driver != "" && !slices.Contains(w.drivers[node.Name], v.driver):
			return driverMissing
		case misfit != fit.VolumeElsewhere:
		case v.labelled && node.Labels[corev1.LabelTopologyZone] == "":
			return zoneless
		case v.mode != corev1.ReadWriteMany && slices.ContainsFunc(v.users, func(n *corev1.Node) bool { return n != node && !draining(n) }):
			return inUse
		}
	}
	return unexplained
}

func excludesNamespaces(term corev1.PodAffinityTerm) bool {
	return term.NamespaceSelector != nil && slices.ContainsFunc(term.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return r.Operator == metav1.LabelSelectorOpNotIn
	})
}

func draining(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == events.TaintDraining })
}
