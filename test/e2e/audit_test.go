//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replank/replank/test/cluster"
)

// Nothing after the export is given a kubeconfig or a data folder, and by then neither cluster nor controller runs.
// With -v this prints what docs/audit.md shows.
func TestBadRolloutIsAudited(t *testing.T) {
	r := ownRig(t, cluster.Options{Timings: cluster.Quick})
	s := newScene(t, r, "50%", cluster.PoolSpec{Name: "general", Types: []string{"m6i.large"}}, lightAgents)
	s.launch(3, "m6i.large")
	s.deploy(cluster.App{Name: "web", Replicas: 3, MilliCPU: 100, MemoryMiB: 64, Rule: cluster.HardHostAntiAffinity})
	s.enforce("rollout: {nodeStartTimeout: 15s}")
	s.awaitCondition("Ready")
	node := s.claimOf("web").Status.NodeName
	s.do(s.pool.DriftToBroken)
	s.awaitCondition("Halted")

	dir := t.TempDir()
	file, page := filepath.Join(dir, "incident.replank"), filepath.Join(dir, "incident.html")
	data := "--data=" + filepath.Join(r.Dir, "data-"+string(cluster.Audited))
	expect := func(want []string, args ...string) {
		t.Helper()
		out := r.replank(t, args...)
		t.Logf("$ replank %s\n%s", strings.Join(args, " "), out)
		for _, text := range want {
			if !strings.Contains(out, text) {
				t.Errorf("want %q in that", text)
			}
		}
	}
	expect([]string{"RolloutStarted", "RolloutHalted"}, "history", data)
	r.killController()
	r.Stop()
	expect([]string{"Wrote"}, "export", file, data, "--rollout=general")

	log := "--log=" + file
	expect([]string{"The log is whole"}, "replay", log, "--verify")
	expect([]string{"TemplateChanged", "NodeDrifted", "LaunchOrdered", "LaunchWithdrawn", "NeverInitialized", "RolloutHalted"}, "history", "rollout", "general", log)
	if strings.Contains(r.replank(t, "history", "pool", "general", log), "NodeTaken") {
		t.Error("history blames someone else for a replacement that Replank withdrew")
	}
	expect([]string{"RolloutHalted"}, "plan", log)
	expect([]string{"RolloutHalted"}, "explain", node, log)
	expect([]string{"Wrote"}, "report", page, log, "--rollout=general")
	if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "<canvas") {
		t.Errorf("the report is not a page: %v", err)
	}
}
