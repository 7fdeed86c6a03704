//go:build e2e

package provider

import (
	"context"
	"errors"
	"path"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// registerNodes gives each launched claim a Node until the test ends, as its
// kubelet would: moto's instances do not boot. kwok then makes the Node Ready.
func registerNodes(t *testing.T, api client.Client) {
	ctx, stopped := t.Context(), make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			if err := registerLaunched(ctx, api); err != nil && ctx.Err() == nil {
				t.Errorf("register nodes: %v", err)
				return
			}
		}
	}()
}

func registerLaunched(ctx context.Context, api client.Client) error {
	var claims karpv1.NodeClaimList
	err := api.List(ctx, &claims)
	for _, claim := range claims.Items {
		if claim.Status.ProviderID != "" && claim.Status.NodeName == "" && claim.DeletionTimestamp == nil {
			err = errors.Join(err, client.IgnoreAlreadyExists(api.Create(ctx, nodeFor(&claim))))
		}
	}
	return err
}

// nodeFor leaves the claim's labels and taints for Karpenter to copy at registration.
func nodeFor(claim *karpv1.NodeClaim) *corev1.Node {
	name := path.Base(claim.Status.ProviderID)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Spec:       corev1.NodeSpec{ProviderID: claim.Status.ProviderID, Taints: []corev1.Taint{karpv1.UnregisteredNoExecuteTaint}},
		Status:     corev1.NodeStatus{Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable},
	}
}
