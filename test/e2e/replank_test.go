//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
)

const crdFile = "../../deploy/crd/replank.dev_disruptionpolicies.yaml"

func (r *rig) installCRD(t *testing.T) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.crdInstalled {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		must(t, r.InstallCRDs(ctx, crdFile))
		r.crdInstalled = true
	}
}

func (r *rig) runArguments(user cluster.User, port int) []string {
	return []string{
		"run", "--kubeconfig", r.Kubeconfig(user), "--data", filepath.Join(r.Dir, "data-"+string(user)),
		"--catalog", r.CatalogFile(), "--listen", fmt.Sprintf("127.0.0.1:%d", port),
	}
}

// runController starts replank run, unless it is running, and waits until it is ready.
func (r *rig) runController(t *testing.T) {
	t.Helper()
	r.installCRD(t)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.controller == nil {
		ports, err := cluster.FreePorts(1)
		must(t, err)
		r.url = cluster.LoopbackURL(ports[0])
		r.controller, err = r.Spawn("replank", r.runArguments(cluster.Audited, ports[0])...)
		must(t, err)
	}
	r.eventually(t, time.Minute, func() error {
		_, err := cluster.Get(t.Context(), r.url+"/readyz")
		return err
	})
}

// killController leaves the data folder for the next runController.
func (r *rig) killController() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.controller.Kill()
	r.controller = nil
}

// try runs a command that is expected to end by itself.
func (r *rig) try(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, errOut strings.Builder
	cmd := r.Command(ctx, "replank", args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	if ctx.Err() != nil {
		t.Fatalf("replank %s did not end:\n%s", strings.Join(args, " "), &errOut)
	}
	return out.String(), errOut.String(), err
}

// replank runs a command that must succeed, and returns its standard output.
func (r *rig) replank(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, err := r.try(t, args...)
	if err != nil {
		t.Fatalf("replank %s: %v\n%s", strings.Join(args, " "), err, stderr)
	}
	return stdout
}

// live is the flag that points a command at the cluster.
func (r *rig) live() string { return "--kubeconfig=" + r.Kubeconfig(cluster.Admin) }

// The parts of the JSON output that the tests read.
type (
	plan struct {
		Commands []command `json:"commands"`
		Refusals []refusal `json:"refusals"`
	}
	command struct {
		Reason   string   `json:"reason"`
		NodePool string   `json:"nodePool"`
		Remove   []string `json:"remove"`
	}
	refusal struct {
		Node   string `json:"node"`
		Reason string `json:"reason"`
		Object string `json:"object"`
	}
	forecast struct {
		Summary struct {
			Evictions       int     `json:"evictions"`
			Pods            int     `json:"pods"`
			NodesBefore     int     `json:"nodesBefore"`
			NodesAfter      int     `json:"nodesAfter"`
			NodesLaunched   int     `json:"nodesLaunched"`
			CostBefore      float64 `json:"costBefore"`
			CostAfter       float64 `json:"costAfter"`
			CostFloor       float64 `json:"costFloor"`
			DurationSeconds float64 `json:"durationSeconds"`
		} `json:"summary"`
	}
)

func (r *rig) plan(t *testing.T, args ...string) plan {
	t.Helper()
	return decode[plan](t, r.replank(t, append([]string{"plan", "-o", "json", "--catalog", r.CatalogFile()}, args...)...))
}

func (r *rig) simulate(t *testing.T, args ...string) forecast {
	t.Helper()
	return decode[forecast](t, r.replank(t, append([]string{"simulate", "-o", "json", "--catalog", r.CatalogFile()}, args...)...))
}

func decode[T plan | forecast](t *testing.T, output string) T {
	t.Helper()
	var result T
	if err := json.Unmarshal([]byte(output), &result); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	return result
}

func (r *rig) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := r.Kubectl(t.Context(), stdin, args...)
	must(t, err)
	return out
}

func (r *rig) eventually(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	must(t, r.Await(ctx, check))
}
