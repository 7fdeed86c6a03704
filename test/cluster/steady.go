package cluster

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Steady returns nil if every node is initialized, every pod is Ready and every
// PDB has noticed. Otherwise it names one thing that is missing.
func (p *Pool) Steady(ctx context.Context) error {
	var (
		deployments appsv1.DeploymentList
		agents      appsv1.DaemonSetList
		pdbs        policyv1.PodDisruptionBudgetList
	)
	list := func(l client.ObjectList) error { return p.cluster.Client.List(ctx, l, client.InNamespace(p.Name)) }
	claims, err := p.Claims(ctx)
	if err := errors.Join(err, list(&deployments), list(&agents), list(&pdbs)); err != nil {
		return err
	}
	for _, c := range claims {
		if !c.StatusConditions().IsTrue(karpv1.ConditionTypeInitialized) {
			return fmt.Errorf("NodeClaim %s is not initialized", c.Name)
		}
	}
	for _, d := range deployments.Items {
		if d.Status.ReadyReplicas != *d.Spec.Replicas {
			return fmt.Errorf("%d of %d pods of Deployment %s are Ready", d.Status.ReadyReplicas, *d.Spec.Replicas, d.Name)
		}
	}
	for _, a := range agents.Items {
		// The status goes on counting a deleted node for up to a minute.
		if int(a.Status.NumberReady) < len(claims) {
			return fmt.Errorf("DaemonSet %s is Ready on %d of %d nodes", a.Name, a.Status.NumberReady, len(claims))
		}
	}
	for _, b := range pdbs.Items {
		if b.Status.ObservedGeneration != b.Generation || b.Status.CurrentHealthy != b.Status.ExpectedPods {
			return fmt.Errorf("PDB %s counts %d of %d pods as healthy", b.Name, b.Status.CurrentHealthy, b.Status.ExpectedPods)
		}
	}
	return nil
}
