package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

// Pause sends SIGSTOP.
func (p *Process) Pause() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

// Crash is [Cluster.Err] for one process. After [Process.Kill], neither reports it.
func (p *Process) Crash() error { return p.crash() }

// Respawn starts a program that has ended again, with the same arguments and environment.
func (c *Cluster) Respawn(ended *Process) (*Process, error) {
	cmd := c.Command(context.Background(), ended.cmd.Args[0], ended.cmd.Args[1:]...)
	cmd.Env = ended.cmd.Env
	return c.spawn(cmd)
}

// An APIServer is a further API server on the cluster's etcd. A test can restart
// it under the product, while its own watches on the first one miss nothing.
type APIServer struct {
	*Process
	cluster *Cluster
	url     string
}

// AddAPIServer does not wait for the server to be ready.
func (c *Cluster) AddAPIServer() (*APIServer, error) {
	ports, err := FreePorts(1)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	first := c.processes[slices.IndexFunc(c.processes, func(p *Process) bool { return p.cmd.Args[0] == "kube-apiserver" })]
	c.mu.Unlock()
	args := slices.DeleteFunc(slices.Clone(first.cmd.Args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "--secure-port=") || strings.HasPrefix(arg, "--audit-")
	})
	process, err := c.Spawn("kube-apiserver", append(args, fmt.Sprint("--secure-port=", ports[0]))...)
	return &APIServer{Process: process, cluster: c, url: fmt.Sprint("https://127.0.0.1:", ports[0])}, err
}

// Ready returns nil if the server is serving.
func (s *APIServer) Ready(ctx context.Context) error {
	_, err := s.cluster.Kubectl(ctx, "", "--server="+s.url, "get", "--raw=/readyz")
	return err
}

// KubeconfigFor writes a kubeconfig with a token of a ServiceAccount, and returns its path.
func (s *APIServer) KubeconfigFor(ctx context.Context, namespace, account string) (string, error) {
	token, err := s.cluster.Kubectl(ctx, "", "create", "token", account, "--namespace", namespace)
	if err != nil {
		return "", err
	}
	config, err := clientcmd.LoadFromFile(s.cluster.Kubeconfig(Admin))
	if err != nil {
		return "", err
	}
	config.Clusters["test"].Server, config.AuthInfos["test"].Token = s.url, strings.TrimSpace(token)
	path := s.cluster.Kubeconfig(User(account))
	return path, clientcmd.WriteToFile(*config, path)
}
