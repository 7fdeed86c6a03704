package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/replank/replank/events"
)

const (
	podsPath = "/api/v1/pods"
	pageSize = "500"
	// metadataOnly spares the server and us the pods' specs.
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Claims come before nodes, because Karpenter copies a claim's annotations to its node.
var tracedKinds = []struct {
	kind        events.Kind
	path        string
	annotations []string
}{
	{events.KindPod, podsPath, []string{events.AnnotationTouch}},
	{events.KindNodeClaim, claimsPath, []string{events.AnnotationCommand}},
	{events.KindNode, nodesPath, []string{events.AnnotationCommand, events.AnnotationReplace}},
	{events.KindNodePool, poolsPath, []string{events.AnnotationPause, events.AnnotationAbort, events.AnnotationResume, events.AnnotationApprove}},
}

// A Trace is what Replank, or its steering commands, left on one object.
type Trace struct {
	Object events.Ref
	// Marks names each taint, label and annotation.
	Marks []string
	// Booting is set for a claim whose node has yet to get our taint from the claim's spec, which cannot be changed.
	Booting bool
}

// traced has the fields that matter of all four kinds.
type traced struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
	Status struct {
		NodeName string `json:"nodeName"`
	} `json:"status"`
}

// Cleanup removes every trace, unless it is a dry run, and reports each. A surged pod
// is given back to its ReplicaSet. An object that fails does not stop the rest.
func (w *Writer) Cleanup(ctx context.Context, dryRun bool, report func(Trace)) (err error) {
	for _, k := range tracedKinds {
		var failures error
		listErr := w.eachObject(ctx, k.path, func(object *traced) {
			trace := Trace{Object: events.Ref{Kind: k.kind, Key: path.Join(object.Namespace, object.Name)}}
			trace.Booting = k.kind == events.KindNodeClaim && object.DeletionTimestamp == nil && object.Status.NodeName == "" &&
				slices.ContainsFunc(object.Spec.Taints, isOurs)
			var failed error
			trace.Marks, failed = w.erase(ctx, k.path, object, dryRun, func(o *traced) (mergePatch, []string, error) { return erasure(k.kind, k.annotations, o) })
			if failed != nil {
				failures = errors.Join(failures, fmt.Errorf("clean %s %s: %w", k.kind, trace.Object.Key, failed))
			} else if len(trace.Marks) > 0 || trace.Booting {
				report(trace)
			}
		})
		if err = errors.Join(err, failures); listErr != nil {
			err = errors.Join(err, fmt.Errorf("list %ss: %w", k.kind, listErr))
		}
	}
	return err
}

func (w *Writer) eachObject(ctx context.Context, collection string, visit func(*traced)) error {
	for next := ""; ; {
		request := w.rest.Get().AbsPath(collection).Param("limit", pageSize).Param("continue", next)
		if collection == podsPath {
			request.SetHeader("Accept", metadataOnly)
		}
		data, err := answer(request.Do(ctx))
		if err != nil {
			return err
		}
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []*traced       `json:"items"`
		}
		if err := json.Unmarshal(data, &page); err != nil {
			return err
		}
		for _, object := range page.Items {
			visit(object)
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

// erase patches the version that it read, and reads again if that has changed.
func (w *Writer) erase(ctx context.Context, collection string, object *traced, dryRun bool, plan func(*traced) (mergePatch, []string, error)) (marks []string, err error) {
	if object.Namespace != "" {
		collection = path.Join(path.Dir(collection), "namespaces", object.Namespace, path.Base(collection))
	}
	name := object.Name
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if object == nil {
			if object, err = get[traced](ctx, w, collection, name); err != nil {
				return err
			}
		}
		var patch mergePatch
		if patch, marks, err = plan(object); err != nil || len(marks) == 0 || dryRun {
			return err
		}
		object = nil
		_, err = send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(collection).Name(name), patch)
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return marks, err
}

func erasure(kind events.Kind, annotations []string, o *traced) (patch mergePatch, marks []string, err error) {
	patch.Metadata = metaPatch{UID: o.UID, ResourceVersion: o.ResourceVersion, Annotations: map[string]*string{}}
	switch kind {
	case events.KindPod:
		back, err := giveBack(&corev1.Pod{ObjectMeta: o.ObjectMeta})
		if err != nil {
			return patch, nil, err
		}
		if back != nil {
			patch.Metadata.Labels, patch.Metadata.Annotations = back.Labels, back.Annotations
		}
	case events.KindNode:
		node := &corev1.Node{ObjectMeta: o.ObjectMeta, Spec: corev1.NodeSpec{Taints: o.Spec.Taints}}
		patch.Spec = taintChange(node, events.Marks{})
		for _, taint := range o.Spec.Taints {
			if isOurs(taint) {
				marks = append(marks, "taint "+taint.ToString())
			}
		}
		if patch.Metadata.Labels = exclusionChange(node, events.Marks{}); patch.Metadata.Labels != nil {
			marks = append(marks, "label "+corev1.LabelNodeExcludeBalancers)
		}
	}
	for _, name := range annotations {
		if _, has := o.Annotations[name]; has {
			patch.Metadata.Annotations[name] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(patch.Metadata.Annotations)) {
		marks = append(marks, "annotation "+name)
	}
	return patch, marks, nil
}

func isOurs(taint corev1.Taint) bool {
	return taint.Key == events.TaintDraining || taint.Key == events.TaintSteering
}
