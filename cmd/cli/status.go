package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/events"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [POOL]",
		Short: "Show how far a rollout has come, and what holds it",
		Long: `Status shows each pool's progress and estimated finish, and a row for each node in flight.
It reads the cluster's own objects, so it also works while the controller is down.`,
		Example: `  replank status
  replank status general --watch`,
		Args: cobra.MaximumNArgs(1),
	}
	input, output := addOffline(cmd), addOutput(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "follow the cluster until interrupted")
	cmd.ValidArgsFunction = input.complete(events.KindNodePool)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pool := strings.Join(args, "")
		if *watch {
			for _, flag := range []string{"filename", "at", "drift", "log", "data", "nats", "installed"} {
				if cmd.Flags().Changed(flag) {
					return errors.New("--watch follows the cluster as it is now, so it does not go with --" + flag)
				}
			}
			return watchStatus(cmd, input, pool, *output)
		}
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		report := statusOf(m.view(), m.now, pool)
		if err := report.has(pool); err != nil {
			return err
		}
		report.expect(estimate(cmd.Context(), m.facts, report))
		return show(cmd.OutOrStdout(), *output, report, report.print)
	}
	return cmd
}

func (r statusReport) has(pool string) error {
	if pool != "" && len(r.Pools) == 0 {
		return fmt.Errorf("there is no NodePool %q; `kubectl get nodepools` lists them", pool)
	}
	return nil
}

func (r statusReport) expect(finishes map[string]time.Time) {
	for i, pool := range r.Pools {
		if pool.Outdated > 0 && pool.Stopped == "" {
			r.Pools[i].Finish = finishes[pool.Name]
		}
	}
}

// bar draws a share of a whole. Nothing to do is a full bar.
func bar(done, total int) string {
	const cells = 20
	filled := cells
	if total > 0 {
		filled = cells * done / total
	}
	return fmt.Sprintf("[%-*s] %d/%d", cells, strings.Repeat("#", filled), done, total)
}

func (r statusReport) print(p page) {
	if r.Stale != "" {
		p.line(red, "This may be out of date: "+r.Stale)
	}
	if len(r.Pools) == 0 {
		p.row("There are no NodePools.")
		return
	}
	p.row("POOL", "UP TO DATE", "PHASE", "FINISH")
	for _, pool := range r.Pools {
		finish := "no estimate"
		if pool.Outdated == 0 {
			finish = "-"
		} else if !pool.Finish.IsZero() {
			finish = "about " + when(pool.Finish, r.At)
		}
		p.row(pool.Name, bar(pool.Done, pool.Done+pool.Outdated), cmp.Or(pool.Phase, "-"), finish)
	}
	for _, pool := range r.Pools {
		if pool.Stopped != "" {
			p.line(yellow, "Replank does nothing in "+pool.Name+": "+pool.Stopped)
		}
	}
	if len(r.InFlight) > 0 {
		p.row()
		p.row("NODE", "POOL", "IMAGE", "PHASE", "PODS", "BLOCKER")
	}
	for _, f := range r.InFlight {
		p.row(f.Node, f.NodePool, cmp.Or(f.Image, "-"), f.Phase, fmt.Sprint(f.Pods), cmp.Or(f.Blocker, "-"))
	}
	if len(r.Blocked) > 0 {
		p.heading(fmt.Sprintf("Blocked (%d)", len(r.Blocked)))
		p.refusals(r.Blocked)
	}
}
