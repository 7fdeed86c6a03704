package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Write the log, or a part of it, to one self-contained file",
		Long: `Export writes a compressed and checksummed file, with the state that its first pack starts from.
History, replay, report, plan and explain read it with --log, and need no cluster.`,
		Example: `  replank export incident.replank --data replank-data --rollout general
  replank export night.replank --nats nats://nats:4222 --from 2027-01-06T00:00:00Z --to 2027-01-06T06:00:00Z`,
		Args: cobra.ExactArgs(1),
	}
	log, within, output := addLog(cmd), addRolloutRange(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return log.use(cmd.Context(), func(source *audit.Source) error {
			part, err := within.resolve(cmd, source)
			if err != nil {
				return err
			}
			var x history.Exported
			if err := writeWhole(args[0], func(out io.Writer) (err error) {
				x, err = history.Export(cmd.Context(), source, part.after, part.to, version(), out)
				return err
			}); err != nil {
				return err
			}
			if *output == asJSON {
				return writeJSON(cmd.OutOrStdout(), x)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s: %d records in packs %d to %d, from %s to %s.\n",
				printable(args[0]), x.Records, x.First.Seq, x.Last.Seq, past.Stamp(x.First.Time), past.Stamp(x.Last.Time))
			return err
		})
	}
	return cmd
}
