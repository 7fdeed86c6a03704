package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/decide/lint"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/state"
)

var present = time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC)

// enforced is four drifted nodes under a pace of one an hour, handed over, with each fact passed to a change.
func enforced(t *testing.T, change func(events.Fact)) moment {
	loaded, err := snapshot.Load(t.Context(), snapshot.Options{Files: []string{"../../test/testdata/cases/one-per-hour.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, fact := range loaded.Facts {
		switch f := fact.(type) {
		case *events.NodePool:
			f.Budgets = append(f.Budgets, policy.Budget{Nodes: intstr.FromString("0")})
		case *events.Policy:
			f.Spec.Mode = policy.Enforce
		}
		change(fact)
	}
	return moment{facts: loaded.Facts, now: present}
}

func TestTheEstimateObeysThePace(t *testing.T) {
	m := enforced(t, func(events.Fact) {})
	report := statusOf(m.view(), m.now, "")
	report.expect(estimate(t.Context(), m.facts, report))
	if took := report.Pools[0].Finish.Sub(m.now); took < 3*time.Hour || took > 3*time.Hour+15*time.Minute {
		t.Errorf("four nodes at one an hour are to take %s", took)
	}
}

func TestACanaryWithOnlySurgedPodsIsSoaking(t *testing.T) {
	m := enforced(t, func(fact events.Fact) {
		switch f := fact.(type) {
		case *events.Policy:
			f.Status.Pools = []policy.PoolStatus{{Name: "general", Phase: "Canary"}}
		case *events.Node:
			f.Marks.Draining = f.Name == "node-00"
		case *events.Pod:
			f.Surged = f.Node == "node-00" && f.IsWorkload()
		}
	})
	if got := statusOf(m.view(), m.now, "").InFlight; len(got) != 1 || got[0].Phase != "Soaking" {
		t.Errorf("got %+v", got)
	}
}

func TestAMissingReplicaBlocksOnlyWhileNothingDrains(t *testing.T) {
	for _, draining := range []bool{false, true} {
		m := enforced(t, func(fact events.Fact) {
			if n, isNode := fact.(*events.Node); isNode {
				n.Marks.Draining = draining && n.Name == "node-00"
			}
		})
		m.facts = slices.DeleteFunc(m.facts, func(fact events.Fact) bool {
			p, isPod := fact.(*events.Pod)
			return isPod && p.IsWorkload() && p.Node != "node-01"
		})
		blocked := statusOf(m.view(), m.now, "").Blocked
		short := slices.ContainsFunc(blocked, func(r events.Refusal) bool { return r.Reason == state.LastReplica || r.Reason == state.PDBClosed })
		if short == draining {
			t.Errorf("with draining %t, got %+v", draining, blocked)
		}
	}
}

func TestLintWarnsOfAPoolThatOutgrowsItsPace(t *testing.T) {
	for life, want := range map[time.Duration]bool{150 * time.Minute: true, 5 * time.Hour: false} {
		m := enforced(t, func(fact events.Fact) {
			switch f := fact.(type) {
			case *events.NodePool:
				f.ExpireAfter = &life
			case *events.Policy:
				f.Spec.Pace[0].Reasons = nil
			}
		})
		findings := lint.Check(m.view(), m.now).Findings
		if slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Code == lint.ExpiryBeatsLimits && f.Severity == lint.Warning }) != want {
			t.Errorf("with a life of %s, got %+v", life, findings)
		}
	}
}

func rolling(phase string) statusReport {
	return statusReport{
		At: present, Pools: []poolProgress{{Name: "web", Done: 1, Outdated: 3, Phase: "Rolling"}},
		InFlight: []flight{{Node: "a\x1b[2J", NodePool: "web", Phase: phase, Blocker: strings.Repeat("long ", 20)}},
	}
}

func TestAPipeGetsOnlyWhatChanged(t *testing.T) {
	for f, want := range map[format]int{asTable: 3, asJSON: 2} {
		var out strings.Builder
		s := &screen{out: &out, format: f}
		for _, phase := range []string{"Draining", "Draining", "Emptied"} {
			if err := s.show(rolling(phase)); err != nil {
				t.Fatal(err)
			}
		}
		if got := out.String(); strings.Count(got, "\n") != want || strings.Contains(got, "\x1b") {
			t.Errorf("%s: want %d plain lines, got:\n%s", f, want, got)
		}
	}
}

func TestATerminalIsDrawnOverWithinItsSize(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out}
	for range 2 {
		if err := s.redraw(rolling("Draining"), 40, 5); err != nil {
			t.Fatal(err)
		}
	}
	first, second, _ := strings.Cut(out.String(), "\r\x1b[4A\x1b[J")
	wide := slices.ContainsFunc(strings.Split(first, "\n"), func(line string) bool { return len(line) >= 40 })
	if first != second || wide || strings.Count(first, "\n") != 4 {
		t.Errorf("got %q", &out)
	}
}
