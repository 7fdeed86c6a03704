//go:build e2e

package oracle

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (w *world) tolerations(pod *corev1.Pod) {
	for _, taint := range some(w, 5, taints...) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, pick(w,
			corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect},
			corev1.Toleration{Key: taint.Key, Value: taint.Value, Operator: corev1.TolerationOpEqual},
			corev1.Toleration{Key: taint.Key, Value: "other"},
			corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists},
			corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
			corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: pick(w, taint.Effect, taint.Effect, "")},
		))
	}
}

func (w *world) nodeSelector(pod *corev1.Pod) {
	pod.Spec.NodeSelector = pick(w,
		map[string]string{diskLabel: pick(w, disks...)},
		map[string]string{corev1.LabelTopologyZone: pick(w, zones...)},
		map[string]string{rackLabel: ""},
		map[string]string{diskLabel: pick(w, disks...), corev1.LabelTopologyZone: pick(w, zones...)},
	)
}

func (w *world) nodeExpression() corev1.NodeSelectorRequirement {
	return pick(w,
		corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: some(w, 2, zones...)},
		corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: some(w, 2, zones...)},
		corev1.NodeSelectorRequirement{Key: diskLabel, Operator: corev1.NodeSelectorOpNotIn, Values: some(w, 1, disks...)},
		corev1.NodeSelectorRequirement{Key: rackLabel, Operator: corev1.NodeSelectorOpExists},
		corev1.NodeSelectorRequirement{Key: diskLabel, Operator: corev1.NodeSelectorOpDoesNotExist},
	)
}

func (w *world) nodeAffinity(pod *corev1.Pod) {
	for range 1 + w.IntN(2) {
		var term corev1.NodeSelectorTerm
		for range pick(w, 0, 1, 1, 1, 2, 2) { // an empty term matches nothing
			term.MatchExpressions = append(term.MatchExpressions, w.nodeExpression())
		}
		allowNodes(pod, term)
	}
}

func (w *world) nodeAffinityByNumber(pod *corev1.Pod) {
	allowNodes(pod, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{
		Key: generationLabel, Operator: pick(w, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: some(w, 1, "5", "6", "10"),
	}}})
}

func (w *world) nodeAffinityByName(pod *corev1.Pod) {
	for _, node := range some(w, 2, w.nodes...) {
		term := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{
			Key: metav1.ObjectNameField, Operator: pick(w, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: []string{node.Name},
		}}}
		if w.chance(30) {
			term.MatchExpressions = append(term.MatchExpressions, w.nodeExpression())
		}
		allowNodes(pod, term)
	}
}

func allowNodes(pod *corev1.Pod, term corev1.NodeSelectorTerm) {
	required := ensure(&ensure(&ensure(&pod.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
	required.NodeSelectorTerms = append(required.NodeSelectorTerms, term)
}

// ensure fills an optional field if it is nil, and returns it.
func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}
