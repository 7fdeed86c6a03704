package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/cmd/tunnel"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

// logFlags say which log a command reads. With no place, it is that of the installed Replank.
type logFlags struct {
	audit.Place
	installed *installation
}

func addLog(cmd *cobra.Command) *logFlags {
	l, flags := &logFlags{installed: addInstallation(cmd)}, cmd.Flags()
	flags.StringVar(&l.File, "log", "", "read the log in this exported `FILE`")
	flags.StringVar(&l.DataDir, "data", "", "read the log in this data `FOLDER` of replank run, running or stopped")
	flags.StringVar(&l.Cluster, "cluster", journal.DefaultCluster, "the cluster's name among the logs on one NATS")
	addNATSFlags(flags, &l.NATS)
	cmd.MarkFlagsMutuallyExclusive("log", "data", "nats")
	return l
}

// use lends the open log.
func (l *logFlags) use(ctx context.Context, with func(*audit.Source) error) error {
	if l.IsSet() {
		return useLog(ctx, l.Place, with)
	}
	return l.installed.reach(ctx, tunnel.LogSecret, "--log FILE, --data FOLDER or --nats URL", func(ctx context.Context, address journal.Address) error {
		return useLog(ctx, audit.Place{NATS: address, Cluster: l.Cluster}, with)
	})
}

func useLog(ctx context.Context, place audit.Place, with func(*audit.Source) error) error {
	source, err := audit.Open(ctx, place)
	if err != nil {
		return err
	}
	return errors.Join(with(source), source.Close())
}

func indexOf(cmd *cobra.Command, source *audit.Source) (history.Index, error) {
	return source.Index(cmd.Context(), func(why error) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: folding the whole log, because", printable(oneLine(why.Error())))
	})
}

// pointFlag is a time or the number of a pack.
type pointFlag struct {
	past.Point
	text string
}

func (p *pointFlag) String() string { return p.text }
func (*pointFlag) Type() string     { return "point" }

func (p *pointFlag) Set(text string) (err error) {
	p.text = text
	p.Point, err = past.ParsePoint(text)
	return err
}

// rangeFlags choose a part of a log.
type rangeFlags struct {
	from, to pointFlag
	rollout  string
}

func addRange(cmd *cobra.Command) *rangeFlags {
	r, flags := &rangeFlags{to: pointFlag{Point: past.End}}, cmd.Flags()
	flags.Var(&r.from, "from", "start at this RFC 3339 time or pack number (default: the start of the log)")
	flags.Var(&r.to, "to", "end at this RFC 3339 time or pack number (default: the end of the log)")
	return r
}

func addRolloutRange(cmd *cobra.Command) *rangeFlags {
	r := addRange(cmd)
	cmd.Flags().StringVar(&r.rollout, "rollout", "", "only the time of this rollout: `POOL` for its latest, or POOL/REVISION")
	cmd.MarkFlagsMutuallyExclusive("rollout", "from")
	cmd.MarkFlagsMutuallyExclusive("rollout", "to")
	return r
}

// stretch is the packs after one point and up to another, and the rollout that they were chosen for, if any.
type stretch struct {
	after, to past.Point
	rollout   history.Span
}

func (r *rangeFlags) resolve(cmd *cobra.Command, source *audit.Source) (stretch, error) {
	if r.rollout == "" {
		return stretch{after: r.from.Before(), to: r.to.Point}, nil
	}
	index, err := indexOf(cmd, source)
	if err != nil {
		return stretch{}, err
	}
	span, err := history.FindRollout(cmd.Context(), index, r.rollout)
	return stretch{past.Point{Seq: span.First}.Before(), past.Point{Seq: span.Last}, span}, err
}

// writeWhole makes a file that only its owner may read, and leaves none behind if it fails.
func writeWhole(name string, write func(io.Writer) error) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one", name)
	}
	file, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	buffered := bufio.NewWriter(file)
	if err = errors.Join(write(buffered), buffered.Flush(), file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
