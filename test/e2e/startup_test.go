//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/replank/replank/test/cluster"
)

func TestStartupErrors(t *testing.T) {
	r := ownRig(t, cluster.Options{
		Without: []cluster.Program{cluster.ControllerManager, cluster.Scheduler, cluster.Kwok, cluster.Karpenter},
	})
	ports, err := cluster.FreePorts(1)
	must(t, err)
	const install, grant = `apply|install`, `RBAC|ClusterRole|grant`
	const denied = `forbid|denied|not allowed|may not|permission`

	r.failsClearly(t, `disruptionpolic`, install, r.runArguments(cluster.Admin, ports[0])...)

	r.installCRD(t)
	r.failsClearly(t, denied, grant, r.runArguments(cluster.Unprivileged, ports[0])...)
	r.failsClearly(t, denied, grant, "plan", "--kubeconfig", r.Kubeconfig(cluster.Unprivileged), "--catalog", r.CatalogFile())

	r.kubectl(t, "", "delete", "crd", "nodeclaims.karpenter.sh")
	r.failsClearly(t, `nodeclaim`, install, r.runArguments(cluster.Admin, ports[0])...)
}

// failsClearly wants a non-zero exit and one short message that matches both the
// cause and the next step. Log lines at level INFO may come before it.
func (r *rig) failsClearly(t *testing.T, cause, nextStep string, args ...string) {
	t.Helper()
	stdout, stderr, err := r.try(t, args...)
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		t.Fatalf("replank %s ended with %v, want a non-zero exit", args[0], err)
	}
	var lines []string
	for line := range strings.Lines(stderr) {
		if !strings.Contains(line, "INFO") {
			lines = append(lines, line)
		}
	}
	message := strings.Join(lines, "")
	t.Logf("replank %s: %s", args[0], message)
	if stdout != "" {
		t.Errorf("standard output has %q, want nothing", stdout)
	}
	if len(lines) > 3 {
		t.Errorf("the message has %d lines, want at most 3", len(lines))
	}
	for _, want := range []string{cause, nextStep} {
		if !regexp.MustCompile("(?i)" + want).MatchString(message) {
			t.Errorf("the message does not match %q", want)
		}
	}
}
