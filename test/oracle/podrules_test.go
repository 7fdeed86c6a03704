//go:build e2e

package oracle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, rackLabel}

func expression(key string, op metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: op, Values: values}}}
}

// podSelector never names "version", which is left for matchLabelKeys.
func (w *world) podSelector(pod *corev1.Pod) *metav1.LabelSelector {
	if w.chance(45) {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.Labels["app"]}}
	}
	return pick(w,
		&metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(w, apps...)}},
		expression("app", metav1.LabelSelectorOpIn, some(w, 2, apps...)...),
		expression("app", metav1.LabelSelectorOpNotIn, some(w, 2, apps...)...),
		expression("app", pick(w, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)),
		&metav1.LabelSelector{},
		nil,
	)
}

func (w *world) labelKeys() []string { return some(w, 2, "version", "absent") }

func (w *world) affinityTerm(pod *corev1.Pod) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{
		TopologyKey: pick(w, corev1.LabelHostname, pick(w, topologyKeys...), pick(w, topologyKeys...)), LabelSelector: w.podSelector(pod),
	}
	if w.chance(25) {
		term.Namespaces = some(w, 2, namespaces...)
	}
	if w.chance(30) {
		term.NamespaceSelector = pick(w,
			&metav1.LabelSelector{},
			expression("team", metav1.LabelSelectorOpIn, pick(w, "red", "blue")),
			expression("team", metav1.LabelSelectorOpNotIn, "red"),
			expression(corev1.LabelMetadataName, metav1.LabelSelectorOpIn, pick(w, namespaces...)),
		)
	}
	switch {
	case term.LabelSelector == nil:
	case w.chance(25):
		term.MatchLabelKeys = w.labelKeys()
	case w.chance(20):
		term.MismatchLabelKeys = w.labelKeys()
	}
	return term
}

func (w *world) podAffinity(pod *corev1.Pod) {
	terms := &ensure(&ensure(&pod.Spec.Affinity).PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	for range pick(w, 1, 1, 2) {
		*terms = append(*terms, w.affinityTerm(pod))
	}
}

func (w *world) podAntiAffinity(pod *corev1.Pod) {
	terms := &ensure(&ensure(&pod.Spec.Affinity).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	for range pick(w, 1, 1, 2) {
		*terms = append(*terms, w.affinityTerm(pod))
	}
}

// addSpread adds a constraint, in place of any with the same key and action, and returns it.
func (w *world) addSpread(pod *corev1.Pod, action corev1.UnsatisfiableConstraintAction) *corev1.TopologySpreadConstraint {
	c := corev1.TopologySpreadConstraint{
		TopologyKey: pick(w, topologyKeys...), MaxSkew: pick[int32](w, 1, 1, 2), WhenUnsatisfiable: action, LabelSelector: w.podSelector(pod),
	}
	if c.LabelSelector != nil && w.chance(30) {
		c.MatchLabelKeys = w.labelKeys()
	}
	all := append(slices.DeleteFunc(pod.Spec.TopologySpreadConstraints, func(o corev1.TopologySpreadConstraint) bool {
		return o.TopologyKey == c.TopologyKey && o.WhenUnsatisfiable == action
	}), c)
	pod.Spec.TopologySpreadConstraints = all
	return &all[len(all)-1]
}

func (w *world) spread(pod *corev1.Pod) {
	for range 1 + w.IntN(2) {
		w.addSpread(pod, corev1.DoNotSchedule)
	}
}

func (w *world) spreadWithMinDomains(pod *corev1.Pod) {
	w.addSpread(pod, corev1.DoNotSchedule).MinDomains = new(pick[int32](w, 2, 3, 4, 20))
}

// spreadWithPolicies also narrows the nodes, or the affinity policy would have nothing to honour.
func (w *world) spreadWithPolicies(pod *corev1.Pod) {
	c := w.addSpread(pod, corev1.DoNotSchedule)
	policies := []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	c.NodeAffinityPolicy, c.NodeTaintsPolicy = pick(w, policies...), pick(w, policies[1:]...)
	if w.chance(70) {
		allowNodes(pod, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{w.nodeExpression()}})
	}
}

func (w *world) preferences(pod *corev1.Pod) {
	weighted := func() []corev1.WeightedPodAffinityTerm {
		return []corev1.WeightedPodAffinityTerm{{Weight: 1 + w.Int32N(100), PodAffinityTerm: w.affinityTerm(pod)}}
	}
	for _, give := range some(w, 2,
		func() { w.addSpread(pod, corev1.ScheduleAnyway) },
		func() {
			ensure(&ensure(&pod.Spec.Affinity).PodAffinity).PreferredDuringSchedulingIgnoredDuringExecution = weighted()
		},
		func() {
			ensure(&ensure(&pod.Spec.Affinity).PodAntiAffinity).PreferredDuringSchedulingIgnoredDuringExecution = weighted()
		},
		func() {
			ensure(&ensure(&pod.Spec.Affinity).NodeAffinity).PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{
				Weight: 1 + w.Int32N(100), Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{w.nodeExpression()}},
			}}
		},
	) {
		give()
	}
}
