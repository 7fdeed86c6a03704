package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"

	"github.com/replank/replank/cmd/live"
	"github.com/replank/replank/events/journal"
)

const defaultDataDir = "replank-data"

// runFlags holds those of run's flags that are not yet in the form that live takes.
type runFlags struct {
	options                                  live.Options
	config                                   kubeconfig
	roles                                    []string
	logSize, eventsSize, logLevel, logFormat string
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long: "Run the controller: by default all roles in one process, with NATS embedded.\n" +
			"It only observes, until a NodePool is handed over and its DisruptionPolicy says Enforce.",
		Example: `  replank run --data /var/lib/replank`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.complete(cmd.ErrOrStderr()); err != nil {
				return err
			}
			klog.SetSlogLogger(f.options.Logger)
			return live.Run(cmd.Context(), f.options)
		},
	}
	f.config = addKubeconfig(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.StringSliceVar(&f.roles, "role", strings.Split(live.AllRoles.String(), ","), "the roles to run")
	flags.StringVar(&o.Log.DataDir, "data", defaultDataDir, "folder for the projection and for embedded NATS")
	flags.StringVar(&o.Log.Journal.Cluster, "cluster", journal.DefaultCluster, "this cluster's name among the logs on one NATS")
	flags.StringVar(&f.logSize, "log-size", "", "limit of the event log before compression, such as 20Gi (default: as it is, or 8Gi for a new log)")
	flags.StringVar(&o.Catalog, "catalog", "", "file of instance types and prices, to use in place of AWS")
	flags.BoolVar(&o.AWS, "aws", true, "ask AWS for instance types, prices and images once there is an EC2NodeClass")
	flags.StringVar(&o.Prometheus, "prometheus", "", "base URL of the Prometheus that answers rollout gates")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:9464", "address for /healthz, /readyz and /metrics; empty for none")
	flags.StringVar(&f.logLevel, "log-level", "info", "least level written to standard error: debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "format of standard error: text or json")
	flags.IntVar(&o.Log.Port, "nats-port", 0, "loopback port of embedded NATS (default: any free one)")
	flags.IntVar(&o.Log.Journal.Replicas, "nats-replicas", 0, "copies of a new log (default: 3 on a NATS cluster, else 1)")
	addNATSFlags(flags, &o.Log.NATS)
	flags.StringVar(&o.LeaseNamespace, "lease-namespace", "", "with --nats, do each role's work only while holding its Lease in this namespace")
	f.addSubscriberFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("nats", "nats-port")
	return cmd
}

func (f *runFlags) addSubscriberFlags(flags *pflag.FlagSet) {
	s := &f.options.Subscribers
	s.Mirror.User, s.Mirror.Password = os.Getenv("NATS_MIRROR_USER"), os.Getenv("NATS_MIRROR_PASSWORD")
	f.options.Log.SubscriberPassword = os.Getenv("NATS_SUBSCRIBER_PASSWORD")
	s.Webhook.Secrets = strings.Fields(os.Getenv("REPLANK_WEBHOOK_SECRET"))
	flags.StringVar(&f.eventsSize, "events-size", "", "how much of the public events to keep, before compression (default: as it is, or 256Mi at first)")
	flags.StringVar(&s.Mirror.Creds, "nats-mirror-creds", "", "NATS credentials file for the subscribers' account; see also NATS_MIRROR_USER and NATS_MIRROR_PASSWORD")
	flags.StringVar(&s.Webhook.URL, "webhook", "", "URL to post the public events to; see also REPLANK_WEBHOOK_URL and REPLANK_WEBHOOK_SECRET")
	flags.StringSliceVar(&s.Webhook.Filter.Types, "webhook-type", nil, "post only these types, such as rollout or node.blocked")
	flags.StringSliceVar(&s.Webhook.Filter.Pools, "webhook-pool", nil, "post only the events of these NodePools")
}

// addNATSFlags takes the user and password from the environment, where ps does not show them.
func addNATSFlags(flags *pflag.FlagSet, address *journal.Address) {
	address.User, address.Password = os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD")
	flags.StringVar(&address.URL, "nats", "", "URL of an outside NATS, or several with commas; see also NATS_USER and NATS_PASSWORD")
	flags.StringVar(&address.Creds, "nats-creds", "", "NATS credentials file")
	flags.StringVar(&address.CA, "nats-ca", "", "file of the certificate authority that signed NATS's certificate")
	flags.StringVar(&address.Cert, "nats-cert", "", "client certificate file for NATS")
	flags.StringVar(&address.Key, "nats-key", "", "key file of --nats-cert")
}

func (f *runFlags) complete(stderr io.Writer) (err error) {
	o := &f.options
	o.Version = version()
	if o.Roles, err = live.ParseRoles(f.roles); err != nil {
		return err
	}
	if o.Logger, err = newLogger(stderr, f.logLevel, f.logFormat); err != nil {
		return err
	}
	if o.Log.Journal.MaxBytes, err = parseSize("--log-size", f.logSize); err != nil {
		return err
	}
	if o.Subscribers.MaxBytes, err = parseSize("--events-size", f.eventsSize); err != nil {
		return err
	}
	o.Subscribers.Webhook.URL = cmp.Or(o.Subscribers.Webhook.URL, os.Getenv("REPLANK_WEBHOOK_URL"))
	if o.Log.NATS.URL == "" {
		o.LeaseNamespace = "" // the lock on the data folder already allows only one process
	}
	if o.Roles.NeedCluster() || o.LeaseNamespace != "" {
		o.Config, err = f.config.restConfig()
	}
	return err
}

// parseSize gives zero for a flag that is not set.
func parseSize(flag, text string) (int64, error) {
	size, err := resource.ParseQuantity(cmp.Or(text, "0"))
	if err != nil || text != "" && size.Value() < journal.MinBytes {
		return 0, fmt.Errorf("%s: %q is not a size of 2Mi or more, such as 512Mi or 20Gi", flag, text)
	}
	return size.Value(), nil
}

func newLogger(out io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level: %q is not debug, info, warn or error", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format: %q is not text or json", format)
}
