package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Week is what a pool's budgets and windows allow in the seven days from today.
type Week struct {
	// TimeZone is the first that a limit names, or UTC. The week begins at its midnight.
	TimeZone string `json:"timeZone"`
	// Nodes is the size of pool for which counts and percentages were compared.
	Nodes     int        `json:"nodes"`
	Calendars []Calendar `json:"calendars"`
}

// Calendar is the week of the reasons that have the same one.
type Calendar struct {
	Reasons []events.Reason `json:"reasons"`
	Spans   []decide.Span   `json:"spans"`
}

// karpenters are the reasons that Karpenter knows.
var karpenters = []events.Reason{policy.Empty, policy.Drifted, policy.Underutilized}

// Location is that of TimeZone, which has been validated.
func (w Week) Location() *time.Location {
	zone, _ := time.LoadLocation(w.TimeZone)
	return cmp.Or(zone, time.UTC)
}

func weekOf(p *pool, now time.Time) Week {
	w := Week{Nodes: p.Nodes}
	for _, window := range p.Spec.Windows {
		w.TimeZone = cmp.Or(w.TimeZone, window.TimeZone)
	}
	for _, b := range p.Allowance.Budgets {
		w.TimeZone = cmp.Or(w.TimeZone, b.TimeZone)
	}
	w.TimeZone = cmp.Or(w.TimeZone, "UTC")
	year, month, day := now.In(w.Location()).Date()
	from := time.Date(year, month, day, 0, 0, 0, 0, w.Location())
	reasons := policy.Reasons
	if p.Policy == nil && !p.handedOver {
		reasons = karpenters
	}
	for _, reason := range reasons {
		spans := p.Calendar(reason, from, from.AddDate(0, 0, 7))
		if i := slices.IndexFunc(w.Calendars, func(c Calendar) bool { return slices.Equal(c.Spans, spans) }); i >= 0 {
			w.Calendars[i].Reasons = append(w.Calendars[i].Reasons, reason)
		} else {
			w.Calendars = append(w.Calendars, Calendar{[]events.Reason{reason}, spans})
		}
	}
	return w
}

// rhythm is some budgets that recur together.
type rhythm struct {
	schedules []string
	hits      []time.Time
	nodes     int
}

// rates finds budgets that were written to limit how many nodes go in a period.
func (l *linter) rates(p *pool) {
	var allowances, freezes rhythm
	for _, b := range p.Allowance.Budgets {
		hits := weeklyHits(b.Schedule)
		if len(hits) == 0 {
			continue
		}
		// An allowance whose schedule never ends has no use for one, unless it is taken for a period.
		shortest, longest := gaps(hits)
		if always := b.Duration.Or(0) >= longest; size(b) > 0 && (always || shortest <= time.Hour) {
			allowances.add(b, hits)
		} else if size(b) == 0 && !always && shortest <= time.Hour {
			freezes.add(b, hits)
		}
	}
	r := allowances
	if len(r.hits) == 0 {
		r = freezes
	}
	if len(r.hits) == 0 {
		return
	}
	slices.SortFunc(r.hits, time.Time.Compare)
	period, _ := gaps(slices.Compact(r.hits))
	l.add(Warning, BudgetIsNotARate, p.Owner,
		fmt.Sprintf("a budget that recurs every %s (%s) is not a rate: it limits how many nodes go at once, and while it is open the next starts as soon as one is done", short(period), some(r.schedules)),
		fmt.Sprintf("say it in a DisruptionPolicy, with `pace: [{nodes: %d, per: %s}]`", r.nodes, short(period)))
}

func (r *rhythm) add(b policy.Budget, hits []time.Time) {
	r.schedules, r.hits, r.nodes = append(r.schedules, strconv.Quote(string(b.Schedule))), append(r.hits, hits...), max(r.nodes, size(b), 1)
}

// coverage finds times that no budget limits, and reasons that never get a turn.
func (l *linter) coverage(p *pool) {
	for _, b := range p.Allowance.Budgets {
		if !slices.ContainsFunc(policy.Reasons, b.Covers) {
			l.add(Warning, BudgetMatchesNone, p.Owner, "the budget of "+b.Nodes.String()+" has an empty list of reasons, so it limits nothing", "leave `reasons` out to cover them all")
		}
	}
	for _, c := range p.week.Calendars {
		var uncovered time.Duration
		for _, s := range c.Spans {
			if s.Uncovered {
				uncovered += s.To.Sub(s.From)
			}
		}
		if uncovered > 0 && len(p.Allowance.Budgets) > 0 {
			l.uncovered(p, c, uncovered)
		}
		const year = 53 * week
		if slices.Contains(c.Reasons, policy.Drifted) && closed(c.Spans) && closed(p.Calendar(policy.Drifted, l.now, l.now.Add(year))) {
			l.add(warnIf(p.Spec.Mode == policy.Enforce), AlwaysFrozen, p.Owner,
				"the limits of NodePool "+p.Name+" never open for Drifted, so no new image is rolled out", "")
		}
	}
}

func closed(spans []decide.Span) bool { return len(spans) == 1 && spans[0].Closed() }

func (l *linter) uncovered(p *pool, c Calendar, length time.Duration) {
	first := c.Spans[slices.IndexFunc(c.Spans, func(s decide.Span) bool { return s.Uncovered })]
	message := fmt.Sprintf("no budget covers %s for %s of the week", list(c.Reasons), short(length))
	if len(c.Spans) > 1 {
		message += ", first from " + first.From.In(p.week.Location()).Format("Monday 15:04 MST")
	}
	fix := "add a budget with no schedule and no reasons"
	// A scheduled allowance is nearly always meant as "only then".
	onlyThen := len(c.Spans) > 1 && slices.ContainsFunc(c.Spans, func(s decide.Span) bool { return !s.Uncovered && !s.Closed() })
	if onlyThen {
		fix = "to disrupt only at the scheduled times, use `windows` in a DisruptionPolicy; otherwise " + fix
	}
	if p.handedOver || p.Owner != p.Ref() {
		l.add(warnIf(onlyThen), UncoveredHours, p.Owner, message+"; Replank then allows its default of "+first.Budget, fix)
		return
	}
	harmless := slices.Equal(c.Reasons, []events.Reason{policy.Empty})
	if p.Consolidation == events.WhenEmpty || p.ConsolidateAfter == nil {
		harmless = !slices.Contains(c.Reasons, policy.Drifted)
	}
	l.add(warnIf(!harmless), UncoveredHours, p.Owner, message+"; Karpenter may then disrupt every node at once", fix)
}

// largePool is the size up to which the limits of a pool without nodes are tried.
const largePool = 1000

// expiry finds limits that cannot replace the pool's nodes in their lifetime.
func (l *linter) expiry(p *pool) {
	if p.ExpireAfter == nil || p.Policy == nil {
		return
	}
	nodes := p.Nodes
	if p.Supposed {
		nodes = largePool
	}
	renewable := p.Renewable(nodes, *p.ExpireAfter)
	if renewable == nodes || p.Supposed && renewable > 0 && len(p.Spec.Pace) == 0 {
		return
	}
	message := fmt.Sprintf("the limits let at most %s of NodePool %s be replaced within its expireAfter of %s", count(renewable, "node"), p.Name, short(*p.ExpireAfter))
	if !p.Supposed {
		message += fmt.Sprintf(", and it has %d", nodes)
	}
	l.add(warnIf(!p.Supposed || renewable == 0), ExpiryBeatsLimits, p.Policy.Ref(), message+"; Karpenter deletes the others by force, past every limit",
		"raise the pace, or leave Expiring out of the reasons of the limit that holds it")
}
