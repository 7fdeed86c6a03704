package decide

import (
	"context"
	"slices"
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
	// The last search for a consolidation: when, on how much activity, and among how many nodes.
	searched      time.Time
	searchedAfter uint64
	searchedAmong int
}

// NewWorker returns a decider that appends to a log.
func NewWorker(log state.Log, options Options) *Worker {
	return &Worker{log: log, options: options}
}

const (
	// churnGap is how long changes to pods alone wait for a decision.
	churnGap = 5 * time.Second
	// gapPerNode spaces decisions out in a large cluster, and busyGapPerNode does
	// so while drains keep changing it: three seconds at 1,000 nodes.
	gapPerNode     = 100 * time.Microsecond
	busyGapPerNode = 3 * time.Millisecond
	// searchGap and searchGapPerNode space out searches for a consolidation.
	searchGap        = 10 * time.Second
	searchGapPerNode = 100 * time.Millisecond
	// minGap is the least gap that is worth a wait.
	minGap = 200 * time.Millisecond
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
		options := w.options
		options.Brief = true
		w.last, w.decided, w.seen = Decide(v, now, options), now, v.Activity()
		if search := w.search(v); !search.IsZero() && !search.After(now) {
			options.Brief = false
			w.last = Decide(v, now, options)
			w.searched, w.searchedAfter, w.searchedAmong = now, w.seen.Outside, w.last.Searchable
		}
		wake, fence = w.due(v), v.Last(events.LaneControl)
		records = Records(v, now, options, w.last)
	})
	if len(records) == 0 {
		return wake, nil
	}
	if err := w.log.Append(ctx, events.LaneControl, fence, records); err != nil {
		w.decided, w.searched = time.Time{}, time.Time{}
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
	gap, busyGap := time.Duration(v.Nodes.Len())*gapPerNode, time.Duration(v.Nodes.Len())*busyGapPerNode
	if v.Drains.Len()+v.Launches.Len() > 0 {
		gap = busyGap
	}
	if gap < minGap {
		gap = 0
	}
	due := w.last.Wake
	if !due.IsZero() {
		due = latest(due, w.decided.Add(gap))
	}
	due = earliest(due, w.search(v))
	if activity := v.Activity(); activity.Urgent != w.seen.Urgent {
		due = earliest(due, w.decided.Add(gap))
	} else if activity.All != w.seen.All {
		due = earliest(due, w.decided.Add(churnGap+busyGap))
	}
	return due
}

// search is when to look for a consolidation, or zero if that could find nothing new.
func (w *Worker) search(v *state.View) time.Time {
	// Back-offs end with time alone, and change what can be bought.
	same := w.searchedAfter == w.seen.Outside && w.searchedAmong == w.last.Searchable && !w.searched.IsZero() &&
		!slices.ContainsFunc(v.Backoffs.All(), func(b *state.Backoff) bool { return b.Until.After(w.searched) && !b.Until.After(w.decided) })
	if w.last.Searchable == 0 || same {
		return time.Time{}
	}
	return latest(w.searched.Add(searchGap+time.Duration(v.Nodes.Len())*searchGapPerNode), time.Unix(0, 0))
}

// Behind reports whether the latest decision left something in the view unexamined.
func (w *Worker) Behind(v *state.View) bool { return v.Activity() != w.seen || !w.search(v).IsZero() }

// Last returns the latest decision.
func (w *Worker) Last() Decision { return w.last }

// Records is a decision as it goes into the log: its basis, and then its events.
func Records(v *state.View, now time.Time, options Options, d Decision) []events.Record {
	if len(d.Events) == 0 {
		return nil
	}
	basis := &events.DecisionMade{Basis: v.Seq(), Version: options.Version, Records: len(d.Events), Assumed: options.Assumed, Brief: options.Brief}
	return events.Stamp(now.UTC(), append([]events.Event{basis}, d.Events...)...)
}
