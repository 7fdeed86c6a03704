package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events/policy"
)

// rights is what the actuator's writes need. A test holds deploy/rbac.yaml to it.
var rights = []authorizationv1.ResourceAttributes{
	{Verb: "get", Resource: "nodes"},
	{Verb: "patch", Resource: "nodes"},
	{Verb: "get", Resource: "pods"},
	{Verb: "patch", Resource: "pods"},
	{Verb: "delete", Resource: "pods"},
	{Verb: "create", Resource: "pods", Subresource: "eviction"},
	{Verb: "create", Resource: "events"},
	{Verb: "get", Group: "karpenter.sh", Resource: "nodepools"},
	{Verb: "get", Group: "karpenter.sh", Resource: "nodeclaims"},
	{Verb: "create", Group: "karpenter.sh", Resource: "nodeclaims"},
	{Verb: "delete", Group: "karpenter.sh", Resource: "nodeclaims"},
	{Verb: "patch", Group: policy.Resource.Group, Resource: policy.Resource.Resource, Subresource: "status"},
}

// Preflight names every right that the actuator lacks. Without it, a drain
// could begin that can be neither finished nor undone.
func (w *Writer) Preflight(ctx context.Context) error {
	var missing []string
	for _, right := range rights {
		review, err := review(ctx, w, authorizationv1.GroupName, "selfsubjectaccessreviews", authorizationv1.SelfSubjectAccessReview{
			TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
			Spec:     authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
		})
		if err != nil {
			return fmt.Errorf("ask the API server what the actuator may do: %w; check the kubeconfig and that the server is running", err)
		}
		if !review.Status.Allowed {
			missing = append(missing, right.Verb+" "+path.Join(right.Resource, right.Subresource))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("RBAC does not let the actuator %s; %s, or leave actuator out of --role", strings.Join(missing, ", "), grantHint)
	}
	return nil
}

// review sends a question that the server answers by filling in its status.
func review[Review any](ctx context.Context, w *Writer, group, resource string, question Review) (answered Review, err error) {
	data, err := send(ctx, w.rest.Post().AbsPath("/apis", group, "v1", resource).SetHeader("Content-Type", "application/json"), question)
	if err != nil {
		return answered, err
	}
	err = json.Unmarshal(data, &answered)
	return answered, err
}
