package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/tunnel"
	"github.com/replank/replank/events/journal"
)

// installation is a Replank that runs in the kubeconfig's cluster.
type installation struct {
	kubeconfig
	namespace string
}

func addInstallation(cmd *cobra.Command) *installation {
	i := &installation{kubeconfig: addKubeconfig(cmd)}
	cmd.Flags().StringVar(&i.namespace, "replank-namespace", tunnel.DefaultNamespace, "the `NAMESPACE` that Replank is installed in")
	return i
}

// reach lends the address of its NATS. Otherwise names the flags that would do without a cluster.
func (i *installation) reach(ctx context.Context, secret, otherwise string, with func(context.Context, journal.Address) error) error {
	config, err := i.restConfig()
	if errors.Is(err, errNoCluster) {
		return fmt.Errorf("no log is chosen; pass %s, or set KUBECONFIG to a cluster that runs Replank", otherwise)
	}
	if err != nil {
		return err
	}
	return tunnel.Through(ctx, config, i.namespace, secret, with)
}
