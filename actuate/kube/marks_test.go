package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
)

func TestSetMarks(t *testing.T) {
	expand := strings.NewReplacer(
		"ID", `uid: u, resourceVersion: "7"`, "LB", corev1.LabelNodeExcludeBalancers, "COMMAND", events.AnnotationCommand,
		"THEIRS", `{key: spot, value: "yes", effect: NoExecute, timeAdded: "2026-03-01T09:00:00Z"}`,
		"DRAINING", "{key: replank.dev/draining, effect: NoSchedule}",
		"SOFT", "{key: replank.dev/steering, effect: PreferNoSchedule}", "HARD", "{key: replank.dev/steering, effect: NoSchedule}",
	).Replace
	all := events.Marks{Command: "d-1", Draining: true, Excluded: true}
	for name, c := range map[string]struct {
		metadata, taints string
		marks            events.Marks
		patch            string
	}{
		"put on":    {"", "THEIRS", all, "{metadata: {ID, labels: {LB: replank}, annotations: {COMMAND: d-1}}, spec: {taints: [THEIRS, DRAINING]}}"},
		"unchanged": {"labels: {LB: replank}, annotations: {COMMAND: d-1}", "DRAINING, THEIRS", all, ""},
		"take off": {"labels: {LB: replank}, annotations: {COMMAND: d-1}", "DRAINING, THEIRS, SOFT", events.Marks{},
			"{metadata: {ID, labels: {LB: null}, annotations: {COMMAND: null}}, spec: {taints: [THEIRS]}}"},
		"last taint":                  {"", "SOFT", events.Marks{}, "{metadata: {ID}, spec: {taints: null}}"},
		"harden":                      {"", "SOFT", events.Marks{Steering: corev1.TaintEffectNoSchedule}, "{metadata: {ID}, spec: {taints: [HARD]}}"},
		"their exclusion is not ours": {`labels: {LB: ""}`, "", events.Marks{Excluded: true}, ""},
		"their exclusion stays":       {"labels: {LB: karpenter}", "", events.Marks{}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, map[string]string{nodesPath + "/a": expand("{metadata: {name: a, ID, " + c.metadata + "}, spec: {taints: [" + c.taints + "]}}")})
			must(t, s.SetMarks(t.Context(), actuate.Exact{Key: "a", UID: "u", Version: "7"}, c.marks))
			s.wantWrite("PATCH "+nodesPath+"/a", expand(c.patch))
		})
	}
}

func TestMarksGoOnlyOnTheNodeThatWasRead(t *testing.T) {
	s := newServer(t, map[string]string{nodesPath + "/a": `metadata: {name: a, uid: u, resourceVersion: "7"}`})
	for _, node := range []actuate.Exact{{Key: "a", UID: "u", Version: "6"}, {Key: "a", UID: "other", Version: "7"}, {Key: "gone", UID: "u", Version: "7"}} {
		wantError(t, s.SetMarks(t.Context(), node, events.Marks{Draining: true}), actuate.ErrChanged, node.Key)
	}
	s.wantWrite("", "")
}
