package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/files"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// whatIfResult has nothing but a null fork if the policy changes no action.
type whatIfResult struct {
	Fork      *replay.Fork   `json:"firstDifference"`
	Recorded  *audit.Outcome `json:"recorded,omitempty"`
	Simulated *audit.Outcome `json:"simulated,omitempty"`
	// Refusals are of the nodes that some reason still wants gone at the end of the simulation.
	Refusals []events.Refusal `json:"simulatedRefusals,omitempty"`
}

func whatIf(cmd *cobra.Command, source *audit.Source, part stretch, paths []string, world *worldFlags, output format) error {
	ctx := cmd.Context()
	if err := world.check(); err != nil {
		return err
	}
	policies, err := readPolicies(cmd, paths, source.Origin().Simulated)
	if err != nil {
		return err
	}
	var result whatIfResult
	if result.Fork, err = replay.WhatIf(ctx, source, part.after, part.to, policies); err != nil {
		return err
	}
	if fork := result.Fork; fork != nil {
		recorded, err := audit.Recorded(ctx, source, fork, part.to)
		if err != nil {
			return err
		}
		simulated, forecast, err := audit.Simulated(ctx, fork, world.Options, world.until(fork.Time), version())
		if err != nil {
			return err
		}
		result.Recorded, result.Simulated = &recorded, &simulated
		result.Refusals = slices.DeleteFunc(forecast.Refusals, func(r events.Refusal) bool { return r.Wants == "" })
	}
	if output == asJSON {
		return writeJSON(cmd.OutOrStdout(), result)
	}
	return result.print(cmd.OutOrStdout())
}

func readPolicies(cmd *cobra.Command, paths []string, assumed bool) ([]*events.Policy, error) {
	contents, err := files.Read(cmd.Context(), paths, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	var policies []*events.Policy
	for _, object := range contents.Objects {
		p, is := object.Fact.(*events.Policy)
		if !is {
			continue
		}
		if err := state.Invalid(p); err != nil {
			return nil, err
		}
		if policies = append(policies, p); p.Spec.Mode != policy.Enforce && !assumed {
			fmt.Fprintf(cmd.ErrOrStderr(), "note: DisruptionPolicy %s only observes; give it mode: Enforce to see it act\n", printable(p.Name))
		}
	}
	if len(policies) == 0 {
		return nil, fmt.Errorf("--policy: %s holds no DisruptionPolicy", strings.Join(paths, ", "))
	}
	slices.SortFunc(policies, func(a, b *events.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies, nil
}

func (r whatIfResult) print(out io.Writer) error {
	p := newPage(out)
	if r.Fork == nil {
		p.row("That policy changes no action in this log.")
		return p.Flush()
	}
	p.row(fmt.Sprintf("The first difference comes at %s, on the state at pack %d.", past.Stamp(r.Fork.Time), r.Fork.Basis))
	p.actions("only as recorded", r.Fork.Recorded)
	p.actions("only with that policy", r.Fork.Changed)
	p.row()
	p.row("FROM THERE ON", "RECORDED", "SIMULATED")
	compare := func(name string, figure func(*audit.Outcome) string) {
		p.row(name, figure(r.Recorded), figure(r.Simulated))
	}
	compare("Last action after", func(o *audit.Outcome) string {
		if o.Finish.IsZero() {
			return "-"
		}
		return o.Finish.Sub(r.Fork.Time).Round(time.Second).String()
	})
	compare("Nodes launched", func(o *audit.Outcome) string { return fmt.Sprint(o.NodesLaunched) })
	compare("Nodes deleted", func(o *audit.Outcome) string { return fmt.Sprint(o.NodesDeleted) })
	compare("Evictions", func(o *audit.Outcome) string { return fmt.Sprint(o.Evictions) })
	compare("Halts", func(o *audit.Outcome) string { return fmt.Sprint(o.Halts) })
	compare("Nodes at the end", func(o *audit.Outcome) string { return fmt.Sprintf("%d (%d drifted)", o.NodesAfter, o.DriftedAfter) })
	compare("Cost at the end", func(o *audit.Outcome) string { return fmt.Sprintf("$%.2f/h", o.CostAfter) })
	p.row()
	p.row("The simulation knows nothing that came later in the log. It takes every image to be good unless --bad-image names it.")
	if len(r.Refusals) > 0 {
		p.row()
		p.row(fmt.Sprintf("Still to go in the simulation (%d)", len(r.Refusals)))
		p.refusals(r.Refusals)
	}
	return p.Flush()
}

func (p page) actions(side string, actions []string) {
	const shown = 10
	for _, action := range actions[:min(len(actions), shown)] {
		p.row("  "+side, action)
	}
	if more := len(actions) - shown; more > 0 {
		p.row("  "+side, fmt.Sprintf("%d more; see them all with -o json", more))
	}
}
