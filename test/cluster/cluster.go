// Package cluster runs a real Kubernetes control plane as plain processes, with
// kwok in place of the kubelets and Karpenter on its kwok cloud provider.
//
// The programs are taken from PATH, where the Makefile puts the pinned ones. A
// cluster starts only inside the network namespace that [Isolate] makes, and
// its processes die with the test binary.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const startTimeout = 3 * time.Minute

// Options describe a cluster.
type Options struct {
	// Dir receives the logs, credentials and data. It must exist.
	Dir     string
	Timings Timings
	// Without leaves programs out. Karpenter's CRDs are installed regardless.
	Without []Program
}

// A Cluster is a running control plane.
type Cluster struct {
	Dir string
	// Client acts as [Admin] and knows Karpenter's types.
	Client client.WithWatch

	mu        sync.Mutex
	processes []*Process // in starting order
}

// Start returns once the API server serves Karpenter's kinds and Karpenter is
// ready. On an error nothing is left running.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	if err := requireIsolation(); err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	c := &Cluster{Dir: o.Dir}
	if err := c.start(ctx, o); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start cluster (logs are in %s): %w", o.Dir, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, o Options) error {
	if err := errors.Join(c.writeCatalog(), c.writeStages(o.Timings)); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	if err := c.installKarpenterAPI(ctx, o.Timings); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	for _, p := range []Program{ControllerManager, Scheduler, Kwok} {
		if slices.Contains(o.Without, p) {
			continue
		}
		if _, err := c.Spawn(string(p), c.arguments(p)...); err != nil {
			return err
		}
	}
	if slices.Contains(o.Without, Karpenter) {
		return nil
	}
	return c.startKarpenter(ctx)
}

func (c *Cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig(Admin))
	if err != nil {
		return err
	}
	config.QPS = -1
	c.Client, err = client.NewWithWatch(config, client.Options{})
	return err
}

// Stop kills every process of the cluster, those from [Cluster.Spawn] included,
// and drops etcd's data. The logs stay.
func (c *Cluster) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	_ = os.RemoveAll(c.path("etcd"))
}

// Err names a process that has exited without being told to.
func (c *Cluster) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		if err := p.crash(); err != nil {
			return err
		}
	}
	return nil
}

// Await polls until check returns nil. It gives up when ctx ends or a process
// crashes, and then reports what check last said.
func (c *Cluster) Await(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		if crash := c.Err(); crash != nil {
			return crash
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// Command prepares a program to run against this cluster. It inherits only PATH,
// so it cannot pick up the developer's kubeconfig, proxy or cloud credentials.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = dieWithParent()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + c.Dir,
		"AWS_EC2_METADATA_DISABLED=true",
		// Streaming lists need progress notifications that etcd 3.4.16 lacks.
		"KUBE_FEATURE_WatchListClient=false",
	}
	return cmd
}

// Kubectl runs kubectl as [Admin] and returns its standard output. An error
// carries its standard error.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := c.Command(ctx, "kubectl", append([]string{"--kubeconfig", c.Kubeconfig(Admin)}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return string(out), nil
}

// InstallCRDs applies a file or folder of CRDs and waits until they are served.
func (c *Cluster) InstallCRDs(ctx context.Context, path string) error {
	if _, err := c.Kubectl(ctx, "", "apply", "--server-side", "-f", path); err != nil {
		return err
	}
	// kubectl wait fails on a CRD so new that it has no conditions.
	return c.Await(ctx, func() error {
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Established", "-f", path)
		return err
	})
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) write(name string, content []byte) error {
	return os.WriteFile(c.path(name), content, 0o600)
}
