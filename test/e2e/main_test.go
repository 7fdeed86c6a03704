//go:build e2e

// Package e2e drives the built replank binary against a real control plane and
// real Karpenter. docs/testing.md says how to run it.
//
// Tests that need a cluster to themselves run one after another. The rest call
// t.Parallel, which makes them wait for those, and then share one cluster and
// one controller, each with its own pool. So only one cluster is ever up.
package e2e

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/replank/replank/test/cluster"
)

func TestMain(m *testing.M) {
	if err := cluster.Isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if shared.rig != nil {
		shared.rig.close(code != 0)
	}
	os.Exit(code)
}

// A rig is a cluster, and the controller once a test has asked for it.
type rig struct {
	*cluster.Cluster

	mu           sync.Mutex
	crdInstalled bool
	controller   *cluster.Process
	url          string // of the controller's health and metrics pages
}

func startRig(name string, o cluster.Options) (*rig, error) {
	dir, err := os.MkdirTemp("", "replank-e2e-"+name+"-")
	if err != nil {
		return nil, err
	}
	o.Dir = dir
	c, err := cluster.Start(context.Background(), o)
	if err != nil {
		return nil, err
	}
	return &rig{Cluster: c}, nil
}

func (r *rig) close(failed bool) {
	r.Stop()
	if failed {
		fmt.Println("logs are kept in", r.Dir)
	} else if err := os.RemoveAll(r.Dir); err != nil {
		fmt.Println(err)
	}
}

// ownRig starts a cluster for one test.
func ownRig(t *testing.T, o cluster.Options) *rig {
	t.Helper()
	r, err := startRig(t.Name(), o)
	must(t, err)
	t.Cleanup(func() { r.close(t.Failed()) })
	return r
}

var shared struct {
	once sync.Once
	rig  *rig
	err  error
}

// sharedRig makes the test parallel and returns the cluster that such tests share.
func sharedRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	shared.once.Do(func() {
		shared.rig, shared.err = startRig("shared", cluster.Options{Timings: cluster.Quick})
	})
	must(t, shared.err)
	return shared.rig
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
