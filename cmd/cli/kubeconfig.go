package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeconfig is kubectl's way to choose a cluster.
type kubeconfig struct {
	flags *genericclioptions.ConfigFlags
}

// addKubeconfig gives a command kubectl's flags. Help shows the common ones.
func addKubeconfig(cmd *cobra.Command) kubeconfig {
	k := kubeconfig{genericclioptions.NewConfigFlags(false)}
	k.flags.CacheDir, k.flags.Timeout = nil, nil // nothing is cached, and each kind of request has its own time-out
	all := pflag.NewFlagSet("kubeconfig", pflag.ContinueOnError)
	k.flags.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		usage, common := commonKubeconfigFlags[flag.Name]
		if flag.Hidden = !common; common {
			flag.Usage = usage
		}
		// A persistent flag gives way to a command's own, as where --cluster names a log.
		if flag.Name == "cluster" {
			cmd.PersistentFlags().AddFlag(flag)
		} else {
			cmd.Flags().AddFlag(flag)
		}
	})
	completeFlag(cmd, "context", k.completeContexts)
	return k
}

var commonKubeconfigFlags = map[string]string{
	"kubeconfig": "the kubeconfig `FILE`; kubectl's -n, --as, --server, --token, --user and TLS flags work too",
	"context":    "the kubeconfig context to use",
}

// restConfig loads the chosen cluster's address and credentials. Inside a pod, the default is its own cluster.
func (k kubeconfig) restConfig() (*rest.Config, error) {
	loader := k.flags.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// With nothing chosen, the loader would fall back on http://localhost:8080.
	if raw.CurrentContext == "" && *k.flags.Context+*k.flags.ClusterName+*k.flags.APIServer == "" {
		if _, err := rest.InClusterConfig(); err != nil {
			return nil, errNoCluster
		}
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoCluster
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "replank/" + version()
	return config, nil
}

var errNoCluster = errors.New("no cluster is chosen; set KUBECONFIG, or pass --kubeconfig or --context")
