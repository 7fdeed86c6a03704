package decide

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// limits are a pool's budgets, pace and windows, and what has been spent of them.
type limits struct {
	budgets []timed[policy.Budget]
	windows []timed[policy.Window]
	pace    []policy.Pace
	// budgetOwner and policy are the objects that set them.
	budgetOwner, policy events.Ref
	// total is the number of nodes that a percentage is of.
	total int
	// disturbed nodes hold a slot through no doing of ours, draining ones
	// through a drain, and vacant ones only against other empty nodes.
	disturbed, draining, vacant []string
	starts                      []policy.Start // by time
	// boot is how long before an opening its replacements are launched.
	boot time.Duration
}

type timed[T any] struct {
	limit    T
	schedule *policy.Schedule // nil for always
}

// defaultBudget applies where no other does. Karpenter would allow everything.
var defaultBudget = intstr.FromString("10%")

func (d *decider) newLimits(p *pool) *limits {
	l := &limits{pace: p.Spec.Pace, budgetOwner: p.Ref(), boot: bootTime(p)}
	budgets := slices.Clone(p.Budgets)
	if i := policy.Handover(budgets); i >= 0 {
		budgets = slices.Delete(budgets, i, i+1)
	}
	if p.Policy != nil {
		l.policy = p.Policy.Ref()
	}
	if len(p.Spec.Budgets) > 0 {
		budgets, l.budgetOwner = p.Spec.Budgets, l.policy
	}
	// A schedule that does not parse has stopped the pool already.
	for _, b := range budgets {
		schedule, _ := policy.ParseSchedule(b.Schedule, b.Duration, b.TimeZone)
		l.budgets = append(l.budgets, timed[policy.Budget]{b, schedule})
	}
	for _, w := range p.Spec.Windows {
		schedule, _ := policy.ParseSchedule(w.Schedule, w.Duration, w.TimeZone)
		l.windows = append(l.windows, timed[policy.Window]{w, schedule})
	}
	d.countSlots(p, l)
	if len(l.pace) > 0 {
		l.starts = d.v.RecentStarts(p.Name, p.Policy, d.now)
	}
	return l
}

func (d *decider) countSlots(p *pool, l *limits) {
	for _, drain := range p.drains {
		switch {
		case drain.Vacant && drain.Deleted.IsZero():
			l.vacant = append(l.vacant, drain.Node)
		case !drain.Vacant && drain.Settled.IsZero():
			l.draining = append(l.draining, drain.Node)
		}
	}
	for _, n := range p.nodes {
		deleting := d.v.Deleting(n.Node)
		emptied := n.drain != nil && !n.drain.Vacant && !n.drain.Settled.IsZero() && n.drain.Cancelled.IsZero()
		if stage.Initialized(n.Node) && d.v.Launches.Get(n.claim.Name) == nil && !emptied && (!deleting || n.occupied) {
			l.total++
		}
		// A taint with no drain is from a lost log. It holds its slot until it is taken off.
		slotless := n.drain == nil || (n.drain.Vacant || !n.drain.Settled.IsZero()) && len(d.stage.Leavers(n.Name)) > 0
		if n.occupied && slotless && (deleting || !n.Ready || n.Marks.Draining) {
			l.disturbed = append(l.disturbed, n.Name)
		}
	}
}

// The boot time assumed of a pool that shows none, and the most that is believed.
const (
	defaultBoot = 2 * time.Minute
	maxBoot     = 15 * time.Minute
	// daemonStart is added for DaemonSet pods, which start after Karpenter calls a node initialized.
	daemonStart = 30 * time.Second
)

// bootTime is how long the pool's newest machine took.
func bootTime(p *pool) time.Duration {
	boot, newest := defaultBoot, time.Time{}
	for _, n := range p.nodes {
		if took := n.claim.Initialized.Sub(n.claim.Created); took > 0 && n.claim.Created.After(newest) {
			boot, newest = min(took+daemonStart, maxBoot), n.claim.Created
		}
	}
	return boot
}

// quota is what one sort of limit allows at a moment, before slots are counted.
type quota struct {
	nodes int
	// until is when it may next change, or zero for never.
	until time.Time
	text  string
}

const unlimited = math.MaxInt32

func (l *limits) budget(reason events.Reason, at time.Time) quota {
	q := quota{nodes: unlimited}
	var frozenUntil time.Time
	frozenForever := false
	for _, b := range l.budgets {
		if !b.limit.Covers(reason) {
			continue
		}
		active, until := true, time.Time{}
		if b.schedule != nil {
			active, until = b.schedule.At(at)
		}
		q.until = earliest(q.until, until)
		if nodes, _ := policy.Scale(b.limit.Nodes, l.total); active {
			if nodes < q.nodes {
				q.nodes, q.text = nodes, b.limit.Nodes.String()
			}
			if nodes == 0 {
				frozenUntil, frozenForever = latest(frozenUntil, until), frozenForever || until.IsZero()
			}
		}
	}
	switch {
	case q.nodes == unlimited:
		q.nodes, _ = policy.Scale(defaultBudget, l.total)
		q.text = defaultBudget.String()
	case frozenForever:
		q.until = time.Time{}
	case q.nodes == 0:
		q.until = frozenUntil
	}
	return q
}

func (l *limits) window(reason events.Reason, at time.Time) quota {
	q := quota{nodes: unlimited}
	var closes time.Time
	for _, w := range l.windows {
		if !w.limit.Covers(reason) || w.schedule == nil {
			continue
		}
		if open, until := w.schedule.At(at); open {
			closes = latest(closes, until)
		} else if q.nodes = 0; earliest(q.until, until).Equal(until) {
			q.until, q.text = until, fmt.Sprintf("%q for %s (%s)", w.limit.Schedule, w.limit.Duration, cmp.Or(w.limit.TimeZone, "UTC"))
		}
	}
	if !closes.IsZero() {
		return quota{nodes: unlimited, until: closes}
	}
	return q
}

// paced counts starts, which are in order, against each pace.
func (l *limits) paced(reason events.Reason, at time.Time, starts []policy.Start) quota {
	q := quota{nodes: unlimited}
	for _, pace := range l.pace {
		if !pace.Covers(reason) {
			continue
		}
		per, left := pace.Per.Or(0), pace.Nodes
		var frees time.Time
		for _, s := range slices.Backward(starts) {
			if left == 0 || !s.At.Add(per).After(at) {
				break
			}
			if pace.Covers(s.Reason) {
				left, frees = left-1, s.At.Add(per)
			}
		}
		if left < q.nodes || left == 0 && frees.After(q.until) {
			q = quota{left, frees, fmt.Sprintf("%d per %s", pace.Nodes, pace.Per)}
		}
	}
	return q
}

// maxChanges bounds the search for the next opening.
const maxChanges = 500

// opens is the first time, from at on, when the limits and one more schedule,
// which may be nil, let a drain start. It is zero if there is none in sight.
func (l *limits) opens(reason events.Reason, at time.Time, starts []policy.Start, also *policy.Schedule) time.Time {
	for range maxChanges {
		quotas := []quota{l.window(reason, at), l.budget(reason, at), l.paced(reason, at, starts)}
		if also != nil {
			if open, until := also.At(at); !open {
				quotas = append(quotas, quota{until: until})
			}
		}
		next := at
		for _, q := range quotas {
			if q.nodes == 0 && q.until.IsZero() {
				return time.Time{}
			} else if q.nodes == 0 {
				next = latest(next, q.until)
			}
		}
		if next.Equal(at) {
			return at
		}
		at = next
	}
	return time.Time{}
}

// turn is what the limits allow for a reason.
type turn struct {
	// now drains may be admitted, and ahead nodes, those included, may have their replacements launched.
	now, ahead int
	// why is what stops the next drain after those.
	why *state.Obstacle
	// opens is the next time that the limits allow any drain, slots aside. It is zero for never.
	opens time.Time
	// futile says that a replacement launched now would stand idle for too long.
	futile bool
	// startBy is when an admission lapses.
	startBy time.Time
	text    string
}

// admissionLife is how long an admission is good for if its taint does not go on.
const admissionLife = time.Minute

func (d *decider) turn(p *pool, reason events.Reason, vacant bool) turn {
	l := p.limits
	window, budget, pace := l.window(reason, d.now), l.budget(reason, d.now), l.paced(reason, d.now, l.starts)
	holders := slices.Concat(l.disturbed, l.draining)
	if vacant {
		holders = l.vacant
	}
	t := turn{
		now:     max(min(window.nodes, pace.nodes, budget.nodes-len(holders)), 0),
		opens:   l.opens(reason, d.now, l.starts, nil),
		startBy: earliest(earliest(d.now.Add(admissionLife), window.until), budget.until),
		text:    fmt.Sprintf("budget %s: %d of %d nodes, %d held", budget.text, budget.nodes, l.total, len(holders)),
	}
	if pace.text != "" {
		t.text += fmt.Sprintf("; pace %s: %d left", pace.text, pace.nodes)
	}
	switch {
	case window.nodes == 0:
		t.why = state.Obstruct(state.OutsideWindow, l.policy, "drains for %s start only in a window; the next is %s, at %s", reason, window.text, stamp(window.until)).Lasting(t.opens)
	case budget.nodes == 0:
		t.why = state.Obstruct(state.BudgetExhausted, l.budgetOwner, "a budget of 0 freezes %s in NodePool %s", reason, p.Name).Lasting(t.opens)
	case pace.nodes == t.now:
		t.why = state.Obstruct(state.PaceExhausted, l.policy, "the pace of %s is spent", pace.text).Lasting(t.opens)
	default:
		t.why = state.Obstruct(state.BudgetExhausted, l.budgetOwner, "the budget of %s allows %d of %d nodes at once%s", budget.text, budget.nodes, l.total, heldBy(holders, t.now))
		if !vacant && len(l.disturbed) >= budget.nodes {
			t.why.Object, t.why.Until = events.Ref{Kind: events.KindNode, Key: l.disturbed[0]}, budget.until
		}
	}
	d.wake(t.opens.Add(-l.boot))
	for _, q := range []quota{window, budget, pace} {
		d.wake(q.until)
	}
	t.ahead = t.now
	if !t.opens.IsZero() && !t.opens.After(d.now.Add(l.boot)) {
		// One wave beyond what can start now, if the limits will still allow it.
		then := t.opens
		if !then.After(d.now) {
			then = d.now.Add(l.boot)
		}
		usable := l.opens(reason, then, l.starts, nil)
		t.futile = usable.IsZero() || usable.Sub(then) > idleLimit
		next := min(l.window(reason, then).nodes, l.budget(reason, then).nodes-len(l.disturbed), l.paced(reason, then, l.starts).nodes-t.now)
		t.ahead += max(next, 0)
	}
	return t
}

func heldBy(holders []string, starting int) string {
	const named = 5
	names := slices.Clone(holders[:min(len(holders), named)])
	if more := len(holders) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if starting > 0 {
		names = append(names, "the next wave")
	}
	return ", held by " + strings.Join(names, ", ")
}

// spend counts a drain that this decision admits.
func (l *limits) spend(drain *events.DrainAdmitted, now time.Time) {
	if drain.Vacant {
		l.vacant = append(l.vacant, drain.Node)
	} else {
		l.draining = append(l.draining, drain.Node)
	}
	start := policy.Start{Command: drain.Command, Reason: drain.Reason}
	start.At.Time = now
	l.starts = append(l.starts, start)
}
