package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A Program is a part of the cluster that a test may do without.
type Program string

// The programs that run beside etcd and the API server.
const (
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
	Kwok              Program = "kwok"
	Karpenter         Program = "karpenter"
)

var controllers = []string{
	"deployment", "replicaset", "daemonset", "statefulset", "job", "disruption",
	"garbagecollector", "podgc", "nodelifecycle", "taint-eviction-controller", "namespace",
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	etcd, peer, port := LoopbackURL(ports[0]), LoopbackURL(ports[1]), ports[2]
	if err := c.writeCredentials(port); err != nil {
		return err
	}
	if err := c.write("audit-policy.yaml", []byte(auditPolicy)); err != nil {
		return err
	}
	if _, err := c.Spawn("etcd",
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	); err != nil {
		return err
	}
	if _, err := c.Spawn("kube-apiserver",
		"--etcd-servers="+etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(port),
		"--tls-cert-file="+c.path("server.crt"), "--tls-private-key-file="+c.path("server.key"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("accounts.key"),
		"--service-account-signing-key-file="+c.path("accounts.key"),
		"--service-cluster-ip-range=10.96.0.0/24", "--endpoint-reconciler-type=none",
		"--disable-admission-plugins=ServiceAccount",
		"--audit-policy-file="+c.path("audit-policy.yaml"), "--audit-log-path="+c.path(auditLog),
		// On etcd 3.4.16 these two make watches stall without an error.
		"--feature-gates=WatchList=false,SizeBasedListCostEstimate=false",
	); err != nil {
		return err
	}
	return c.Await(ctx, func() error {
		_, err := c.Kubectl(ctx, "", "get", "--raw=/readyz")
		return err
	})
}

// arguments are the flags of a program that needs no port.
func (c *Cluster) arguments(p Program) []string {
	args := []string{"--kubeconfig=" + c.Kubeconfig(Admin)}
	if p == Kwok {
		return append(args, "--config="+c.path(stagesFile), "--manage-all-nodes=true", "--node-lease-duration-seconds=40")
	}
	args = append(args, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400")
	if p == ControllerManager {
		args = append(args, "--controllers="+strings.Join(controllers, ","))
	}
	return args
}

// installKarpenterAPI takes the CRDs from the folder crds beside Karpenter's
// binary, so that the two are of one version.
func (c *Cluster) installKarpenterAPI(ctx context.Context, t Timings) error {
	binary, err := exec.LookPath(string(Karpenter))
	if err != nil {
		return fmt.Errorf("find Karpenter (make e2e provides it): %w", err)
	}
	if err := c.InstallCRDs(ctx, filepath.Join(filepath.Dir(binary), "crds")); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, fmt.Sprintf(`
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: %s}
spec: {nodeRegistrationDelay: %.0fs}
`, nodeClass, t.NodeRegister.Seconds()), "create", "-f", "-")
	return err
}

func (c *Cluster) startKarpenter(ctx context.Context) error {
	ports, err := FreePorts(2)
	if err != nil {
		return err
	}
	cmd := c.Command(context.Background(), string(Karpenter),
		"--instance-types-file-path="+c.CatalogFile(), "--disable-leader-election=true",
		"--metrics-port="+strconv.Itoa(ports[0]), "--health-probe-port="+strconv.Itoa(ports[1]))
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig(Admin), "SYSTEM_NAMESPACE=kube-system")
	if _, err := c.spawn(cmd); err != nil {
		return err
	}
	return c.Await(ctx, func() error {
		_, err := Get(ctx, LoopbackURL(ports[1])+"/readyz")
		return err
	})
}
