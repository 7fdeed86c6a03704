// Replank replaces the nodes of a Kubernetes cluster, safely and for less money.
package main

import (
	"os"

	"github.com/replank/replank/cmd/cli"
)

func main() { os.Exit(cli.Main()) }
