package script

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
)

type forecast struct{ simulation.Forecast }

func (f forecast) of(kind string) []sim.Entry {
	return slices.DeleteFunc(slices.Clone(f.Timeline), func(e sim.Entry) bool { return e.Type != kind })
}

func (f forecast) deleted(nodes ...string) bool {
	return !slices.ContainsFunc(nodes, func(node string) bool {
		return !slices.ContainsFunc(f.of(sim.NodeDeleted), func(e sim.Entry) bool { return e.Node == node })
	})
}

// mostAtOnce counts a drain from its admission until its last pod is evicted.
func (f forecast) mostAtOnce() (most int) {
	for _, start := range f.of(sim.NodeCordoned) {
		draining := map[string]bool{start.Node: true}
		for _, other := range f.of(sim.NodeCordoned) {
			if !other.Time.After(start.Time) && slices.ContainsFunc(f.of(sim.PodEvicted), func(e sim.Entry) bool { return e.Node == other.Node && !e.Time.Before(start.Time) }) {
				draining[other.Node] = true
			}
		}
		most = max(most, len(draining))
	}
	return most
}

// A claim is one clause of a case's right answer, and whether it holds.
type claims map[string]bool

var rightAnswers = map[string]func(forecast) claims{
	"empty-behind-stuck.yaml": func(f forecast) claims {
		return claims{
			"node-00 is deleted within a minute": slices.ContainsFunc(f.of(sim.NodeDeleted), func(e sim.Entry) bool {
				return e.Node == "node-00" && e.Time.Sub(f.Summary.Start) <= time.Minute
			}),
			"no pod is evicted": len(f.of(sim.PodEvicted)) == 0,
		}
	},
	"one-per-hour.yaml": func(f forecast) claims {
		starts, apart := f.of(sim.NodeCordoned), true
		for i := 1; i < len(starts); i++ {
			apart = apart && starts[i].Time.Sub(starts[i-1].Time) >= time.Hour
		}
		return claims{"all are replaced": f.deleted("node-00", "node-01", "node-02", "node-03"), "drains start an hour apart": apart}
	},
	"protected-pod.yaml": func(f forecast) claims {
		return claims{
			"node-01 is replaced":       f.deleted("node-01") && !f.deleted("node-00"),
			"export-0 is never evicted": !slices.ContainsFunc(f.of(sim.PodEvicted), func(e sim.Entry) bool { return e.Pod == "default/export-0" }),
			"export-0 is named": slices.ContainsFunc(f.Refusals, func(r events.Refusal) bool {
				return r.Node == "node-00" && r.Object == "Pod/default/export-0"
			}),
		}
	},
	"small-nodes.yaml": func(f forecast) claims {
		s := f.Summary
		return claims{
			"they merge":           s.NodesAfter < s.NodesBefore/2,
			"one drain at a time":  f.mostAtOnce() == 1,
			"at least 25% cheaper": s.CostAfter <= 0.75*s.CostBefore,
			"then stays still":     s.Complete && s.Finish.Sub(s.Start) < 6*time.Hour,
		}
	},
	"soft-anti-affinity.yaml": func(f forecast) claims {
		return claims{"all three are replaced": f.deleted("node-00", "node-01", "node-02"), "by at most three nodes": len(f.of(sim.NodeLaunched)) <= 3}
	},
	"sunday-only.yaml": func(f forecast) claims {
		opens := time.Date(2027, 1, 10, 8, 0, 0, 0, time.UTC)
		return claims{
			"all are replaced":                       f.deleted("node-00", "node-01", "node-02", "node-03"),
			"nothing happens until the time is near": !slices.ContainsFunc(f.Timeline, func(e sim.Entry) bool { return e.Time.Before(opens.Add(-15 * time.Minute)) }),
			"all drains start in the window": !slices.ContainsFunc(f.of(sim.NodeCordoned), func(e sim.Entry) bool {
				return e.Time.Before(opens) || !e.Time.Before(opens.Add(8*time.Hour))
			}),
		}
	},
}

var headerCommand = regexp.MustCompile(`(?m)^# replank (simulate .*)$`)

// TestCases runs the command in each sample's header, and checks the answer that the header gives.
func TestCases(t *testing.T) {
	t.Chdir(cases())
	files, err := os.ReadDir(".")
	if err != nil || len(files) != len(rightAnswers) {
		t.Fatalf("%d cases for %d answers: %v", len(files), len(rightAnswers), err)
	}
	for name, answer := range rightAnswers {
		t.Run(name, func(t *testing.T) {
			command := headerCommand.FindStringSubmatch(read(t, name))
			var f forecast
			if err := json.Unmarshal([]byte(succeed(t, "", strings.Fields(command[1]+" -o json")...)), &f); err != nil {
				t.Fatal(err)
			}
			for clause, holds := range answer(f) {
				if !holds {
					t.Errorf("it is not so that %s: %+v", clause, f.Summary)
				}
			}
		})
	}
}
