package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
)

// CreateClaim builds a NodeClaim from the pool as it is now.
func (w *Writer) CreateClaim(ctx context.Context, launch *events.LaunchOrdered) error {
	err := w.createClaim(ctx, launch)
	if err == nil {
		return nil
	}
	// Whatever stood in the way this time, an earlier attempt may have made the claim.
	existing, readErr := get[metav1.PartialObjectMetadata](ctx, w, claimsPath, launch.Claim)
	switch {
	case readErr == nil && existing.Annotations[events.AnnotationCommand] == launch.Claim:
		return nil
	case readErr == nil:
		err = fmt.Errorf("%w: a claim that is not ours has that name", actuate.ErrRefused)
	case !apierrors.IsNotFound(readErr):
		err = readErr
	case apierrors.IsAlreadyExists(err):
		return nil // made, and deleted since; it must not be made again
	}
	return explain(err, "create NodeClaim", launch.Claim)
}

func (w *Writer) createClaim(ctx context.Context, launch *events.LaunchOrdered) error {
	pool, err := get[nodePool](ctx, w, poolsPath, launch.Machine.Pool)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: NodePool %s is gone", actuate.ErrRefused, launch.Machine.Pool)
	}
	if err != nil {
		return err
	}
	if err := pool.settled(); err != nil {
		return fmt.Errorf("%w: NodePool %s: %w", actuate.ErrChanged, pool.Name, err)
	}
	claim, err := pool.claim(launch)
	if err != nil {
		return fmt.Errorf("%w: NodePool %s: %w", actuate.ErrRefused, pool.Name, err)
	}
	_, err = send(ctx, w.rest.Post().AbsPath(claimsPath).SetHeader("Content-Type", "application/json"), claim)
	return err
}

// DeleteClaim asks Karpenter to terminate the machine.
func (w *Writer) DeleteClaim(ctx context.Context, claim actuate.Exact) error {
	err := w.rest.Delete().AbsPath(claimsPath).Name(claim.Key).Body(deleteOptions(claim)).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return explain(err, "delete NodeClaim", claim.Key)
}
