//go:build long

package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// edit breaks one guard in the product's source.
type edit struct{ file, from, to string }

// TestCheckersCanFail builds the scenarios and the seeded runs with the guards
// of one promise broken, and requires that promise's checker to notice.
func TestCheckersCanFail(t *testing.T) {
	for _, c := range []struct {
		promise, breach string
		edits           []edit
	}{
		{"1-do-not-disrupt", "despite do-not-disrupt", []edit{{"state/protection.go", `marks.DoNotDisrupt == "true"`, "false"}}},
		{"1-pdb", "despite PodDisruptionBudget", []edit{{"state/guards.go", "return h.Allowed() > 0", "return true"}}},
		{"2-budget", "nodes disturbed", []edit{{"decide/limits.go", "budget.nodes-len(holders))", "budget.nodes)"}}},
		{"2-pace", "is number", []edit{{"decide/limits.go", "if !pace.Covers(reason) {", "if true {"}}},
		{"2-window", "outside every window", []edit{{"decide/limits.go", "w.schedule == nil", "true"}}},
		{"3-place", "no place to go", []edit{{"decide/pack/market.go", "allocatable.Plus(o.overhead, -1), allocatable", "allocatable.Plus(allocatable, 1), allocatable"}, {"state/stage/stage.go", "return q.MisfitMarked(n, events.Marks{Draining: n.Marks.Draining})", "return fit.Fits"}}},
		{"3-delete", "deleted under pod", []edit{
			{"actuate/drain.go", " && !a.v.Occupied(n.Name)", ""}, {"actuate/drain.go", "case settled && ", "case "},
			{"actuate/launch.go", "slices.ContainsFunc(pods, (*events.Pod).IsWorkload) || ", ""},
		}},
		{"4-last-replica", "last Ready replica", []edit{{"state/availability.go", "!deployment.Surges", "true"}}},
		{"5-bill", "took the bill", []edit{{"decide/consolidate.go", "return max((hundredths+99)/100, 1)", "return 0 * hundredths"}}},
		{"6-stale", "input is stale", []edit{{"state/view.go", "return source.Problem", `return ""`}}},
		{"7-leftovers", "is left with", []edit{{"actuate/steer.go", "case !lingering:", "case !lingering && false:"}}},
		{"8-reasons", "stays with no reason", []edit{{"decide/report.go", "if n.going || n.drain != nil {", "if n.going || n.drain != nil || n.wants != \"\" {"}}},
	} {
		t.Run(c.promise, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-timeout=3m", "-overlay", overlay(t, c.edits), "../scenario")
			out, _ := cmd.CombinedOutput()
			if !strings.Contains(string(out), c.breach) {
				cmd = exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-timeout=3m", "-overlay", overlay(t, c.edits), ".", "-seeds=60")
				out, _ = cmd.CombinedOutput()
			}
			found := regexp.MustCompile(`\d\d:\d\d:\d\d .*` + c.breach + ".*").Find(out)
			if found == nil {
				t.Fatalf("no checker said %q:\n%s", c.breach, out[:min(len(out), 2000)])
			}
			t.Logf("%s", found)
		})
	}
}

// overlay writes the broken files, and returns the file that tells the go command to use them.
func overlay(t *testing.T, edits []edit) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, replace := t.TempDir(), map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs(filepath.Join("..", "..", e.file))
		must(err)
		from := original
		if replace[original] != "" {
			from = replace[original]
		}
		source, err := os.ReadFile(from)
		must(err)
		if !strings.Contains(string(source), e.from) {
			t.Fatalf("%s no longer has the guard %q", e.file, e.from)
		}
		replace[original] = filepath.Join(dir, strings.ReplaceAll(e.file, "/", "_"))
		must(os.WriteFile(replace[original], []byte(strings.Replace(string(source), e.from, e.to, 1)), 0o600))
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(err)
	name := filepath.Join(dir, "overlay.json")
	must(os.WriteFile(name, encoded, 0o600))
	return name
}
