//go:build e2e

package provider

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
)

const providerProgram = "karpenter-provider-aws"

// startCluster leaves out the Karpenter that runs on kwok, and installs the AWS provider's CRDs over its own.
func startCluster(t *testing.T) *cluster.Cluster {
	binary, err := exec.LookPath(providerProgram)
	if err != nil {
		t.Fatalf("%v; make e2e-provider builds it", err)
	}
	dir, err := os.MkdirTemp("", "replank-e2e-provider-")
	must(t, err)
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: dir, Timings: cluster.Quick, Without: []cluster.Program{cluster.Karpenter}})
	must(t, err)
	t.Cleanup(func() {
		c.Stop()
		if t.Failed() {
			t.Log("logs are kept in", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, c.InstallCRDs(ctx, filepath.Join(filepath.Dir(binary), "crds")))
	must(t, c.InstallCRDs(ctx, "../../deploy/crd/replank.dev_disruptionpolicies.yaml"))
	return c
}

func startProvider(t *testing.T, c *cluster.Cluster, a *account) {
	ports, err := cluster.FreePorts(2)
	must(t, err)
	_, err = c.SpawnWith(append(a.environment(), "KUBECONFIG="+c.Kubeconfig(cluster.Admin), "SYSTEM_NAMESPACE=kube-system"), providerProgram,
		"--cluster-name="+clusterName,
		"--cluster-endpoint=https://127.0.0.1", // only written into user data
		"--isolated-vpc=true",                  // moto has no price list
		"--disable-dry-run=true", "--disable-leader-election=true",
		"--metrics-port="+strconv.Itoa(ports[0]), "--health-probe-port="+strconv.Itoa(ports[1]))
	must(t, err)
	awaitReady(t, c, ports[1])
}

func startReplank(t *testing.T, c *cluster.Cluster, a *account) {
	ports, err := cluster.FreePorts(1)
	must(t, err)
	_, err = c.SpawnWith(a.environment(), "replank", "run", "--kubeconfig="+c.Kubeconfig(cluster.Audited),
		"--data="+filepath.Join(c.Dir, "data"), fmt.Sprintf("--listen=127.0.0.1:%d", ports[0]))
	must(t, err)
	awaitReady(t, c, ports[0])
}

func awaitReady(t *testing.T, c *cluster.Cluster, port int) {
	t.Helper()
	eventually(t, c, 3*time.Minute, func() error {
		_, err := cluster.Get(t.Context(), cluster.LoopbackURL(port)+"/readyz")
		return err
	})
}

func eventually(t *testing.T, c *cluster.Cluster, limit time.Duration, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	must(t, c.Await(ctx, check))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
