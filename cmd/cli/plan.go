package cli

import (
	"cmp"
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
		Long:  "Plan reads a cluster or files and changes nothing. It treats every pool as handed over and enforced.",
		Example: `  replank plan
  replank plan -f dump.yaml --drift all -o json`,
		Args: cobra.NoArgs,
	}
	input, output := addOffline(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		began := time.Now()
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		v := m.view()
		loaded := time.Now()
		result := planOf(decide.Decide(v, m.now, decide.Options{Version: version(), Assumed: true}))
		result.Stats = planStats{loaded.Sub(began).Seconds(), time.Since(loaded).Seconds()}
		if *output == asJSON {
			return cmp.Or(writeJSON(cmd.OutOrStdout(), result), m.faults())
		}
		return cmp.Or(result.print(cmd.OutOrStdout()), m.faults())
	}
	return cmd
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
