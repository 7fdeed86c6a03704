//go:build e2e

package oracle

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// server puts worlds on the API server, and does the chores of the controllers that are not running.
type server struct {
	t *testing.T
	client.Client
}

func (s server) create(objects ...client.Object) {
	s.t.Helper()
	for _, o := range objects {
		must(s.t, s.Create(s.t.Context(), o))
		// Admission protects volumes with a finalizer that nothing here would remove.
		if len(o.GetFinalizers()) > 0 {
			o.SetFinalizers(nil)
			must(s.t, s.Update(s.t.Context(), o))
		}
	}
}

// install leaves the world's own objects unchanged.
func (s server) install(w *world) {
	ctx := s.t.Context()
	for _, o := range w.objects {
		switch want := o.(type) {
		case *corev1.Node:
			node := want.DeepCopy()
			s.create(node)
			node.Spec.Taints = want.Spec.Taints // admission has added not-ready
			must(s.t, s.Update(ctx, node))
		case *corev1.Pod:
			pod := want.DeepCopy()
			s.create(pod)
			s.create(ephemeralClaims(pod)...)
			if want.Status.Phase != "" {
				pod.Status.Phase, pod.Status.ContainerStatuses = want.Status.Phase, want.Status.ContainerStatuses
				must(s.t, s.Status().Update(ctx, pod))
			}
			if want.DeletionTimestamp != nil {
				must(s.t, s.Delete(ctx, pod)) // it stays, since no kubelet confirms
			}
		case *corev1.PersistentVolumeClaim:
			claim := want.DeepCopy()
			if want.DeletionTimestamp == nil {
				s.create(claim)
				continue
			}
			must(s.t, s.Create(ctx, claim))
			must(s.t, s.Delete(ctx, claim)) // its finalizer keeps it
		default:
			s.create(o.DeepCopyObject().(client.Object))
		}
	}
}

// clear removes all but the fixtures.
func (s server) clear() {
	ctx := s.t.Context()
	var claims corev1.PersistentVolumeClaimList
	must(s.t, s.List(ctx, &claims))
	for _, claim := range claims.Items {
		if len(claim.Finalizers) > 0 {
			claim.Finalizers = nil
			must(s.t, s.Update(ctx, &claim))
		}
	}
	for _, namespace := range namespaces {
		must(s.t, s.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace), client.GracePeriodSeconds(0)))
		must(s.t, s.DeleteAllOf(ctx, &corev1.PersistentVolumeClaim{}, client.InNamespace(namespace)))
	}
	for _, kind := range []client.Object{&corev1.PersistentVolume{}, &storagev1.CSINode{}, &corev1.Node{}} {
		must(s.t, s.DeleteAllOf(ctx, kind))
	}
}
