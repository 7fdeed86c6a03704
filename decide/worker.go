package decide

import (
	"context"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Worker is the decider role. It has no goroutine and no clock of its own.
type Worker struct {
	log     state.Log
	options Options
	// What it remembers only saves work: when it last decided, and on how much activity.
	last    Decision
	decided time.Time
	seen    state.Activity
}

// NewWorker returns a decider that appends to a log.
func NewWorker(log state.Log, options Options) *Worker {
	return &Worker{log: log, options: options}
}

const (
	// churnGap is how long changes to pods alone wait for a decision.
	churnGap = 5 * time.Second
	// gapPerNode spaces decisions out in a large cluster: half a second at 1,000 nodes.
	gapPerNode = 500 * time.Microsecond
	// minGap is the least gap that is worth a wait.
	minGap = 100 * time.Millisecond
)

// Step decides if something relevant has changed or is due. Call it whenever
// the view changes, and at wake unless that is zero.
func (w *Worker) Step(ctx context.Context, now time.Time) (wake time.Time, err error) {
	var records []events.Record
	var fence events.Seq
	w.log.Read(func(v *state.View) {
		if wake = w.due(v); wake.IsZero() || wake.After(now) {
			return
		}
		w.last, w.decided, w.seen = Decide(v, now, w.options), now, v.Activity()
		wake, fence = w.last.Wake, v.Last(events.LaneControl)
		records = Records(v, now, w.options, w.last)
	})
	if len(records) == 0 {
		return wake, nil
	}
	if err := w.log.Append(ctx, events.LaneControl, fence, records); err != nil {
		w.decided = time.Time{}
		return time.Time{}, err
	}
	w.log.Read(func(v *state.View) { wake = w.due(v) })
	return wake, nil
}

// due is when the next decision is called for, or zero if none is.
func (w *Worker) due(v *state.View) time.Time {
	if w.decided.IsZero() {
		return time.Unix(0, 0)
	}
	gap := time.Duration(v.Nodes.Len()) * gapPerNode
	if gap < minGap {
		gap = 0
	}
	due := w.last.Wake
	if activity := v.Activity(); activity.Urgent != w.seen.Urgent {
		due = earliest(due, w.decided.Add(gap))
	} else if activity.All != w.seen.All {
		due = earliest(due, w.decided.Add(churnGap+4*gap))
	}
	return due
}

// Behind reports whether the view has changed since the latest decision.
func (w *Worker) Behind(v *state.View) bool { return v.Activity() != w.seen }

// Last returns the latest decision.
func (w *Worker) Last() Decision { return w.last }

// Records is a decision as it goes into the log: its basis, and then its events.
func Records(v *state.View, now time.Time, options Options, d Decision) []events.Record {
	if len(d.Events) == 0 {
		return nil
	}
	basis := &events.DecisionMade{Basis: v.Seq(), Version: options.Version, Records: len(d.Events), Assumed: options.Assumed}
	return events.Stamp(now.UTC(), append([]events.Event{basis}, d.Events...)...)
}
