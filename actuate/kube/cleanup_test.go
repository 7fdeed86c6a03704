package kube

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func serveLists(t *testing.T, path, items string) *server {
	objects := map[string]string{podsPath: "items: []", claimsPath: "items: []", nodesPath: "items: []", poolsPath: "items: []"}
	objects[path] = "items: [" + items + "]"
	return newServer(t, objects)
}

func TestCleanup(t *testing.T) {
	const id = `uid: u, resourceVersion: "7"`
	for name, c := range map[string]struct{ path, item, request, patch string }{
		"node": {nodesPath, `{metadata: {name: a, ID, labels: {node.kubernetes.io/exclude-from-external-load-balancers: replank},
			annotations: {replank.dev/command: d-1, replank.dev/replace: old, theirs: x}},
			spec: {taints: [{key: replank.dev/draining, effect: NoSchedule}, {key: gpu, effect: NoSchedule}, {key: replank.dev/steering, effect: PreferNoSchedule}]}}`,
			nodesPath + "/a", `{metadata: {ID, labels: {node.kubernetes.io/exclude-from-external-load-balancers: null},
			annotations: {replank.dev/command: null, replank.dev/replace: null}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}}`},
		"someone else's exclusion": {nodesPath, `{metadata: {name: a, ID, labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}}`, "", ""},
		"surged pod": {podsPath, `{metadata: {name: a, namespace: shop, ID, annotations: {replank.dev/surge: web-5d/5d, replank.dev/touch: "6"}}}`,
			"/api/v1/namespaces/shop/pods/a", `{metadata: {ID, labels: {pod-template-hash: 5d}, annotations: {replank.dev/surge: null, replank.dev/touch: null}}}`},
		"a pod owner's wishes": {podsPath, `{metadata: {name: a, namespace: shop, ID, annotations: {replank.dev/window: "0 9 * * *; 1h"}}}`, "", ""},
		"claim": {claimsPath, `{metadata: {name: a, ID, annotations: {replank.dev/command: a}}, spec: {taints: [{key: replank.dev/steering, effect: PreferNoSchedule}]}}`,
			claimsPath + "/a", `{metadata: {ID, annotations: {replank.dev/command: null}}}`},
		"pool": {poolsPath, `{metadata: {name: a, ID, annotations: {replank.dev/pause: x}}}`, poolsPath + "/a", `{metadata: {ID, annotations: {replank.dev/pause: null}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			expand := strings.NewReplacer("ID", id, "\n\t\t\t", " ").Replace
			s := serveLists(t, c.path, expand(c.item))
			var foreseen, removed []Trace
			must(t, s.Cleanup(t.Context(), true, func(trace Trace) { foreseen = append(foreseen, trace) }))
			s.wantWrite("", "")
			must(t, s.Cleanup(t.Context(), false, func(trace Trace) { removed = append(removed, trace) }))
			s.wantWrite("PATCH "+c.request, expand(c.patch))
			if !cmp.Equal(foreseen, removed) || len(removed) != len(s.writes) || len(removed) > 0 && removed[0].Booting != (name == "claim") {
				t.Errorf("the dry run reported %v, and the real one %v", foreseen, removed)
			}
		})
	}
}

func TestCleanupGoesOnPastAFailure(t *testing.T) {
	s := serveLists(t, poolsPath, `{metadata: {name: a, annotations: {replank.dev/pause: x}}}, {metadata: {name: b, annotations: {replank.dev/abort: x}}}`)
	s.refusal = failure(http.StatusForbidden, metav1.StatusReasonForbidden, "no")
	err := s.Cleanup(t.Context(), false, func(trace Trace) { t.Errorf("%v was not removed", trace) })
	wantError(t, err, errOther, "clean NodePool a: no\nclean NodePool b: no")
}
