//go:build e2e

package chart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// fleetSize lets one rollout outlast all the faults, as a rule.
const fleetSize = 12

var (
	roles      = []string{"ingest", "projector", "decider", "actuator"}
	oneAtATime = []karpv1.Budget{{Nodes: "1"}}
)

// The pool shares the chart's namespace, and the chart's pods are among its workloads.
const onThePool = `pods={"nodeSelector": {"karpenter.sh/nodepool": "replank"}, "tolerations": [{"key": "example.com/pool", "operator": "Exists"}]}`

const enforce = `
apiVersion: replank.dev/v1alpha1
kind: DisruptionPolicy
metadata: {name: replank}
spec: {nodePools: [replank], mode: Enforce, drain: {loadBalancerDelay: 2s}, rollout: {canary: {nodes: "0"}}}`

// An installation is the chart's processes, and the pool that they roll.
type installation struct {
	*rig
	api      *cluster.APIServer
	nats     *natsCluster
	roles    map[string][]*pod
	pool     *cluster.Pool
	recorder *watch.Recorder
	rollouts int
}

func TestRolesSurviveFaults(t *testing.T) {
	in := startInstallation(t)
	in.drift()
	for _, fault := range []struct {
		name  string
		cause func()
	}{
		{"kill ingest and the projector", func() { in.killRoles("ingest", "projector") }},
		{"kill the decider and the actuator", func() { in.killRoles("decider", "actuator") }},
		{"stop the decider and the projector", func() { in.stopRoles("decider", "projector") }},
		{"stop the actuator and ingest", func() { in.stopRoles("actuator", "ingest") }},
		{"kill the NATS leader", in.killNATSLeader},
		{"stop the NATS leader", in.stopNATSLeader},
		// A starting API server refuses everyone for a moment, so the rights are judged before.
		{"restart the API server", func() { in.checkRights(); in.restartAPIServer() }},
	} {
		in.awaitDrain()
		began := time.Now()
		fault.cause()
		t.Logf("%s: took %s; %d nodes are still drifted", fault.name, time.Since(began).Round(time.Second), in.drifted())
	}
	in.awaitEnd()
	in.run("kubectl", "wait", "disruptionpolicy/replank", "--for=condition=UpToDate", "--timeout=2m")

	launched := in.report().Launched
	if distinct := slices.Compact(slices.Sorted(slices.Values(launched))); len(distinct) != len(launched) || len(launched) != in.rollouts*fleetSize {
		t.Errorf("%d rollouts of %d nodes launched %q", in.rollouts, fleetSize, launched)
	}
	in.checkReaders()
}

func startInstallation(t *testing.T) *installation {
	in := &installation{rig: startRig(t), roles: map[string][]*pod{}}
	var err error
	in.api, err = in.AddAPIServer()
	must(t, err)
	in.do(func(ctx context.Context) error {
		if in.pool, err = in.CreatePool(ctx, cluster.PoolSpec{Name: namespace, Types: []string{"m6i.xlarge"}, Budgets: oneAtATime}); err != nil {
			return err
		}
		return in.pool.Launch(ctx, fleetSize, "m6i.xlarge")
	})
	in.run("kubectl", "create", "configmap", "catalog", "--namespace", namespace, "--from-file=catalog.json="+in.CatalogFile())
	in.install("--set=nats.tls.enabled=true,catalogConfigMap=catalog,logFormat=text,logSize=64Mi,eventsSize=16Mi,storage.size=1Gi", "--set-json="+onThePool)
	in.nats = in.startNATS()
	in.dropNATSVolumes()
	in.do(func(ctx context.Context) error {
		return in.pool.Deploy(ctx, cluster.App{Name: "web", Replicas: fleetSize, MilliCPU: 100, MemoryMiB: 64, MaxUnavailable: "1", Rule: cluster.HardHostAntiAffinity})
	})
	in.apply(enforce)
	in.awaitPage("/healthz", in.nats.servers...)
	in.eventually(func() error { return in.api.Ready(t.Context()) })
	var all []*pod
	for _, role := range roles {
		in.roles[role] = in.startDeployment("replank-"+role, in.api, in.nats.names)
		all = append(all, in.roles[role]...)
	}
	in.awaitStart(all)
	in.eventually(in.checkMirror)
	in.recorder, err = watch.Record(t.Context(), in.Client, namespace, namespace)
	must(t, err)
	t.Cleanup(func() {
		report := in.report()
		t.Log(report)
		for _, breach := range report.Breaches {
			t.Error(breach)
		}
		must(t, os.WriteFile(filepath.Join(in.Dir, "timeline"), []byte(strings.Join(report.Timeline, "\n")+"\n"), 0o600))
	})
	return in
}

// dropNATSVolumes lets NATS's pods be scheduled. Nothing here would bind their claims.
func (in *installation) dropNATSVolumes() {
	var set appsv1.StatefulSet
	in.get("replank-nats", &set)
	in.run("kubectl", "delete", "statefulset", set.Name, "--namespace", namespace)
	in.run("kubectl", "delete", "pods", "--selector=replank.dev/nats", "--namespace", namespace)
	set.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: set.Name}
	spec := &set.Spec.Template.Spec
	spec.Volumes, set.Spec.VolumeClaimTemplates = append(spec.Volumes, corev1.Volume{Name: set.Spec.VolumeClaimTemplates[0].Name}), nil
	must(in.t, in.Client.Create(in.t.Context(), &set))
	in.run("kubectl", "wait", "statefulset/"+set.Name, "--for=jsonpath={.status.readyReplicas}=3", "--timeout=2m", "--namespace", namespace)
}

func (in *installation) report() watch.Report {
	history, err := in.recorder.History()
	must(in.t, err)
	return watch.Check(history, watch.Rules{Budget: intstr.Parse(oneAtATime[0].Nodes)})
}

func (in *installation) drift() {
	in.do(in.pool.Drift)
	in.rollouts++
}

func (in *installation) drifted() (n int) {
	claims, err := in.pool.Claims(in.t.Context())
	must(in.t, err)
	for _, claim := range claims {
		if cluster.Drifted(&claim) && claim.DeletionTimestamp == nil {
			n++
		}
	}
	return n
}

// awaitDrain returns while a node is draining and another waits its turn, so that a fault
// has something to interrupt. If the rollout is too near its end for that, it starts another.
func (in *installation) awaitDrain() {
	in.eventually(func() error {
		draining := slices.ContainsFunc(in.report().Leftovers, func(left string) bool { return strings.Contains(left, watch.DrainTaint) })
		if !draining && in.waiting() > 0 {
			return errors.New("no node is draining")
		}
		return nil
	})
	if in.waiting() == 0 {
		in.awaitEnd()
		in.drift()
		in.awaitDrain()
	}
}

// waiting is how many nodes have yet to be admitted.
func (in *installation) waiting() int {
	admitted := map[string]bool{}
	for _, drain := range in.report().Drains {
		admitted[drain.Node] = true
	}
	return in.rollouts*fleetSize - len(admitted)
}

// awaitProgress waits for one more drain, which takes ingest, a decider, an actuator and NATS.
func (in *installation) awaitProgress() {
	before := in.waiting()
	in.eventually(func() error {
		if now := in.waiting(); now == before && now > 0 {
			return errors.New("the rollout has not gone on")
		}
		return nil
	})
}

func (in *installation) awaitEnd() {
	in.eventually(func() error {
		if n, left := in.drifted(), in.report().Leftovers; n > 0 || len(left) > 0 {
			return fmt.Errorf("%d nodes are drifted; left over: %q", n, left)
		}
		return in.pool.Steady(in.t.Context())
	})
}

func (in *installation) checkRights() {
	stderr, err := os.ReadFile(filepath.Join(in.Dir, "replank.log"))
	must(in.t, err)
	for line := range strings.Lines(string(stderr)) {
		if strings.Contains(line, "Violation") || strings.Contains(line, "forbidden") {
			in.t.Errorf("a role lacks a right: %s", line)
		}
	}
}

// checkReaders runs the command line as nobody, and as the two users that the chart makes for it.
func (in *installation) checkReaders() {
	server := in.natsAddress("replank-nats")
	if out, err := in.try("replank", "history", "--nats", server.URL, "--nats-ca", server.CA); !strings.Contains(out, "refused the credentials") {
		in.t.Errorf("without a password, history gave %v", err)
	}
	for secret, commands := range map[string][]string{"replank-nats": {"history", "replay"}, "replank-nats-subscriber": {"events"}} {
		address := in.natsAddress(secret)
		for _, command := range commands {
			in.do(func(ctx context.Context) error {
				cmd := in.Command(ctx, "replank", command, "--nats", address.URL, "--nats-ca", address.CA)
				cmd.Env = append(cmd.Env, "NATS_USER="+address.User, "NATS_PASSWORD="+address.Password)
				if out, err := cmd.CombinedOutput(); err != nil || len(out) == 0 || strings.Contains(string(out), "Violation") {
					return errors.Join(err, fmt.Errorf("replank %s printed %q", command, out))
				}
				return nil
			})
		}
	}
}
