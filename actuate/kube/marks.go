package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
)

// nodeSpecPatch replaces the whole list, so it is only safe with a resourceVersion.
type nodeSpecPatch struct {
	Taints []corev1.Taint `json:"taints"`
}

// SetMarks writes nothing if the node has these marks already.
func (w *Writer) SetMarks(ctx context.Context, node actuate.Exact, marks events.Marks) error {
	return explain(w.setMarks(ctx, node, marks), "mark Node", node.Key)
}

func (w *Writer) setMarks(ctx context.Context, want actuate.Exact, marks events.Marks) error {
	node, err := w.core.Nodes().Get(ctx, want.Key, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !matches(want, &node.ObjectMeta) {
		return actuate.ErrChanged
	}
	patch := mergePatch{
		Metadata: metaPatch{
			UID: node.UID, ResourceVersion: node.ResourceVersion,
			Labels: exclusionChange(node, marks), Annotations: commandChange(node, marks),
		},
		Spec: taintChange(node, marks),
	}
	if patch.Spec == nil && patch.Metadata.Labels == nil && patch.Metadata.Annotations == nil {
		return nil
	}
	_, err = send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(nodesPath).Name(node.Name), patch)
	return err
}

// exclusionChange leaves someone else's label alone: it excludes the node just as well, and is theirs to remove.
func exclusionChange(node *corev1.Node, marks events.Marks) map[string]*string {
	switch value, has := node.Labels[corev1.LabelNodeExcludeBalancers]; {
	case marks.Excluded && !has:
		return map[string]*string{corev1.LabelNodeExcludeBalancers: new(events.ExcludedByUs)}
	case !marks.Excluded && value == events.ExcludedByUs:
		return map[string]*string{corev1.LabelNodeExcludeBalancers: nil}
	}
	return nil
}

func commandChange(node *corev1.Node, marks events.Marks) map[string]*string {
	switch marks.Command {
	case node.Annotations[events.AnnotationCommand]:
		return nil
	case "":
		return map[string]*string{events.AnnotationCommand: nil}
	}
	return map[string]*string{events.AnnotationCommand: &marks.Command}
}

func taintChange(node *corev1.Node, marks events.Marks) *nodeSpecPatch {
	var missing []corev1.Taint
	if marks.Draining {
		missing = append(missing, corev1.Taint{Key: events.TaintDraining, Effect: corev1.TaintEffectNoSchedule})
	}
	if marks.Steering != "" {
		missing = append(missing, corev1.Taint{Key: events.TaintSteering, Effect: marks.Steering})
	}
	var kept []corev1.Taint
	for _, taint := range node.Spec.Taints {
		if i := slices.IndexFunc(missing, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		} else if taint.Key == events.TaintDraining || taint.Key == events.TaintSteering {
			continue
		}
		kept = append(kept, taint)
	}
	if len(missing) == 0 && len(kept) == len(node.Spec.Taints) {
		return nil
	}
	return &nodeSpecPatch{Taints: append(kept, missing...)}
}
