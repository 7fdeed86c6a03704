package fit

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/replank/replank/events"
)

// nodeRule is what a pod asks of a node's labels and taints. Many shapes
// share one, and each node remembers its verdict on each.
type nodeRule struct {
	id          int
	digest      string
	required    nodeaffinity.RequiredNodeAffinity
	preferred   *nodeaffinity.PreferredSchedulingTerms
	tolerations []corev1.Toleration
	// Whether it tolerates each of our own taints.
	draining, hardSteering, softSteering bool
}

type verdict struct {
	known, selected, tolerated bool
	softTaints                 int16
	preference                 int32
}

func (c *Cluster) rule(s *events.Shape) *nodeRule {
	spec := corev1.PodSpec{NodeSelector: s.NodeSelector, Tolerations: s.Tolerations}
	if s.Affinity != nil && s.Affinity.NodeAffinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: s.Affinity.NodeAffinity}
	}
	digest := events.Digest(events.Shape{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity})
	if r := c.rules[digest]; r != nil {
		return r
	}
	r := &nodeRule{
		id: len(c.rules), digest: digest, tolerations: s.Tolerations,
		required: nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}),
	}
	if spec.Affinity != nil {
		// Terms that do not parse give no preference.
		r.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	r.draining = r.tolerates(corev1.Taint{Key: events.TaintDraining, Effect: corev1.TaintEffectNoSchedule})
	r.hardSteering = r.tolerates(corev1.Taint{Key: events.TaintSteering, Effect: corev1.TaintEffectNoSchedule})
	r.softSteering = r.tolerates(corev1.Taint{Key: events.TaintSteering, Effect: corev1.TaintEffectPreferNoSchedule})
	c.rules[digest] = r
	return r
}

func (r *nodeRule) tolerates(taint corev1.Taint) bool {
	return helpers.TolerationsTolerateTaint(logr.Discard(), r.tolerations, &taint, false)
}

func (r *nodeRule) on(n *Node) verdict {
	if r.id < len(n.verdicts) && n.verdicts[r.id].known {
		return n.verdicts[r.id]
	}
	v := verdict{known: true, tolerated: true}
	v.selected, _ = r.required.Match(n.object) // terms that do not parse match nothing
	if r.preferred != nil {
		v.preference = int32(r.preferred.Score(n.object))
	}
	for _, taint := range n.Taints {
		switch {
		case r.tolerates(taint):
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
			v.softTaints++
		default:
			v.tolerated = false
		}
	}
	if missing := r.id + 1 - len(n.verdicts); missing > 0 {
		n.verdicts = append(n.verdicts, make([]verdict, missing)...)
	}
	n.verdicts[r.id] = v
	return v
}

// barred reports whether one of our hard taints keeps the pod off.
func (r *nodeRule) barred(marks events.Marks) bool {
	return marks.Draining && !r.draining || marks.Steering == corev1.TaintEffectNoSchedule && !r.hardSteering
}
