package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/cmd/report"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE",
		Short: "Draw a rollout as one HTML page",
		Long:  "Report writes a page that needs no network: a lane for each node, pod moves, budget use, ready replicas, cost and halts.",
		Example: `  replank report rollout.html --log incident.replank
  replank report rollout.html --data replank-data --rollout general`,
		Args: cobra.ExactArgs(1),
	}
	log, within := addLog(cmd), addRolloutRange(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return log.use(cmd.Context(), func(source *audit.Source) error {
			part, err := within.resolve(cmd, source)
			if err != nil {
				return err
			}
			r, err := past.Open(cmd.Context(), source, part.after)
			if err != nil {
				return err
			}
			defer r.Close()
			options := report.Options{Title: "Node disruption", Origin: source.Origin(), Pool: part.rollout.Pool}
			if part.rollout.Name != "" {
				options.Title = "Rollout " + part.rollout.Name
			}
			builder := report.NewBuilder(r.View, options)
			for pack := range r.Until(part.to) {
				builder.Pack(pack)
			}
			if r.Err() != nil {
				return r.Err()
			}
			if err := writeWhole(args[0], builder.Write); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", printable(args[0]))
			return err
		})
	}
	return cmd
}

// reporting runs something, and draws what it appends to an empty log in a file, if one is named.
func reporting(name string, log *simulation.Memory, run func() error) error {
	if name == "" {
		return run()
	}
	builder := report.NewBuilder(state.NewView(), report.Options{Title: "Forecast", Origin: past.Origin{Simulated: true}})
	record := log.Record
	log.Record = func(pack events.Pack) error {
		if builder.Pack(pack); record == nil {
			return nil
		}
		return record(pack)
	}
	if err := run(); err != nil {
		return err
	}
	return writeWhole(name, builder.Write)
}
