package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// The names under which kubectl runs a plugin, and asks it for completions.
const (
	pluginName           = "kubectl-replank"
	pluginCompletionName = "kubectl_complete-replank"
)

// adapt fits the command line to the name that the program was run by, and returns the arguments to use.
func adapt(root *cobra.Command, program string, args []string) []string {
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case pluginName:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl replank"}
		for _, cmd := range append(root.Commands(), root) {
			cmd.Example = strings.ReplaceAll(cmd.Example, "  replank ", "  kubectl replank ")
		}
	case pluginCompletionName:
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return append([]string{}, args...) // cobra reads os.Args if given nil
}
