// Package simulation runs the production fold, decider and actuator against a
// simulated cluster. It is the one loop behind demo, simulate and the tests.
package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Loop joins a world to the workers through a log.
type Loop struct {
	World *sim.Cluster
	Log   state.Log
	// Options are the decider's. The actuator assumes what it does.
	Options decide.Options
	// Cluster is what the actuator calls. It is World, unless a test has put something in between.
	Cluster actuate.Cluster
	// Watch, if set, is called whenever nothing more happens at the present time.
	Watch func()
	// Stop, if set, is asked after Watch whether the run should end there.
	Stop func() bool

	decider  *decide.Worker
	actuator *actuate.Worker
	halts    map[string]time.Time
	warnings []events.Warning
	warned   map[events.Ref]bool
	before   Fleet
	began    time.Time
}

// New returns a loop that treats every pool as handed over and enforced.
func New(world *sim.Cluster, log state.Log, version string) *Loop {
	l := &Loop{
		World: world, Log: log, Cluster: world, Options: decide.Options{Version: version, Assumed: true},
		halts: map[string]time.Time{}, warned: map[events.Ref]bool{}, before: Measure(world.Truth), began: world.Now(),
	}
	l.Restart()
	return l
}

// Restart replaces the workers by new ones, which know only the log.
func (l *Loop) Restart() {
	l.decider = decide.NewWorker(l.Log, l.Options)
	l.actuator = actuate.NewWorker(l.Log, l.Cluster, actuate.Options{Parallel: 1, Now: l.World.Now, Assumed: l.Options.Assumed})
}

// Decision is the latest.
func (l *Loop) Decision() decide.Decision { return l.decider.Last() }

// patience is how long a run with no set end goes on without a node being removed. It spans a monthly window.
const patience = 35 * 24 * time.Hour

// maxRetries is how often a run with no set end lets one thing fail and back off.
const maxRetries = 6

// Run goes on until a time. With a zero time, it goes on until nothing is under way or waiting for its turn.
func (l *Loop) Run(ctx context.Context, until time.Time) error {
	progress, noted := l.World.Now(), len(l.World.Timeline)
	for {
		next, err := l.settle(ctx)
		if err != nil {
			return err
		}
		if l.Watch != nil {
			l.Watch()
		}
		if slices.ContainsFunc(l.World.Timeline[noted:], func(e sim.Entry) bool { return e.Type == sim.PodEvicted || e.Type == sim.NodeDeleted }) {
			progress = l.World.Now()
		}
		noted = len(l.World.Timeline)
		switch {
		case l.Stop != nil && l.Stop():
			return nil
		case until.IsZero() && (next.IsZero() || l.atRest() || next.Sub(progress) > patience || next.Sub(l.began) > 10*patience):
			return nil
		case !until.IsZero() && (next.IsZero() || next.After(until)):
			l.World.Advance(until)
			return nil
		}
		l.World.Advance(next)
	}
}

func (l *Loop) atRest() (rest bool) {
	l.Log.Read(func(v *state.View) {
		hopeless := slices.ContainsFunc(v.Holds.All(), func(h *state.Hold) bool { return h.Attempts >= maxRetries }) ||
			slices.ContainsFunc(v.Backoffs.All(), func(b *state.Backoff) bool { return b.Failures >= maxRetries*v.Nodes.Len() })
		marked := slices.ContainsFunc(v.Nodes.All(), func(n *events.Node) bool { return n.Marks != events.Marks{} && !v.Deleting(n) })
		rest = !l.World.Busy() && v.Drains.Len()+v.Launches.Len() == 0 && !marked && !l.decider.Behind(v) && (hopeless || !l.Decision().Waiting)
	})
	return rest
}

// maxSteps at one instant means that the workers undo each other's work.
const maxSteps = 10_000

// settle steps the workers until the log stops growing, and returns when something next happens.
func (l *Loop) settle(ctx context.Context) (time.Time, error) {
	for range maxSteps {
		if err := ctx.Err(); err != nil {
			return time.Time{}, err
		}
		if err := l.ingest(ctx); err != nil {
			return time.Time{}, err
		}
		seq := l.seq()
		decides, err := l.decider.Step(ctx, l.World.Now())
		if err != nil {
			return time.Time{}, fmt.Errorf("decide: %w", err)
		}
		l.noteVerdicts()
		acts, err := l.actuator.Step(ctx)
		if err != nil {
			return time.Time{}, fmt.Errorf("act: %w", err)
		}
		if err := l.ingest(ctx); err != nil {
			return time.Time{}, err
		}
		if l.seq() == seq {
			times := slices.DeleteFunc([]time.Time{decides, acts, l.World.Next()}, time.Time.IsZero)
			if len(times) == 0 {
				return time.Time{}, nil
			}
			return slices.MinFunc(times, time.Time.Compare), nil
		}
	}
	return time.Time{}, fmt.Errorf("the simulation makes no headway at %s, log position %d; this is a bug in Replank", l.World.Now().Format(time.RFC3339), l.seq())
}

func (l *Loop) seq() (seq events.Seq) {
	l.Log.Read(func(v *state.View) { seq = v.Seq() })
	return seq
}

// packRecords keeps the packs of a first listing to a size that a reader can stream.
const packRecords = 500

func (l *Loop) ingest(ctx context.Context) error {
	for news := range slices.Chunk(l.World.News(), packRecords) {
		var fence events.Seq
		l.Log.Read(func(v *state.View) { fence = v.Last(events.LaneCluster) })
		if err := l.Log.Append(ctx, events.LaneCluster, fence, news); err != nil {
			return fmt.Errorf("append facts: %w", err)
		}
	}
	return nil
}

// noteVerdicts keeps the halts and warnings, which a later decision may take back.
func (l *Loop) noteVerdicts() {
	for _, w := range l.Decision().Warnings {
		if !l.warned[w.Ref()] {
			l.warned[w.Ref()], l.warnings = true, append(l.warnings, w)
		}
	}
	l.Log.Read(func(v *state.View) {
		for _, r := range v.Rollouts.All() {
			if r.Halt != nil && !l.halts[r.Pool].Equal(r.Halt.At.Time) {
				l.halts[r.Pool] = r.Halt.At.Time
				l.World.Note(sim.Entry{Type: sim.RolloutHalted, NodePool: r.Pool, Reason: r.Halt.Reason})
			}
		}
	})
}
