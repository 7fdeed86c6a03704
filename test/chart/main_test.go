//go:build e2e

// Package chart installs the Helm chart on a real control plane, and runs the
// containers of its pods as processes. docs/testing.md says what that shows.
package chart

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
)

const (
	chartDir  = "../../deploy/replank"
	namespace = "replank"
	image     = "--set=image.repository=example.com/replank,image.tag=test"
	// patience bounds a wait. Only a failing test uses it up.
	patience = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if err := cluster.Isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// A rig is one test's cluster.
type rig struct {
	*cluster.Cluster
	t *testing.T
}

func startRig(t *testing.T, without ...cluster.Program) *rig {
	dir, err := os.MkdirTemp("", "replank-chart-")
	must(t, err)
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: dir, Timings: cluster.Quick, Without: without})
	must(t, err)
	t.Cleanup(func() {
		c.Stop()
		if t.Failed() {
			t.Log("logs are kept in", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	return &rig{Cluster: c, t: t}
}

// try runs helm, kubectl or replank as the administrator, and returns all that it printed.
func (r *rig) try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	cmd := r.Command(ctx, program, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+r.Kubeconfig(cluster.Admin), "HELM_NAMESPACE="+namespace)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out), err
}

func (r *rig) run(program string, args ...string) string {
	r.t.Helper()
	out, err := r.try(program, args...)
	must(r.t, err)
	return out
}

func (r *rig) install(flags ...string) string {
	r.t.Helper()
	return r.run("helm", append([]string{"upgrade", "--install", "--reset-values", "replank", chartDir, image}, flags...)...)
}

func (r *rig) apply(manifest string) {
	r.t.Helper()
	_, err := r.Kubectl(r.t.Context(), manifest, "apply", "-f", "-")
	must(r.t, err)
}

func (r *rig) do(step func(context.Context) error) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	must(r.t, step(ctx))
}

func (r *rig) eventually(check func() error) {
	r.t.Helper()
	r.do(func(ctx context.Context) error { return r.Await(ctx, check) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
