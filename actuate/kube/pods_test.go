package kube

import (
	"net/http"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/actuate"
)

const podPath = "/api/v1/namespaces/shop/pods/web-1"

var webPod = actuate.Exact{Key: "shop/web-1", UID: "u", Version: "7"}

func TestEvictAsksOnceWithPreconditions(t *testing.T) {
	budget := failure(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, "Cannot evict pod.")
	budget.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web needs 2"}}}
	for _, c := range []struct {
		refusal *metav1.Status
		want    error
		part    string
	}{
		{nil, nil, ""},
		{budget, actuate.ErrRefused, "budget web needs 2"},
		{failure(http.StatusInternalServerError, "", "This pod has more than one PodDisruptionBudget, which"), actuate.ErrRefused, "more than one"},
		{failure(http.StatusBadRequest, "", "admission webhook denied the request"), actuate.ErrRefused, "webhook"},
		{failure(http.StatusNotFound, metav1.StatusReasonNotFound, "gone"), actuate.ErrChanged, "shop/web-1"},
		{failure(http.StatusConflict, metav1.StatusReasonConflict, "precondition failed"), actuate.ErrChanged, "precondition"},
		{failure(http.StatusInternalServerError, metav1.StatusReasonInternalError, "etcd timed out"), errOther, "etcd"},
	} {
		s := newServer(t, map[string]string{podPath: `metadata: {uid: u, resourceVersion: "7"}`})
		s.refusal = c.refusal
		wantError(t, s.Evict(t.Context(), actuate.Exact{Key: webPod.Key, UID: "u", Version: "6"}), actuate.ErrChanged, "")
		wantError(t, s.Evict(t.Context(), webPod), c.want, c.part)
		s.wantWrite("POST "+podPath+"/eviction", `{apiVersion: policy/v1, kind: Eviction, metadata: {namespace: shop, name: web-1},
			deleteOptions: {preconditions: {uid: u, resourceVersion: "7"}}}`)
	}
}

func TestDeletePodKeepsItsGracePeriod(t *testing.T) {
	s := newServer(t, nil)
	must(t, s.DeletePod(t.Context(), webPod))
	s.wantWrite("DELETE "+podPath, `{apiVersion: v1, kind: DeleteOptions, preconditions: {uid: u, resourceVersion: "7"}}`)
}

func TestSurgeAndUnsurge(t *testing.T) {
	const (
		owned    = "labels: {pod-template-hash: abc}, ownerReferences: [{kind: ReplicaSet, name: web-abc, controller: true}]"
		released = "annotations: {replank.dev/surge: web-abc/abc}"
	)
	for name, c := range map[string]struct {
		metadata string
		surge    bool
		want     error
		patch    string
	}{
		"surge":         {owned, true, nil, "labels: {pod-template-hash: null}, " + released},
		"surge again":   {released, true, nil, ""},
		"no ReplicaSet": {"labels: {pod-template-hash: abc}", true, actuate.ErrRefused, ""},
		"unsurge":       {released, false, nil, "labels: {pod-template-hash: abc}, annotations: {replank.dev/surge: null}"},
		"unsurge again": {owned, false, nil, ""},
		"garbled note":  {"annotations: {replank.dev/surge: web}", false, actuate.ErrRefused, ""},
	} {
		t.Run(name, func(t *testing.T) {
			metadata := func(fields string) string { return `metadata: {uid: u, resourceVersion: "7", ` + fields + "}" }
			s := newServer(t, map[string]string{podPath: metadata("namespace: shop, name: web-1, " + c.metadata)})
			step := s.Unsurge
			if c.surge {
				step = s.Surge
			}
			wantError(t, step(t.Context(), actuate.Exact{Key: webPod.Key, UID: "successor"}), actuate.ErrChanged, "")
			wantError(t, step(t.Context(), webPod), c.want, "")
			if c.patch != "" {
				c.patch = metadata(c.patch)
			}
			s.wantWrite("PATCH "+podPath, c.patch)
		})
	}
}
