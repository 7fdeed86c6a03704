package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/kube"
	"github.com/replank/replank/events"
)

func newApprove() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "approve POOL [--revision R]",
		Short:   "Let one revision of a NodePool roll out under manual approval",
		Example: `  replank approve general`,
		Args:    cobra.ExactArgs(1),
	}
	revision := cmd.Flags().String("revision", "", "the revision to approve (default: the one in the policy's status)")
	return steering(cmd, false, func(ctx context.Context, o *operator, args []string) error {
		return o.eachPool(args, func(pool *events.NodePool) error { return o.approve(ctx, pool, *revision) })
	})
}

func (o *operator) approve(ctx context.Context, pool *events.NodePool, revision string) error {
	request, present := o.request, o.status(pool.Name).Revision
	if request.Revision = cmp.Or(revision, present); request.Revision == "" {
		return cmp.Or(o.policiesErr, fmt.Errorf("no policy's status has a revision for NodePool %s; check that `replank run` is running, or pass --revision", pool.Name))
	}
	if err := o.writer.RequestOfPool(ctx, pool, kube.Requests{events.AnnotationApprove: &request}); err != nil {
		return err
	}
	o.say("NodePool %s: revision %s approved", pool.Name, request.Revision)
	if present != "" && present != request.Revision {
		o.warn("NodePool %s is at revision %s, which this does not approve", pool.Name, present)
	}
	return nil
}
