package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/replank/replank/events"
)

// Requests changes an operator's annotations on one object, by name. A nil request is removed.
type Requests map[string]*events.Request

// RequestOfPool annotates a NodePool, outside its template, so that no node drifts.
func (w *Writer) RequestOfPool(ctx context.Context, pool *events.NodePool, requests Requests) error {
	return explain(w.annotate(ctx, poolsPath, pool.Name, pool.UID, requests), "annotate NodePool", pool.Name)
}

// RequestOfNode annotates a Node.
func (w *Writer) RequestOfNode(ctx context.Context, node *events.Node, requests Requests) error {
	return explain(w.annotate(ctx, nodesPath, node.Name, node.UID, requests), "annotate Node", node.Name)
}

func (w *Writer) annotate(ctx context.Context, path, name, uid string, requests Requests) error {
	patch := mergePatch{Metadata: metaPatch{UID: types.UID(uid), Annotations: map[string]*string{}}}
	for annotation, request := range requests {
		patch.Metadata.Annotations[annotation] = nil
		if request != nil {
			text, err := json.Marshal(request)
			if err != nil {
				return err
			}
			patch.Metadata.Annotations[annotation] = new(string(text))
		}
	}
	_, err := send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(path).Name(name), patch)
	return err
}

// NewRequest says who asks and when, both according to the API server: a
// laptop's clock that runs ahead would make a resume lift halts still to come.
func (w *Writer) NewRequest(ctx context.Context, note string) (events.Request, error) {
	self, err := review(ctx, w, authenticationv1.GroupName, "selfsubjectreviews", authenticationv1.SelfSubjectReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectReview"},
	})
	if err != nil {
		return events.Request{}, fmt.Errorf("ask the API server who you are: %w", err)
	}
	return events.Request{By: self.Status.UserInfo.Username, At: cmp.Or(self.CreationTimestamp.Time, time.Now()).UTC(), Note: note}, nil
}
