package lint

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// The findings are tested from manifests, in test/script.

func TestRecurrence(t *testing.T) {
	for line, want := range map[policy.Cron]string{
		"@weekly":           "00:00 on Sunday",
		"30 6,18 * * *":     "06:30 and 18:30 every day",
		"0 0 * * sat,sun":   "00:00 on Saturday and Sunday",
		"0 0 * * 1,3,5":     "00:00 on Monday, Wednesday and Friday",
		"5/15 * * * *":      "00:05 and every 15m after that",
		"0 9-17 * * 1-5":    "each of 9 times between 09:00 and 17:00 on Monday to Friday",
		"0 0 1 * *":         `each hit of the schedule "0 0 1 * *"`,
		"0 0 * dec mon-fri": `each hit of the schedule "0 0 * dec mon-fri"`,
	} {
		if got := recurrence(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// FuzzBudget wants each budget either refused, or drawn as a week with no gap.
func FuzzBudget(f *testing.F) {
	f.Add("1", "@hourly", "10m")
	f.Add("0", "* * * * *", "1h")
	f.Add("10%", "0 0 29 2 *", "24h")
	f.Add("x", "0 0 31 2 *", "-1s")
	f.Fuzz(func(t *testing.T, nodes, schedule, duration string) {
		budget := policy.Budget{Nodes: intstr.FromString(nodes), Schedule: policy.Cron(schedule), Duration: policy.Duration(duration)}
		report := Check(state.Restore(slices.Values([]events.Object{&events.NodePool{Name: "web", Budgets: []policy.Budget{budget}}})), monday)
		if len(report.Pools) == 0 {
			if report.Findings[0].Code != state.BudgetInvalid {
				t.Fatalf("got %+v", report.Findings)
			}
			return
		}
		for _, c := range report.Pools[0].Week.Calendars {
			at := monday
			for _, s := range c.Spans {
				if !s.From.Equal(at) || !s.To.After(at) {
					t.Fatalf("%+v follows %s", s, at)
				}
				at = s.To
			}
			if at.Sub(monday) != week {
				t.Fatalf("the week ends at %s", at)
			}
		}
	})
}
