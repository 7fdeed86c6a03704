package fit

import (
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
