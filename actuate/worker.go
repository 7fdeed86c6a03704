package actuate

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Options configures a Worker.
type Options struct {
	// Parallel is how many calls to the cluster may be under way at once. With 1 they come in a fixed order.
	Parallel int
	Now      func() time.Time
	// Assumed treats every pool as handed over and enforced. It is for simulated clusters.
	Assumed bool
}

// Worker is the actuator role. It has no goroutine and no clock of its own.
// The log says what is to be done; what the worker remembers only spares the API server repeats.
type Worker struct {
	log     state.Log
	cluster Cluster
	Options

	// written holds the marks that have been written and that the view has yet to show.
	written map[string]writtenMarks
	// tried holds when each write that leaves no record was last made.
	tried map[string]time.Time
	// resting holds the drains that had no pod to move, until the next full look.
	resting map[string]bool
	// aim is the target of the last round that was chosen.
	aim       string
	looked    time.Time
	reported  state.Activity
	announced map[Notice]bool
}

// NewWorker returns an actuator that follows a log and acts on a cluster.
func NewWorker(log state.Log, cluster Cluster, options Options) *Worker {
	return &Worker{log: log, cluster: cluster, Options: options, written: map[string]writtenMarks{}, tried: map[string]time.Time{}, resting: map[string]bool{}}
}

// task is some calls to the cluster. It returns the outcomes to record, also with an error.
type task func(ctx context.Context) ([]events.Event, error)

// agenda is what one look at the view calls for. Its tasks must not touch the view.
type agenda struct {
	*Worker
	v   *state.View
	now time.Time
	// intents are recorded before any task runs.
	intents []events.Event
	tasks   []task
	wake    time.Time
	pools   map[string]*poolCheck
	// full says that this look covers every command and node, and not just the next round.
	full bool
}

// Step does whatever is due. Call it whenever the view changes, and at wake unless that is zero.
func (w *Worker) Step(ctx context.Context) (wake time.Time, err error) {
	a := &agenda{Worker: w, now: w.Now().UTC(), pools: map[string]*poolCheck{}}
	var fence events.Seq
	w.log.Read(func(v *state.View) {
		if v.Stale() != "" {
			return
		}
		a.v, fence = v, v.Last(events.LaneResult)
		a.forget()
		if a.full = a.dueForFullLook(); a.full {
			a.looked = a.now
			clear(a.resting)
			a.launches()
			a.drains()
			a.restoreSurged()
			a.report()
		}
		a.steer(a.round())
		a.v = nil
	})
	if len(a.intents) > 0 {
		// The fence stops two actuators from each starting a round.
		if err := w.log.Append(ctx, events.LaneResult, fence, events.Stamp(a.now, a.intents...)); err != nil {
			return time.Time{}, err
		}
	}
	outcomes, failure := w.run(ctx, a.tasks)
	return a.wake, errors.Join(failure, w.record(ctx, outcomes))
}

// In a large cluster, rounds come much more often than anything else needs
// looking at. Full looks are spaced by this much for each node, if that comes to minGap.
const (
	gapPerNode = 500 * time.Microsecond
	minGap     = 200 * time.Millisecond
)

func (a *agenda) dueForFullLook() bool {
	gap := time.Duration(a.v.Nodes.Len()) * gapPerNode
	return gap < minGap || a.looked.After(a.now) || a.passed(a.looked.Add(gap))
}

func (w *Worker) run(ctx context.Context, tasks []task) ([]events.Event, error) {
	outcomes, failures := make([][]events.Event, len(tasks)), make([]error, len(tasks))
	var group errgroup.Group
	group.SetLimit(max(w.Parallel, 1))
	for i, t := range tasks {
		run := func() error {
			outcomes[i], failures[i] = t(ctx)
			return nil
		}
		if w.Parallel > 1 {
			group.Go(run)
		} else {
			_ = run()
		}
	}
	_ = group.Wait() // failures are collected above, so that one does not stop the rest
	i := slices.IndexFunc(failures, func(err error) bool { return err != nil && !errors.Is(err, ErrChanged) })
	if i < 0 {
		return slices.Concat(outcomes...), nil
	}
	return slices.Concat(outcomes...), failures[i]
}

// maxConflicts bounds the attempts to record outcomes. One that is lost is found again by a later step.
const maxConflicts = 5

func (w *Worker) record(ctx context.Context, outcomes []events.Event) (err error) {
	for attempt := 0; len(outcomes) > 0 && attempt < maxConflicts; attempt++ {
		var fence events.Seq
		w.log.Read(func(v *state.View) { fence = v.Last(events.LaneResult) })
		if err = w.log.Append(ctx, events.LaneResult, fence, events.Stamp(w.Now().UTC(), outcomes...)); !errors.Is(err, events.ErrConflict) {
			break
		}
	}
	return err
}

func (a *agenda) note(e events.Event) { a.intents = append(a.intents, e) }

func (a *agenda) do(t task) { a.tasks = append(a.tasks, t) }

// passed reports whether a time has come, and otherwise asks for a step then.
func (a *agenda) passed(at time.Time) bool {
	if at.After(a.now) && (a.wake.IsZero() || at.Before(a.wake)) {
		a.wake = at
	}
	return !at.After(a.now)
}

// retryAfter is the least time between attempts at one write.
const retryAfter = time.Second

// attempt runs a task unless it has just been run, and looks again soon in case it changes nothing.
func (a *agenda) attempt(name string, t task) {
	if a.passed(a.tried[name].Add(retryAfter)) {
		a.tried[name] = a.now
		a.passed(a.now.Add(retryAfter))
		a.do(t)
	}
}

func (a *agenda) forget() {
	for name, at := range a.tried {
		if a.now.Sub(at) >= retryAfter || at.After(a.now) {
			delete(a.tried, name)
		}
	}
	for name, w := range a.written {
		if n := a.v.Nodes.Get(name); n == nil || n.Marks == w.marks || a.passed(w.at.Add(echoWait)) {
			delete(a.written, name)
		}
	}
}

func outcome(e events.Event) ([]events.Event, error) { return []events.Event{e}, nil }
