package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/trim"
)

// completionPatience is how long a key press may wait for the API server.
const completionPatience = 3 * time.Second

// names lists the cluster's nodes or pools for completion, where a failure has nowhere to be told.
func (k kubeconfig) names(cmd *cobra.Command, kind events.Kind) []string {
	config, err := k.restConfig()
	if err != nil || cmd.Flags().Changed("filename") {
		return nil
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	objects, _, _ := client.List(ctx, map[events.Kind]*trim.Kind{events.KindNode: trim.Nodes, events.KindNodePool: trim.NodePools}[kind], "")
	var names []string
	for _, object := range objects {
		names = append(names, printable(object.Key))
	}
	return names
}

func (k kubeconfig) complete(kind events.Kind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return k.names(cmd, kind), cobra.ShellCompDirectiveNoFileComp
	}
}

func (k kubeconfig) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, _ := k.flags.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// completeFlag panics if there is no such flag, as pflag does for a mistake in a definition.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err)
	}
}

func oneOf[S ~string](choices ...S) cobra.CompletionFunc {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}
