// Package decide proposes what to launch and what to drain, and explains every node that stays.
//
// A decision is a pure function of the view, the time and the build. It does
// no I/O and remembers nothing, so replay can compute it again.
package decide

import (
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// Options are the inputs of a decision other than the view and the time.
type Options struct {
	// Version names the build in the log.
	Version string
	// Assumed treats every pool as handed over and enforced.
	Assumed bool
	// Brief puts off the search for a new consolidation, which is the dearest part of a decision.
	Brief bool
}

// Decision is the result of one look at the view.
type Decision struct {
	// Events are what to append. There are none if nothing has changed.
	Events []events.Event
	// Wave is the drains that start now, or as soon as their launches are usable.
	Wave []events.Proposal
	// Refusals has an entry for each node that is not draining, by name.
	Refusals []events.Refusal
	Warnings []events.Warning
	// Wake is when time alone may change the decision. It is zero for never.
	Wake time.Time
	// Waiting says that there is work that time alone will release.
	Waiting bool
	// Searchable is how many nodes a search for a consolidation had to choose from, or would have had but for Brief.
	Searchable int
}

// decider is the working state of one decision.
type decider struct {
	Options
	Decision
	v     *state.View
	now   time.Time
	stage *stage.Stage
	avail *state.Availability

	pools  []*pool
	byPool map[string]*pool
	nodes  []*node
	byNode map[string]*node
	// reserved gives the plan that has room reserved on a seat, by claim.
	reserved map[string]string
	// closed holds the launches and drains that this decision has ended.
	closed map[string]bool
	named  int
}

func newDecider(v *state.View, now time.Time, options Options) *decider {
	return &decider{
		Options: options, v: v, now: now.UTC(),
		byPool: map[string]*pool{}, byNode: map[string]*node{}, reserved: map[string]string{}, closed: map[string]bool{},
	}
}

// Decide looks at the view once. Equal views and times give equal decisions.
// It tries its ideas on the view's indexes, and leaves them as they were.
func Decide(v *state.View, now time.Time, options Options) Decision {
	d := newDecider(v, now, options)
	if problem := v.Stale(); problem != "" {
		// The source's own fact is the record. Logging it for each node would double the log at every restart.
		o := state.Obstruct(state.StaleInput, events.Ref{Kind: events.KindSource, Key: events.SourceCluster}, "%s", problem)
		for _, n := range v.Nodes.All() {
			d.Refusals = append(d.Refusals, refusal(n.Name, "", o))
		}
		return d.Decision
	}
	d.stage, d.avail = stage.Open(v, now), v.Availability(now)
	defer d.stage.Close()

	d.survey()
	for _, p := range d.pools {
		d.superviseRollout(p)
	}
	d.superviseLaunches()
	d.superviseDrains()
	for _, p := range d.pools {
		d.findExpiring(p)
		d.reserve(p)
	}
	for _, reason := range policy.Reasons {
		for _, p := range d.pools {
			d.advance(p, reason)
		}
	}
	d.endOrphanPlans()
	d.withdrawUnneeded()
	d.report()
	return d.Decision
}

func (d *decider) emit(e events.Event) { d.Events = append(d.Events, e) }

// command emits an event if the pool is enforced, and not just observed.
func (d *decider) command(p *pool, e events.Event) {
	if p.acts {
		d.emit(e)
	}
}

// wake asks for another decision at a time, if that is in the future.
func (d *decider) wake(at time.Time) {
	if at.After(d.now) && (d.Wake.IsZero() || at.Before(d.Wake)) {
		d.Wake = at
	}
}

// passed reports whether a time has come, and otherwise asks to be woken then.
func (d *decider) passed(at time.Time) bool {
	d.wake(at)
	return !at.After(d.now)
}

// name makes a name that no other command has, also in a log that has replaced a lost one.
func (d *decider) name(prefix string) string {
	const maxPrefix = 50
	d.named++
	digest := events.Digest([]int64{int64(d.v.Seq()), d.now.UnixNano(), int64(d.named)})
	return strings.TrimRight(prefix[:min(len(prefix), maxPrefix)], ".-") + "-" + digest[:10]
}
