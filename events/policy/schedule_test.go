package policy

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestScheduleAcrossClockChanges(t *testing.T) {
	for _, c := range []struct {
		name, line, zone, from, opens, closes string
	}{
		{"winter", "0 9 * * SUN", "Europe/Berlin", "2027-03-17T00:00:00Z", "2027-03-21T08:00:00Z", "2027-03-21T09:00:00Z"},
		{"summer", "0 9 * * SUN", "Europe/Berlin", "2027-03-24T00:00:00Z", "2027-03-28T07:00:00Z", "2027-03-28T08:00:00Z"},
		{"a skipped hour comes an hour later", "30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "2027-03-28T01:30:00Z", "2027-03-28T02:30:00Z"},
		{"a repeated hour comes the first time", "30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", "2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z"},
		{"and not the second", "30 2 * * *", "Europe/Berlin", "2027-10-31T01:30:00Z", "2027-11-01T01:30:00Z", "2027-11-01T02:30:00Z"},
		{"a change of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T06:00:00Z", "2027-10-02T15:45:00Z", "2027-10-02T16:45:00Z"},
		{"a leap day", "0 0 29 2 *", "", "2027-01-01T00:00:00Z", "2028-02-29T00:00:00Z", "2028-02-29T01:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := ParseSchedule(Cron(c.line), "1h", c.zone)
			if err != nil {
				t.Fatal(err)
			}
			from, _ := time.Parse(time.RFC3339, c.from)
			early, opens := s.At(from)
			open, closes := s.At(opens)
			late, _ := s.At(closes)
			if early || !open || late || opens.Format(time.RFC3339) != c.opens || closes.Format(time.RFC3339) != c.closes {
				t.Errorf("active before, at the start and at the end: %t %t %t; from %s to %s, want %s to %s", early, open, late, opens, closes, c.opens, c.closes)
			}
		})
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for field, spec := range map[string]Spec{
		"spec.windows[0].schedule":     {Windows: []Window{{Schedule: "0 0 * * sat-sun", Duration: "1h"}}},
		"spec.windows[1].schedule":     {Windows: []Window{{Schedule: "@daily", Duration: "1h"}, {Schedule: "0 0 31 2 *", Duration: "1h"}}},
		"spec.windows[0].timeZone":     {Windows: []Window{{Schedule: "@daily", Duration: "1h", TimeZone: "Berlin"}}},
		"spec.windows[0].duration":     {Windows: []Window{{Schedule: "@daily"}}},
		"spec.budgets[0].nodes":        {Budgets: []Budget{{Nodes: intstr.FromString("150%")}}},
		"spec.budgets[0].reasons":      {Budgets: []Budget{{Reasons: []Reason{"drifted"}}}},
		"spec.pace[0].per":             {Pace: []Pace{{Nodes: 1, Per: "1d"}}},
		"spec.pace[0].nodes":           {Pace: []Pace{{Per: "1h"}}},
		"spec.headroom":                {Headroom: "10"},
		"spec.mode":                    {Mode: "enforce"},
		"spec.consolidation.minSaving": {Consolidation: Consolidation{MinSaving: "-5%"}},
		"spec.deadline.after":          {Deadline: &Deadline{}},
	} {
		spec.NodePools = []string{"general"}
		if err := spec.Validate(); err == nil || !strings.HasPrefix(err.Error(), field+":") || strings.Contains(err.Error(), "; spec.") {
			t.Errorf("got %v, want one fault, in %s", err, field)
		}
	}
}
