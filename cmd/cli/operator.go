package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/kube"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/trim"
	"github.com/replank/replank/state"
)

// operator is one run of a command that steers. It only writes annotations, so
// RBAC decides who may, and it works while the controller is down.
type operator struct {
	cmd     *cobra.Command
	reader  *cluster.Client
	writer  *kube.Writer
	request events.Request
	pools   []*events.NodePool
	// policies are only advice. Not being able to read them must not stand in the way of a pause.
	policies    []*events.Policy
	policiesErr error
}

// steering completes a command with the flags and the set-up that all of them share.
func steering(cmd *cobra.Command, needsReason bool, run func(context.Context, *operator, []string) error) *cobra.Command {
	config := addKubeconfig(cmd)
	reason := cmd.Flags().String("reason", "", "why; it is recorded with your user name")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if needsReason && strings.TrimSpace(*reason) == "" {
			return errors.New("say why with --reason TEXT")
		}
		o := &operator{cmd: cmd}
		if err := o.connect(cmd.Context(), config, *reason); err != nil {
			return err
		}
		return run(cmd.Context(), o, args)
	}
	return cmd
}

func (o *operator) connect(ctx context.Context, from kubeconfig, reason string) error {
	config, err := from.restConfig()
	if err != nil {
		return err
	}
	if o.reader, err = cluster.New(config); err != nil {
		return err
	}
	if o.writer, err = kube.NewWriter(config); err != nil {
		return err
	}
	if o.pools, err = listFacts[*events.NodePool](ctx, o.reader, trim.NodePools); err != nil {
		return err
	}
	o.policies, o.policiesErr = listFacts[*events.Policy](ctx, o.reader, trim.Policies)
	o.request, err = o.writer.NewRequest(ctx, reason)
	return err
}

func listFacts[F events.Fact](ctx context.Context, reader *cluster.Client, kind *trim.Kind) ([]F, error) {
	objects, _, err := reader.List(ctx, kind, "")
	var facts []F
	for _, object := range objects {
		if fact, ok := object.Fact.(F); ok {
			facts = append(facts, fact)
		}
	}
	return facts, err
}

func (o *operator) pool(name string) *events.NodePool {
	if i := slices.IndexFunc(o.pools, func(p *events.NodePool) bool { return p.Name == name }); i >= 0 {
		return o.pools[i]
	}
	return nil
}

// eachPool applies a change to the named pool, or to all. One that fails does not stop the rest.
func (o *operator) eachPool(named []string, change func(*events.NodePool) error) (err error) {
	pools := o.pools
	if len(named) > 0 {
		if pools = []*events.NodePool{o.pool(named[0])}; pools[0] == nil {
			return fmt.Errorf("there is no NodePool %q; `kubectl get nodepools` lists them", named[0])
		}
	}
	if len(pools) == 0 {
		return errors.New("the cluster has no NodePools; check --context")
	}
	for _, pool := range pools {
		failed := change(pool)
		if err = errors.Join(err, failed); failed == nil {
			o.warnUnlessEnforced(pool.Name)
		}
	}
	return err
}

func (o *operator) authority(pool string) state.Authority {
	return state.Authorize(pool, o.pool(pool), o.policies)
}

// status returns what the pool's policy last reported about it, which may be nothing.
func (o *operator) status(pool string) policy.PoolStatus {
	if p := o.authority(pool).Policy; p != nil {
		if i := slices.IndexFunc(p.Status.Pools, func(s policy.PoolStatus) bool { return s.Name == pool }); i >= 0 {
			return p.Status.Pools[i]
		}
	}
	return policy.PoolStatus{}
}

func (o *operator) warnUnlessEnforced(pool string) {
	authority := o.authority(pool)
	authority.Paused = nil
	if o.policiesErr != nil {
		o.warn("cannot tell whether NodePool %s is enforced: %v", pool, o.policiesErr)
	} else if obstacle := authority.Stop(false); obstacle != nil {
		o.warn("NodePool %s is not enforced, so this has no effect yet, and none on Karpenter: %s", pool, obstacle.Message)
	}
}

func (o *operator) say(format string, args ...any) {
	fmt.Fprintln(o.cmd.OutOrStdout(), printable(fmt.Sprintf(format, args...)))
}

func (o *operator) warn(format string, args ...any) {
	fmt.Fprintln(o.cmd.ErrOrStderr(), "warning:", printable(fmt.Sprintf(format, args...)))
}
