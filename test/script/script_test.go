// Package script tests the command line as a user sees it. No test here has a cluster.
package script

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/replank/replank/cmd/cli"
)

// root is the checkout.
var root string

func TestMain(m *testing.M) {
	var err error
	if root, err = filepath.Abs("../.."); err != nil {
		panic(err)
	}
	replank := func() { os.Exit(cli.Main()) }
	testscript.Main(m, map[string]func(){"replank": replank, "kubectl-replank": replank, "kubectl_complete-replank": replank})
}

func cases() string { return filepath.Join(root, "test/testdata/cases") }

// TestScripts runs testdata/*.txtar. $CASES is the folder of sample clusters, and $AT their present.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CASES", cases())
			env.Setenv("AT", "--at=2027-01-06T12:00:00Z")
			env.Setenv("TERM", "xterm")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE PROGRAM ARGS... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != args[0] && got != "exit status "+args[0] {
		ts.Fatalf("got %s, want exit code %s", got, args[0])
	}
}
