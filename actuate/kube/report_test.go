package kube

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func TestSetStatusReplacesIt(t *testing.T) {
	s := newServer(t, nil)
	must(t, s.SetStatus(t.Context(), "general", policy.Status{Counts: policy.Counts{Nodes: 3}}))
	s.wantWrite("PATCH /apis/replank.dev/v1alpha1/disruptionpolicies/general/status",
		`[{op: add, path: /status, value: {nodes: 3, drifted: 0, launching: 0, draining: 0, blocked: 0}}]`)
}

func TestAnnounce(t *testing.T) {
	for home, about := range map[string]corev1.ObjectReference{
		"shop":    {APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "web-1", UID: "u"},
		"default": {APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: "general", UID: "u"},
	} {
		s := newServer(t, nil)
		object := events.Ref{Kind: events.Kind(about.Kind), Key: strings.TrimPrefix(about.Namespace+"/"+about.Name, "/")}
		must(t, s.Announce(t.Context(), actuate.Notice{Object: object, UID: "u", Warning: true, Reason: "DisruptionBlocked", Message: strings.Repeat("€", 400)}))
		var event corev1.Event
		must(t, json.Unmarshal([]byte(s.writes[0].body), &event))
		if s.writes[0].request != "POST /api/v1/namespaces/"+home+"/events" || event.InvolvedObject != about || event.Type != corev1.EventTypeWarning {
			t.Errorf("got %v", s.writes)
		}
		if len(event.Message) > maxEventMessage || strings.ContainsRune(event.Message, utf8.RuneError) {
			t.Errorf("the message has %d bytes: %q", len(event.Message), event.Message)
		}
	}
}
