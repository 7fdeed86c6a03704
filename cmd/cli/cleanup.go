package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/kube"
)

func newCleanup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove Replank's taints, labels and annotations, and give back surged pods",
		Long: "Cleanup takes off nodes, NodeClaims, NodePools and pods whatever Replank or its steering commands put there.\n" +
			"It deletes nothing, and leaves policies and the NodePools' budgets alone.",
		Example: `  replank cleanup --dry-run
  replank cleanup`,
		Args: cobra.NoArgs,
	}
	config := addKubeconfig(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only list what would be removed")
	force := cmd.Flags().Bool("force", false, "go on although a NodePool is enforced; for when the controller is gone")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o := &operator{cmd: cmd}
		if err := o.connect(cmd.Context(), config, ""); err != nil {
			return err
		}
		if !*dryRun && !*force {
			if err := o.requireNoneEnforced(); err != nil {
				return err
			}
		}
		return o.cleanup(cmd.Context(), *dryRun)
	}
	return cmd
}

// requireNoneEnforced keeps cleanup from lifting a pause, or untainting a drain, under a working controller.
func (o *operator) requireNoneEnforced() error {
	if o.policiesErr != nil {
		return fmt.Errorf("cannot tell whether a NodePool is enforced: %w; if the controller is gone, pass --force", o.policiesErr)
	}
	for _, pool := range o.pools {
		if authority := o.authority(pool.Name); authority.Fault == nil && authority.Observed == nil {
			return fmt.Errorf("NodePool %s is still in Replank's hands; hand it back or set its policy to Observe, or if the controller is gone, pass --force", pool.Name)
		}
	}
	return nil
}

func (o *operator) cleanup(ctx context.Context, dryRun bool) error {
	verb, found := "removed", false
	if dryRun {
		verb = "would remove"
	}
	err := o.writer.Cleanup(ctx, dryRun, func(trace kube.Trace) {
		found = true
		if len(trace.Marks) > 0 {
			o.say("%s %s: %s %s", trace.Object.Kind, trace.Object.Key, verb, strings.Join(trace.Marks, ", "))
		}
		if trace.Booting {
			o.warn("NodeClaim %s is still booting, and its node will get a taint of ours; run cleanup again once it has joined", trace.Object.Key)
		}
	})
	if err == nil && !found {
		o.say("Nothing of Replank's is left")
	}
	return err
}
