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

// runFlags holds those of run's flags that are not yet in the form that live takes.
type runFlags struct {
	options                      live.Options
	config                       kubeconfig
	roles                        []string
	logSize, logLevel, logFormat string
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long: "Run the controller: by default all roles in one process, with NATS embedded.\n" +
			"It only observes, until a NodePool is handed over and its DisruptionPolicy says Enforce.",
		Args: cobra.NoArgs,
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
	flags.StringVar(&o.Log.DataDir, "data", "replank-data", "folder for the projection and for embedded NATS")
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
	cmd.MarkFlagsMutuallyExclusive("nats", "nats-port")
	return cmd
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
	size, err := resource.ParseQuantity(cmp.Or(f.logSize, "0"))
	if err != nil || f.logSize != "" && size.Value() < journal.MaxPack {
		return fmt.Errorf("--log-size: %q is not a size such as 512Mi or 20Gi", f.logSize)
	}
	o.Log.Journal.MaxBytes = size.Value()
	if o.Roles.NeedCluster() {
		o.Config, err = f.config.restConfig()
	}
	return err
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
