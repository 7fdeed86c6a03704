// Package cli is Replank's command line: flags, and output for people and scripts.
// Results go to standard output; progress and errors go to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "replank",
		Short: "Replace the nodes of a Kubernetes cluster, safely and for less money",
		Long: `Replank runs beside Karpenter and takes over its voluntary disruption: AMI rollouts, drift, empty nodes,
consolidation and expiry. Simulate, explain, lint and plan need nothing installed in a cluster, and change nothing.`,
		Example: `  replank demo
  replank simulate --drift all
  replank lint`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newDemo(),
		newRun(),
		newPlan(),
		newSimulate(),
		newExplain(),
		newLint(),
		newStatus(),
		newPause(),
		newResume(),
		newAbort(),
		newApprove(),
		newReplace(),
		newHistory(),
		newReplay(),
		newExport(),
		newReport(),
		newEvents(),
		newCleanup(),
		newVersion(),
	)
	return root
}

// Main runs the process's command line and returns its exit code. SIGINT or
// SIGTERM cancels the command's context, and a second one ends the process at once.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return runAs(ctx, os.Args[0], os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// exitError is a failure with an exit code of its own.
type exitError struct {
	code    int
	message string
}

func (e exitError) Error() string { return e.message }

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return runAs(ctx, "replank", args, stdin, stdout, stderr)
}

func runAs(ctx context.Context, program string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(adapt(root, program, args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "replank:", printable(oneLine(err.Error())))
		if exit, special := errors.AsType[exitError](err); special {
			return exit.code
		}
		return 1
	}
	return 0
}

// oneLine joins the lines of a message, such as those of errors.Join.
func oneLine(message string) string {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// printable escapes what a terminal would obey, so that text from a cluster or a file stays text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRune(r)
		out.WriteString(quoted[1 : len(quoted)-1])
	}
	return out.String()
}
