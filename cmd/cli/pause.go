package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/kube"
	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

func newPause() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause [POOL] --reason TEXT",
		Short:   "Stop evictions and launches in a NodePool, or in all",
		Example: `  replank pause general --reason "incident 12"`,
		Args:    cobra.MaximumNArgs(1),
	}
	return steering(cmd, true, func(ctx context.Context, o *operator, args []string) error {
		return o.eachPool(args, func(pool *events.NodePool) error {
			if err := o.writer.RequestOfPool(ctx, pool, kube.Requests{events.AnnotationPause: &o.request}); err != nil {
				return err
			}
			o.say("NodePool %s paused", pool.Name)
			return nil
		})
	})
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume [POOL] --reason TEXT",
		Short:   "Lift a pause, an abort or a halt in a NodePool, or in all",
		Example: `  replank resume general --reason "incident 12 is over"`,
		Args:    cobra.MaximumNArgs(1),
	}
	return steering(cmd, true, func(ctx context.Context, o *operator, args []string) error {
		return o.eachPool(args, func(pool *events.NodePool) error { return o.resume(ctx, pool) })
	})
}

func (o *operator) resume(ctx context.Context, pool *events.NodePool) error {
	request, halt := o.request, o.status(pool.Name).Halt
	// Only an older halt is lifted, and this one was stamped by the controller's clock.
	if halt != nil && !request.At.After(halt.At.Time) {
		request.At = halt.At.Add(time.Second).UTC()
	}
	requests := kube.Requests{events.AnnotationPause: nil, events.AnnotationAbort: nil, events.AnnotationResume: &request}
	if err := o.writer.RequestOfPool(ctx, pool, requests); err != nil {
		return err
	}
	switch {
	case halt != nil:
		o.say("NodePool %s resumed, lifting the halt of revision %s (%s)", pool.Name, halt.Revision, halt.Reason)
	case pool.Pause == nil && pool.Abort == nil:
		o.say("NodePool %s resumed; it was not paused", pool.Name)
	default:
		o.say("NodePool %s resumed", pool.Name)
	}
	if p := o.authority(pool.Name).Policy; p != nil && p.Spec.Suspend {
		o.warn("NodePool %s stays stopped, because DisruptionPolicy %s has spec.suspend set", pool.Name, p.Name)
	}
	return nil
}

func newAbort() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "abort [POOL] --reason TEXT",
		Short:   "Pause a NodePool, or all, and withdraw unused replacements and replace requests",
		Example: `  replank abort general --reason "wrong image"`,
		Args:    cobra.MaximumNArgs(1),
	}
	return steering(cmd, true, func(ctx context.Context, o *operator, args []string) error {
		// Stopping is urgent, and listing the nodes of a large cluster is slow.
		aborted := map[string]bool{}
		err := o.eachPool(args, func(pool *events.NodePool) error {
			if err := o.writer.RequestOfPool(ctx, pool, kube.Requests{events.AnnotationAbort: &o.request}); err != nil {
				return err
			}
			aborted[pool.Name] = true
			o.say("NodePool %s aborted", pool.Name)
			return nil
		})
		if len(aborted) == 0 {
			return err
		}
		return errors.Join(err, o.withdrawRequests(ctx, aborted))
	})
}

func (o *operator) withdrawRequests(ctx context.Context, pools map[string]bool) error {
	nodes, err := listFacts[*events.Node](ctx, o.reader, trim.Nodes)
	for _, node := range nodes {
		if node.Replace == nil || !pools[node.Pool()] {
			continue
		}
		failed := o.writer.RequestOfNode(ctx, node, kube.Requests{events.AnnotationReplace: nil})
		if err = errors.Join(err, failed); failed == nil {
			o.say("Node %s is no longer to be replaced", node.Name)
		}
	}
	return err
}
