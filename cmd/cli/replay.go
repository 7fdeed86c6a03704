package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/state/past"
)

func newReplay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Check a log's decisions, or try another policy on it",
		Long: `Replay computes each decision again from its recorded basis, and changes nothing.
It exits with 0 only if the log is whole and every decision agrees.

With --policy it finds the first action that another DisruptionPolicy would have
changed, and goes on from there in a simulated cluster.`,
		Example: `  replank replay --log incident.replank --verify
  replank replay --log incident.replank --policy slower.yaml`,
		Args: cobra.NoArgs,
	}
	log, within, output, world := addLog(cmd), addRolloutRange(cmd), addOutput(cmd), addWorld(cmd)
	cmd.Flags().Bool("verify", true, "compare every decision with its recomputation, which is what happens without --policy")
	policies := cmd.Flags().StringArray("policy", nil, "put the DisruptionPolicies in this `FILE` in force (repeatable)")
	cmd.MarkFlagsMutuallyExclusive("verify", "policy")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return log.use(cmd.Context(), func(source *audit.Source) error {
			part, err := within.resolve(cmd, source)
			if err != nil {
				return err
			}
			if len(*policies) > 0 {
				return whatIf(cmd, source, part, *policies, world, *output)
			}
			verdict, err := replay.Verify(cmd.Context(), source, part.after, part.to, version())
			if err != nil {
				return err
			}
			if *output == asJSON {
				return cmp.Or(writeJSON(cmd.OutOrStdout(), verdict), disagreement(verdict))
			}
			return cmp.Or(printVerdict(cmd.OutOrStdout(), verdict), disagreement(verdict))
		})
	}
	return cmd
}

func disagreement(v replay.Verdict) error {
	switch {
	case v.Differ > 0:
		return fmt.Errorf("%d of %d decisions differ, the first in pack %d; this version made them, so report a bug with the export", v.Differ, v.Decisions, v.First.Seq)
	case v.OtherVersion > 0:
		return fmt.Errorf("the log is whole, but another version made %d decisions that this one (%s) makes otherwise; verify them with replank %s", v.OtherVersion, version(), v.First.Version)
	}
	return nil
}

func printVerdict(out io.Writer, v replay.Verdict) error {
	p := newPage(out)
	p.row(fmt.Sprintf("The log is whole. %d of %d decisions agree.", v.Agree, v.Decisions))
	if len(v.Versions) > 0 {
		p.row("Decided by " + strings.Join(v.Versions, ", ") + "; replayed by " + version() + ".")
	}
	if v.CutShort > 0 {
		p.row(fmt.Sprintf("Cut short by a crash or a rival, and compared as far as stored: %d.", v.CutShort))
	}
	if v.Earlier > 0 {
		p.row(fmt.Sprintf("Left out, since they rest on a state from before this part of the log: %d.", v.Earlier))
	}
	if d := v.First; d != nil {
		p.row()
		p.row(fmt.Sprintf("The first to differ is in pack %d, made at %s by %s on the state at pack %d. Its record %d:", d.Seq, past.Stamp(d.Time), d.Version, d.Basis, d.Record))
		p.row("  recorded", d.Recorded)
		p.row("  recomputed", d.Recomputed)
	}
	return p.Flush()
}
