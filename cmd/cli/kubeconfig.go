package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeconfig is kubectl's way to choose a cluster.
type kubeconfig struct {
	flags *genericclioptions.ConfigFlags
}

// addKubeconfig gives a command --kubeconfig, --context and --as.
func addKubeconfig(cmd *cobra.Command) kubeconfig {
	flags := &genericclioptions.ConfigFlags{
		KubeConfig: new(""), Context: new(""), Impersonate: new(""), ImpersonateGroup: new([]string{}),
	}
	flags.AddFlags(cmd.Flags())
	return kubeconfig{flags}
}

// restConfig loads the chosen cluster's address and credentials. Inside a pod, the default is its own cluster.
func (k kubeconfig) restConfig() (*rest.Config, error) {
	loader := k.flags.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// With nothing chosen, the loader would fall back on http://localhost:8080.
	if raw.CurrentContext == "" && *k.flags.Context == "" {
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
