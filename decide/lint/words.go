package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// sentences puts a pool's limits in plain words.
func (p *pool) sentences() []string {
	var all []string
	if p.handedOver {
		all = append(all, `Its budget {nodes: "0"} switches Karpenter's disruption off, and Replank does not count it.`)
	} else if p.Policy != nil {
		all = append(all, "Karpenter obeys only the pool's own budgets. These limits apply once it is handed over:")
	}
	for _, b := range p.Allowance.Budgets {
		when := "At all times"
		if b.Schedule != "" {
			when = "For " + span(b.Duration, b.Schedule, b.TimeZone)
		}
		all = append(all, fmt.Sprintf("%s, %s for %s.", when, atOnce(b), reasonsIn(b.Covers)))
	}
	switch len(p.Allowance.Budgets) {
	case 0:
		all = append(all, "No budget limits the pool, so Replank's default applies.")
	case 1:
	default:
		all = append(all, "Where budgets overlap, the strictest counts.")
	}
	for _, pace := range p.Spec.Pace {
		all = append(all, fmt.Sprintf("In any %s, at most %s may start to drain for %s.", pace.Per, count(pace.Nodes, "node"), reasonsIn(pace.Covers)))
	}
	for _, w := range p.Spec.Windows {
		all = append(all, fmt.Sprintf("A window for %s is open for %s.", reasonsIn(w.Covers), span(w.Duration, w.Schedule, w.TimeZone)))
	}
	return all
}

func atOnce(b policy.Budget) string {
	switch n := size(b); {
	case n == 0:
		return "no node may be disrupted"
	case strings.HasSuffix(b.Nodes.String(), "%"):
		return "at most " + b.Nodes.String() + " of the nodes, rounded up, may be disrupted at once"
	default:
		return "at most " + count(n, "node") + " may be disrupted at once"
	}
}

// size is a valid budget's count, and for a percentage 0 or 1.
func size(b policy.Budget) int {
	n, _ := policy.Scale(b.Nodes, 1)
	return n
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func reasonsIn(covers func(events.Reason) bool) string {
	in := slices.DeleteFunc(slices.Clone(policy.Reasons), func(r events.Reason) bool { return !covers(r) })
	switch {
	case len(in) == 0:
		return "no reason"
	case len(in) == len(policy.Reasons):
		return "any reason"
	case len(in) == len(policy.Reasons)-1 && !covers(policy.Empty):
		return "any reason but Empty"
	}
	return list(in)
}

func span(duration policy.Duration, line policy.Cron, zone string) string {
	return fmt.Sprintf("%s from %s (%s)", duration, recurrence(line), cmp.Or(zone, "UTC"))
}

const week = 7 * 24 * time.Hour

// monday begins the week in which a weekly schedule is sampled.
var monday = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// weeklyHits lists a valid cron line's hits in one week. It is empty for a line that depends on the date.
func weeklyHits(line policy.Cron) []time.Time {
	fields, anyDate := strings.Fields(string(line)), []string{"*", "?"}
	weekly := len(fields) == 5 && slices.Contains(anyDate, fields[2]) && slices.Contains(anyDate, fields[3]) ||
		slices.Contains([]string{"@weekly", "@daily", "@midnight", "@hourly"}, strings.TrimSpace(string(line)))
	schedule, err := policy.ParseSchedule(line, "1s", "")
	if !weekly || err != nil {
		return nil
	}
	var hits []time.Time
	for at := monday; at.Before(monday.Add(week)); {
		active, until := schedule.At(at)
		if active {
			hits = append(hits, at)
		}
		at = until
	}
	return hits
}

// gaps returns the shortest and the longest time from one of a week's hits to the next.
func gaps(hits []time.Time) (shortest, longest time.Duration) {
	shortest = week
	for i, hit := range hits {
		next := hits[0].Add(week)
		if i+1 < len(hits) {
			next = hits[i+1]
		}
		shortest, longest = min(shortest, next.Sub(hit)), max(longest, next.Sub(hit))
	}
	return shortest, longest
}

// recurrence puts a cron line in words, as far as a few will do.
func recurrence(line policy.Cron) string {
	const named = 4
	hits := weeklyHits(line)
	if len(hits) == 0 {
		return fmt.Sprintf("each hit of the schedule %q", line)
	}
	var days, times []string
	for _, hit := range hits {
		if days = slices.Compact(append(days, hit.Weekday().String())); len(days) == 1 {
			times = append(times, hit.Format("15:04"))
		}
	}
	on := "on " + list(days)
	if len(days) == 7 {
		on = "every day"
	} else if len(days) > 2 && hits[len(hits)-1].Day()-hits[0].Day() == len(days)-1 {
		on = "on " + days[0] + " to " + days[len(days)-1]
	}
	if len(times) <= named {
		return list(times) + " " + on
	}
	if shortest, longest := gaps(hits); shortest == longest {
		return fmt.Sprintf("%s and every %s after that", times[0], short(shortest))
	}
	return fmt.Sprintf("each of %d times between %s and %s %s", len(times), times[0], times[len(times)-1], on)
}

// short spells a duration as a manifest would: 1h, not 1h0m0s.
func short(d time.Duration) string {
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
