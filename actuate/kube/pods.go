package kube

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// Evict asks once. By default client-go would wait out a 429 and ask again,
// long after the checks that allowed this eviction.
func (w *Writer) Evict(ctx context.Context, pod actuate.Exact) error {
	// The server charges the PDB before it checks the preconditions, so an
	// eviction that fails on them closes the PDB for two minutes all the same.
	if _, err := w.readPod(ctx, pod); err != nil {
		return explain(err, "evict Pod", pod.Key)
	}
	namespace, name, _ := strings.Cut(pod.Key, "/")
	eviction := policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: namespace, Name: name},
		DeleteOptions: deleteOptions(pod),
	}
	request := w.rest.Post().Namespace(namespace).Resource("pods").Name(name).SubResource("eviction")
	_, err := send(ctx, request.SetHeader("Content-Type", "application/json").MaxRetries(0), eviction)
	// Overlapping PDBs are refused with a 500.
	if apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "more than one PodDisruptionBudget") {
		if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
			err = fmt.Errorf("%w %s", err, cause.Message) // only the cause names the PDB
		}
		err = fmt.Errorf("%w: %w", actuate.ErrRefused, err)
	}
	return explain(err, "evict Pod", pod.Key)
}

// DeletePod returns ErrChanged if the pod is gone, as Evict does.
func (w *Writer) DeletePod(ctx context.Context, pod actuate.Exact) error {
	namespace, name, _ := strings.Cut(pod.Key, "/")
	err := w.rest.Delete().Namespace(namespace).Resource("pods").Name(name).Body(deleteOptions(pod)).MaxRetries(0).Do(ctx).Error()
	return explain(err, "delete Pod", pod.Key)
}

// Surge takes off the label that the pod's ReplicaSet selects it by, and notes how to put it back.
func (w *Writer) Surge(ctx context.Context, pod actuate.Exact) error {
	return explain(w.relabel(ctx, pod, release), "surge Pod", pod.Key)
}

// Unsurge puts the label back. The ReplicaSet adopts the pod and removes a spare one:
// the successor while that is not Ready, and afterwards either.
func (w *Writer) Unsurge(ctx context.Context, pod actuate.Exact) error {
	return explain(w.relabel(ctx, pod, giveBack), "unsurge Pod", pod.Key)
}

// Touch puts an annotation on the pod and takes it off again.
func (w *Writer) Touch(ctx context.Context, pod actuate.Exact) error {
	annotate := func(value *string) *metaPatch {
		return &metaPatch{UID: types.UID(pod.UID), Annotations: map[string]*string{events.AnnotationTouch: value}}
	}
	err := w.relabel(ctx, pod, func(*corev1.Pod) (*metaPatch, error) { return annotate(&pod.Version), nil })
	if err == nil {
		namespace, name, _ := strings.Cut(pod.Key, "/")
		_, err = send(ctx, w.rest.Patch(types.MergePatchType).Namespace(namespace).Resource("pods").Name(name), mergePatch{Metadata: *annotate(nil)})
	}
	return explain(err, "touch Pod", pod.Key)
}

func (w *Writer) readPod(ctx context.Context, want actuate.Exact) (*corev1.Pod, error) {
	namespace, name, _ := strings.Cut(want.Key, "/")
	pod, err := w.core.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil && !matches(want, &pod.ObjectMeta) {
		err = actuate.ErrChanged
	}
	return pod, err
}

// relabel patches a pod as change says, unless that returns nil.
func (w *Writer) relabel(ctx context.Context, want actuate.Exact, change func(*corev1.Pod) (*metaPatch, error)) error {
	pod, err := w.readPod(ctx, want)
	if err != nil {
		return err
	}
	patch, err := change(pod)
	if patch == nil {
		return err
	}
	patch.UID, patch.ResourceVersion = pod.UID, pod.ResourceVersion
	_, err = send(ctx, w.rest.Patch(types.MergePatchType).Namespace(pod.Namespace).Resource("pods").Name(pod.Name), mergePatch{Metadata: *patch})
	return err
}

func release(pod *corev1.Pod) (*metaPatch, error) {
	if _, surged := pod.Annotations[events.AnnotationSurge]; surged {
		return nil, nil
	}
	owner, hash := metav1.GetControllerOf(pod), pod.Labels[hashLabel]
	if owner == nil || owner.Kind != string(events.KindReplicaSet) || hash == "" {
		return nil, fmt.Errorf("%w: it does not belong to a ReplicaSet by its %s label", actuate.ErrRefused, hashLabel)
	}
	return &metaPatch{
		Labels:      map[string]*string{hashLabel: nil},
		Annotations: map[string]*string{events.AnnotationSurge: new(owner.Name + "/" + hash)},
	}, nil
}

func giveBack(pod *corev1.Pod) (*metaPatch, error) {
	note, surged := pod.Annotations[events.AnnotationSurge]
	if !surged {
		return nil, nil
	}
	_, hash, _ := strings.Cut(note, "/")
	if hash == "" {
		return nil, fmt.Errorf("%w: its %s is %q, want REPLICASET/HASH", actuate.ErrRefused, events.AnnotationSurge, note)
	}
	return &metaPatch{
		Labels:      map[string]*string{hashLabel: &hash},
		Annotations: map[string]*string{events.AnnotationSurge: nil},
	}, nil
}
