package kube

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// maxEventMessage is the API's limit, in bytes.
const maxEventMessage = 1024

// SetStatus uses a JSON patch, because a merge would keep the fields that status leaves out.
func (w *Writer) SetStatus(ctx context.Context, name string, status policy.Status) error {
	type operation struct {
		Op    string        `json:"op"`
		Path  string        `json:"path"`
		Value policy.Status `json:"value"`
	}
	request := w.rest.Patch(types.JSONPatchType).AbsPath(policiesPath).Name(name).SubResource("status")
	_, err := send(ctx, request, []operation{{Op: "add", Path: "/status", Value: status}})
	return explain(err, "set the status of "+policy.Kind, name)
}

// Announce puts an Event about a cluster-scoped object in the default namespace, where kubectl looks for it.
func (w *Writer) Announce(ctx context.Context, notice actuate.Notice) error {
	about := corev1.ObjectReference{
		APIVersion: apiVersion(notice.Object.Kind), Kind: string(notice.Object.Kind), Name: notice.Object.Key, UID: types.UID(notice.UID),
	}
	home := metav1.NamespaceDefault
	if namespace, name, namespaced := strings.Cut(notice.Object.Key, "/"); namespaced {
		home, about.Namespace, about.Name = namespace, namespace, name
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "replank-"},
		InvolvedObject: about,
		Type:           corev1.EventTypeNormal,
		Reason:         notice.Reason,
		Message:        strings.ToValidUTF8(notice.Message[:min(len(notice.Message), maxEventMessage)], ""),
		Source:         corev1.EventSource{Component: "replank"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if notice.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := w.core.Events(home).Create(ctx, event, metav1.CreateOptions{})
	return explain(err, "send an Event about", notice.Object.String())
}

func apiVersion(kind events.Kind) string {
	switch kind {
	case events.KindNodeClaim, events.KindNodePool:
		return karpenterAPI
	case events.KindPolicy:
		return policy.Resource.GroupVersion().String()
	}
	return "v1"
}
