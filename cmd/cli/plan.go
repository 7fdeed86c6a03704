package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
)

type planResult struct {
	Commands []events.Proposal `json:"commands"`
	Refusals []events.Refusal  `json:"refusals"`
	Warnings []events.Warning  `json:"warnings"`
	Stats    planStats         `json:"stats"`
}

type planStats struct {
	LoadSeconds   float64 `json:"loadSeconds"`
	DecideSeconds float64 `json:"decideSeconds"`
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what Replank would do now, and why each other node stays",
		Long:  "Plan reads a cluster, files or any point of a log, and changes nothing. It treats every pool as handed over and enforced.",
		Example: `  replank plan
  replank plan -f dump.yaml --drift all -o json
  replank plan --log incident.replank --at 2027-01-06T12:00:00Z --since 1200`,
		Args: cobra.NoArgs,
	}
	input, output := addOffline(cmd), addOutput(cmd)
	since := cmd.Flags().String("since", "", "show what differs from this earlier time or pack number of the log")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *since != "" {
			return planSince(cmd, input, *since, *output)
		}
		began := time.Now()
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		v := m.view()
		loaded := time.Now()
		result := planOf(m.decide(v))
		result.Stats = planStats{loaded.Sub(began).Seconds(), time.Since(loaded).Seconds()}
		if *output == asJSON {
			return cmp.Or(writeJSON(cmd.OutOrStdout(), result), m.faults())
		}
		return cmp.Or(result.print(cmd.OutOrStdout()), m.faults())
	}
	return cmd
}

func planSince(cmd *cobra.Command, input *offline, since string, output format) error {
	if len(input.files) > 0 {
		return errors.New("--since compares two points of a log, so it does not go with -f")
	}
	input.installed = true // unless another log is named
	from, err := input.recall(cmd, "--since", since)
	if err != nil {
		return err
	}
	to, err := input.load(cmd)
	if err != nil {
		return err
	}
	if output == asJSON {
		return writeJSON(cmd.OutOrStdout(), diffPlans(from, to))
	}
	return diffPlans(from, to).print(cmd.OutOrStdout())
}

func planOf(d decide.Decision) planResult {
	going := map[string]bool{}
	for _, command := range d.Wave {
		for _, name := range command.Remove {
			going[name] = true
		}
	}
	return planResult{
		Commands: append([]events.Proposal{}, d.Wave...), Warnings: append([]events.Warning{}, d.Warnings...),
		Refusals: slices.DeleteFunc(append([]events.Refusal{}, d.Refusals...), func(r events.Refusal) bool { return going[r.Node] }),
	}
}

func (r planResult) print(out io.Writer) error {
	p := newPage(out)
	if len(r.Commands) == 0 {
		p.row("Nothing would be removed now.")
	} else {
		p.row("REMOVE", "POOL", "REASON", "LAUNCH FIRST")
	}
	for _, command := range r.Commands {
		var machines []string
		for _, m := range command.Launch {
			machines = append(machines, fmt.Sprintf("%s (%s, %s, %s)", m.Types[0], m.Zone, m.CapacityType, m.Price))
		}
		p.row(strings.Join(command.Remove, ", "), command.NodePool, string(command.Reason), cmp.Or(strings.Join(machines, ", "), "-"))
	}
	if len(r.Refusals) > 0 {
		p.row()
		p.row(fmt.Sprintf("Staying (%d)", len(r.Refusals)))
		p.refusals(r.Refusals)
	}
	p.warnings(r.Warnings)
	return p.Flush()
}
