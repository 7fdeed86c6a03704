//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// A replica is one role in a process of its own, with only the rights that deploy/rbac.yaml and docs/examples/nats.conf give it.
type replica struct {
	*cluster.Process
	role, url string
}

func (r *rig) startReplica(t *testing.T, natsURL, role string) *replica {
	ports, err := cluster.FreePorts(1)
	must(t, err)
	env := []string{"NATS_USER=east-" + role, "NATS_PASSWORD=role", "NATS_MIRROR_USER=mirror", "NATS_MIRROR_PASSWORD=mirror"}
	process, err := r.SpawnWith(env, "replank", "run", "--role", role, "--nats", natsURL, "--cluster", "east", "--log-size", "2Mi",
		"--lease-namespace", "replank", r.live(), "--as", "system:serviceaccount:replank:replank-"+role, "--catalog", r.CatalogFile(),
		"--data", filepath.Join(r.Dir, fmt.Sprint("data-", ports[0])), "--listen", fmt.Sprintf("127.0.0.1:%d", ports[0]))
	must(t, err)
	return &replica{Process: process, role: role, url: cluster.LoopbackURL(ports[0])}
}

func (r *replica) active(t *testing.T) bool {
	metrics, _ := cluster.Get(t.Context(), r.url+"/metrics") // a process that does not answer is not active
	return strings.Contains(metrics, fmt.Sprintf("replank_role_active{role=%q} 1", r.role))
}

// Every role runs twice, and all four active ones are killed in mid-rollout.
func TestStandbysTakeOver(t *testing.T) {
	r := ownRig(t, cluster.Options{Timings: cluster.Quick})
	s := newScene(t, r, "1", cluster.PoolSpec{Name: "general", Types: []string{"m6i.large"}}, lightAgents)
	s.launch(4, "m6i.large")
	s.deploy(cluster.App{Name: "web", Replicas: 4, MilliCPU: 100, MemoryMiB: 64, Rule: cluster.HardHostAntiAffinity})
	s.watch()
	s.applyPolicy(noCanary, "mode: Enforce")
	rbac, err := os.ReadFile("../../deploy/rbac.yaml")
	must(t, err)
	r.kubectl(t, strings.ReplaceAll(string(rbac), "replank-default-", "replank-east-"), "apply", "-f", "-")
	accounts, err := os.ReadFile("../../docs/examples/nats.conf")
	must(t, err)
	for _, name := range []string{"ROLE", "MIRROR", "SUBSCRIBER"} {
		t.Setenv(name+"_PASSWORD", strings.ToLower(name))
	}
	natsURL := journaltest.Serve(t, string(accounts))

	startAll := func() (all []*replica) {
		for _, role := range []string{"ingest", "projector", "decider", "actuator"} {
			all = append(all, r.startReplica(t, natsURL, role))
		}
		for _, one := range all {
			r.eventually(t, time.Minute, func() error { _, err := cluster.Get(t.Context(), one.url+"/readyz"); return err })
		}
		return all
	}
	awaitActive := func(all []*replica, limit time.Duration) {
		r.eventually(t, limit, func() error {
			for _, one := range all {
				if !one.active(t) {
					return errors.New("no " + one.role + " is active")
				}
			}
			return nil
		})
	}
	first := startAll()
	awaitActive(first, time.Minute)
	standbys := startAll()

	s.do(s.pool.Drift)
	s.await(patience, func(r watch.Report) error {
		if len(r.Evicted) == 0 {
			return errors.New("no pod has been evicted")
		}
		return nil
	})
	for _, standby := range standbys {
		if standby.active(t) {
			t.Errorf("two of %s are active", standby.role)
		}
	}
	killed := time.Now()
	for _, one := range first {
		one.Kill()
	}
	awaitActive(standbys, 15*time.Second)
	t.Logf("all standbys were active %s after the kill", time.Since(killed).Round(100*time.Millisecond))

	if report := s.finish(allReplaced); len(report.Launched) != 4 {
		t.Errorf("%d nodes were launched to replace 4", len(report.Launched))
	}
	s.awaitCondition("UpToDate")
	for _, standby := range standbys {
		must(t, standby.Terminate(30*time.Second))
	}
	stderr, err := os.ReadFile(filepath.Join(r.Dir, "replank.log"))
	must(t, err)
	for line := range strings.Lines(string(stderr)) {
		if strings.Contains(line, "Violation") || strings.Contains(line, "forbidden") {
			t.Errorf("a role lacks a right: %s", line)
		}
	}
}
