package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/tunnel"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
)

func newEvents() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print the public events",
		Long: "Events prints the kept CloudEvents of a running controller, oldest first: with -o json, one a line.\n" +
			"A subscriber's credentials are enough.",
		Example: `  replank events --follow
  replank events --nats tls://nats:4222 --pool general --type rollout,node.blocked --since 24h -o json`,
		Args: cobra.NoArgs,
	}
	var query outlet.Query
	var address journal.Address
	output, flags := addOutput(cmd), cmd.Flags()
	data := flags.String("data", defaultDataDir, "the data `FOLDER` of a replank run with NATS embedded")
	since := flags.Duration("since", 0, "only events published in this long before now (default: all that are kept)")
	flags.BoolVarP(&query.Follow, "follow", "f", false, "wait for more")
	flags.StringVar(&query.Cluster, "cluster", journal.DefaultCluster, "the cluster's name among those on one NATS")
	flags.StringSliceVar(&query.Pools, "pool", nil, "only the events of these NodePools")
	flags.StringSliceVar(&query.Types, "type", nil, "only these types, such as rollout or node.blocked")
	addNATSFlags(flags, &address)
	installed := addInstallation(cmd)
	cmd.MarkFlagsMutuallyExclusive("data", "nats")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if flags.Changed("since") {
			query.Since = time.Now().Add(-*since)
		}
		read := func(ctx context.Context, address journal.Address) error {
			conn, err := journal.Connect(address, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			defer conn.Close()
			return outlet.Read(ctx, conn, query, func(event []byte) error { return printEvent(cmd.OutOrStdout(), *output, event) })
		}
		if address.URL != "" {
			err = read(cmd.Context(), address)
		} else if address, err = embedded.ReadSubscriber(*data); err == nil {
			err = read(cmd.Context(), address)
		} else if !flags.Changed("data") {
			err = installed.reach(cmd.Context(), tunnel.SubscriberSecret, "--data FOLDER or --nats URL", read)
		}
		if query.Follow && cmd.Context().Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}

// printEvent has fixed columns, since it cannot wait for the later lines.
func printEvent(out io.Writer, as format, text []byte) error {
	if as == asJSON {
		_, err := fmt.Fprintf(out, "%s\n", text)
		return err
	}
	e, err := public.Unmarshal(text)
	var summary string
	switch {
	case err == nil && e.Data != nil:
		summary = e.Data.Summary()
	case err != nil && !errors.Is(err, public.ErrUnknownType):
		return err
	}
	line := fmt.Sprintf("%s  %-16s  %s  %s  %s", e.Time.Format(time.RFC3339), e.Type.Short(), cmp.Or(e.NodePool, "-"), e.Subject, summary)
	_, err = fmt.Fprintln(out, printable(line))
	return err
}
