package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replank/replank/decide/lint"
)

// findingsExit tells findings from a failure to look, which is 1 as in every command.
const findingsExit = 2

func newLint() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Find what is wrong or surprising in NodePools, policies and PDBs",
		Long: `Lint reads budgets back in plain words with a week's calendar, flags common mistakes, and prints what
would hand each pool over to Replank. It reads a cluster, a dump or bare manifests, and changes nothing.

It exits with 0 if no finding is as grave as --fail-on, with 2 if one is, and with 1 if it could not read its input.`,
		Example: `  replank lint
  replank lint -f manifests/ --fail-on error
  helm template ./chart | replank lint -f - --ignore PDBNeverOpens -o json`,
		Args: cobra.NoArgs,
	}
	input, output := addOffline(cmd), addOutput(cmd)
	input.noForecast = true
	failOn := cmd.Flags().String("fail-on", string(lint.Warning), "the least `SEVERITY` that fails: error, warning, note or never")
	ignored := cmd.Flags().StringSlice("ignore", nil, "leave out the findings with this `CODE` (repeatable)")
	completeFlag(cmd, "fail-on", oneOf(append(slices.Clone(lint.Severities), "never")...))
	completeFlag(cmd, "ignore", oneOf(lint.Codes...))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		threshold := lint.Severity(*failOn)
		if !slices.Contains(lint.Severities, threshold) && threshold != "never" {
			return fmt.Errorf("--fail-on %q: use error, warning, note or never", *failOn)
		}
		for _, code := range *ignored {
			if !slices.Contains(lint.Codes, code) {
				return fmt.Errorf("--ignore %q: the codes are %s", code, strings.Join(lint.Codes, ", "))
			}
		}
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		report := lint.Check(m.view(), m.now)
		report.Findings = slices.DeleteFunc(report.Findings, func(f lint.Finding) bool { return slices.Contains(*ignored, f.Code) })
		if err := show(cmd.OutOrStdout(), *output, report, func(p page) { printLint(p, report) }); err != nil {
			return err
		}
		if len(report.Findings) > 0 && threshold != "never" && report.Findings[0].Severity.AtLeast(threshold) {
			return exitError{findingsExit, "lint found " + tally(report.Findings)}
		}
		return nil
	}
	return cmd
}

func tally(findings []lint.Finding) string {
	var parts []string
	for _, severity := range lint.Severities {
		n := 0
		for _, f := range findings {
			n += count(f.Severity == severity)
		}
		if n > 0 {
			parts = append(parts, counted(n, string(severity)))
		}
	}
	return strings.Join(parts, ", ")
}
