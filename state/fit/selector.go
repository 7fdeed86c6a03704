package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// asSelector selects nothing for an absent or malformed selector.
func asSelector(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// withKeys narrows a selector by matchLabelKeys and mismatchLabelKeys. The API
// server has done so already for a pod that exists, and doing it twice is harmless.
func withKeys(s *metav1.LabelSelector, own map[string]string, same, different []string) labels.Selector {
	if s == nil {
		return labels.Nothing()
	}
	s = s.DeepCopy()
	add := func(keys []string, op metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, has := own[key]; has {
				s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: []string{value}})
			}
		}
	}
	add(same, metav1.LabelSelectorOpIn)
	add(different, metav1.LabelSelectorOpNotIn)
	return asSelector(s)
}

// loosely reads terms as kube-scheduler 1.34 does for the pod that it is placing:
// a namespace selector that no label is needed for, such as NotIn, selects every
// namespace. The API says otherwise, so a pod fits only if it does under both readings.
func loosely(terms ...corev1.PodAffinityTerm) []corev1.PodAffinityTerm {
	terms = slices.Clone(terms)
	for i := range terms {
		if asSelector(terms[i].NamespaceSelector).Matches(labels.Set{}) {
			terms[i].NamespaceSelector = &metav1.LabelSelector{}
		}
	}
	return terms
}

func both(a, b labels.Selector) labels.Selector {
	requirements, selects := b.Requirements()
	if !selects {
		return b
	}
	return a.Add(requirements...)
}

// describe tells "nothing" from "everything", which both print as empty.
func describe(s labels.Selector) string {
	if _, selects := s.Requirements(); !selects {
		return "<none>"
	}
	return s.String()
}
