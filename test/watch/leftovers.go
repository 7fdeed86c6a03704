package watch

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (r *replay) leftovers() []string {
	var found []string
	for name, n := range r.nodes {
		for _, what := range r.marksOn(n) {
			found = append(found, fmt.Sprintf("node %s has %s", name, what))
		}
	}
	for name, c := range r.claims {
		switch {
		case slices.Contains(r.deleted, name):
			found = append(found, fmt.Sprintf("claim %s is still terminating", name))
		case slices.Contains(r.report.Launched, name) && len(r.workloadOn(r.nodeOf(c))) == 0:
			found = append(found, fmt.Sprintf("claim %s is spare", name))
		}
	}
	for name, p := range r.pods {
		_, marked := p.Annotations[surgeAnnotation]
		if marked || len(p.OwnerReferences) == 0 && r.deploymentOf(p) != nil {
			found = append(found, fmt.Sprintf("pod %s is surged", name))
		}
	}
	slices.Sort(found)
	return found
}

func (r *replay) marksOn(n *corev1.Node) []string {
	var marks []string
	for _, t := range n.Spec.Taints {
		if strings.HasPrefix(t.Key, taintPrefix) {
			marks = append(marks, "taint "+t.ToString())
		}
	}
	if n.Labels[corev1.LabelNodeExcludeBalancers] == exclusionValue {
		marks = append(marks, "the load-balancer exclusion")
	}
	claim := r.claimOf(n)
	if claim == nil {
		return append(marks, "no claim")
	}
	// Karpenter copies a claim's annotations to its node, so a replacement shows
	// the command that launched it. Any other command is a drain's mark.
	if command := n.Annotations[commandAnnotation]; command != "" && command != claim.Annotations[commandAnnotation] {
		marks = append(marks, "the mark of command "+command)
	}
	return marks
}
