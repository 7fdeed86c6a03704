package cli

import (
	"errors"
	"os"
	"testing"
)

// TestMain keeps every test away from the cluster of whoever runs it.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("KUBECONFIG", os.DevNull), os.Unsetenv("KUBERNETES_SERVICE_HOST")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A flag that two definitions share makes cobra panic, and only when the command is run.
func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, cmd := range newRoot().Commands() {
		if help := output(t.Context(), t, "", cmd.Name(), "--help"); help == "" || cmd.Example == "" && cmd.Name() != "version" {
			t.Errorf("%s has no example:\n%s", cmd.Name(), help)
		}
	}
}
