//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/test/cluster"
)

func TestPauseAndResume(t *testing.T) {
	s := oneOnEachNode(t, "paused", "1", 2)
	s.watch()
	s.enforce(noCanary)
	s.awaitCondition("Ready")

	const reason = "end of the quarter"
	s.replank(t, "pause", s.pool.Name, "--reason", reason, s.live())
	name := s.pool.Name
	if !strings.Contains(s.kubectl(t, "", "get", "disruptionpolicy/"+name, "nodepool/"+name, "-o", "json"), reason) {
		t.Error("neither the policy nor the pool records why it was paused")
	}
	s.do(s.pool.Drift)
	s.staysStill(15 * time.Second)
	if r := s.report(); len(r.Launched)+len(r.Drains) > 0 {
		t.Fatalf("a paused pool was touched: %s", r)
	}

	s.replank(t, "resume", s.pool.Name, "--reason", "the books are closed", s.live())
	s.finish(allReplaced)
}

func TestReplace(t *testing.T) {
	s := oneOnEachNode(t, "replaced", "1", 3)
	s.watch()
	s.enforce()
	nodes := s.report().Before.Nodes
	named, selected, bystander := nodes[0], nodes[1], nodes[2]

	s.replank(t, "replace", named, "--reason", "failing disk", s.live())
	s.finish(gone(named))

	s.kubectl(t, "", "label", "node", selected, "example.com/suspect=true")
	s.replank(t, "replace", "-l", "example.com/suspect=true", "--reason", "slow network", s.live())
	s.finish(gone(selected))

	s.staysStill(5 * time.Second)
	if r := s.report(); !slices.Contains(r.After.Nodes, bystander) || len(r.Evicted) != 2 || len(r.Launched) != 2 {
		t.Errorf("want two nodes replaced and %s left alone, got %s", bystander, r)
	}
}

// A pipeline can gate on the policy: when kubectl wait returns, the work is done.
func TestKubectlWait(t *testing.T) {
	s := oneOnEachNode(t, "gated", "1", 2)
	s.watch()
	s.do(s.pool.Drift)

	s.enforce(`rollout: {canary: {nodes: "1", soak: 5s}}`)
	s.awaitCondition("Ready")
	s.awaitCondition("Progressing")
	s.awaitCondition("UpToDate")
	claims, err := s.pool.Claims(t.Context())
	must(t, err)
	for _, c := range claims {
		if cluster.Drifted(&c) && c.DeletionTimestamp == nil {
			t.Errorf("the policy is UpToDate while claim %s is drifted", c.Name)
		}
	}
	s.finish(allReplaced)
	s.awaitCondition("Progressing=False")

	if table := s.kubectl(t, "", "get", "disruptionpolicy", s.pool.Name); !strings.Contains(table, "Enforce") {
		t.Errorf("kubectl get does not show the mode:\n%s", table)
	}
}
