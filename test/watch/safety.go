package watch

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

func (r *replay) checkEmpty(deleted, node string) {
	if pods := r.workloadOn(node); len(pods) > 0 {
		r.breach(DrainedFirst, "%s was deleted under %v", deleted, pods)
	}
}

func (r *replay) checkProtection(p *corev1.Pod) {
	if p.Annotations[karpv1.DoNotDisruptAnnotationKey] == "true" {
		r.breach(Protection, "pod %s was removed from %s", p.Name, p.Spec.NodeName)
	}
}

// checkAdmitted closes a loophole: evictions without the taint would escape the
// budget and the pace.
func (r *replay) checkAdmitted(p *corev1.Pod) {
	if !draining(r.nodes[p.Spec.NodeName]) {
		r.breach(AdmittedFirst, "pod %s was evicted from %s, which has no drain taint", p.Name, p.Spec.NodeName)
	}
}

func (r *replay) checkOutage(p *corev1.Pod) {
	d := r.deploymentOf(p)
	if d != nil && *d.Spec.Replicas > 0 && r.count(selector(d.Spec.Selector), serving) == 0 {
		r.breach(NoOutage, "Deployment %s lost its last ready pod, %s", d.Name, p.Name)
	}
}

// checkPDBs counts pods instead of trusting a PDB's status, and does not care how
// the pod was removed, so it also catches a plain delete.
func (r *replay) checkPDBs(p *corev1.Pod) {
	d := r.deploymentOf(p)
	if d == nil || !serving(p) {
		return
	}
	for _, pdb := range r.pdbs {
		covered := selector(pdb.Spec.Selector)
		if !covered.Matches(labels.Set(p.Labels)) {
			continue
		}
		if left, want := r.count(covered, serving), mustStay(pdb, int(*d.Spec.Replicas)); left < want {
			r.breach(WithinPDB, "removing %s left %d ready pods, and PDB %s wants %d", p.Name, left, pdb.Name, want)
		}
	}
}

func mustStay(pdb *policyv1.PodDisruptionBudget, replicas int) int {
	if pdb.Spec.MaxUnavailable != nil {
		return replicas - scale(*pdb.Spec.MaxUnavailable, replicas)
	}
	return scale(*pdb.Spec.MinAvailable, replicas)
}

// scale rounds a percentage up, as PDBs and Karpenter's budgets both do.
func scale(amount intstr.IntOrString, total int) int {
	n, err := intstr.GetScaledValueFromIntOrPercent(&amount, total, true)
	if err != nil {
		panic(err)
	}
	return n
}
