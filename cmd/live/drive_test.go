package live

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deadline turns a hang into a failure.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

var quiet = slog.New(slog.DiscardHandler)

// newSession has its roles count as active, and runs none of them.
func newSession(t *testing.T, roles ...Role) *session {
	p := newProcess(Options{Roles: roles, Log: LogOptions{DataDir: t.TempDir()}, Logger: quiet})
	log, err := OpenLog(deadline(t), p.Log)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	for _, role := range roles {
		p.active[role].Store(true)
	}
	p.session.Store(&session{process: p, log: log})
	return p.session.Load()
}

func (s *session) vouch(t *testing.T, current func() bool) (stop func()) {
	stop, err := s.log.Journal.Vouch(current)
	must(t, err)
	return stop
}

func always() bool { return true }

var morning = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func add(t *testing.T, log state.Log, lane events.Lane, news ...events.Event) {
	t.Helper()
	var after events.Seq
	log.Read(func(v *state.View) { after = v.Last(lane) })
	must(t, log.Append(deadline(t), lane, after, events.Stamp(morning, news...)))
}

func TestWorkersDoNotTrustAnEarlierRunsView(t *testing.T) {
	ctx, p := deadline(t), newSession(t, AllRoles...)
	add(t, p.log, events.LaneCluster, &events.Source{Name: events.SourceCluster})
	if p.ready(ctx) == nil {
		t.Error("ready on the earlier run's view")
	}
	var stale string
	done := make(chan error)
	go func() {
		done <- p.drive(ctx, worker{Decider, func(context.Context) (time.Time, error) {
			p.log.Read(func(v *state.View) { stale = v.Stale() })
			return time.Time{}, &journal.BrokenError{Cause: journal.ErrGap}
		}})
	}()
	feed, known := p.newFeed()
	p.vouch(t, feed.current)
	for _, e := range []events.Event{&events.Node{Name: "a"}, &events.Node{Name: "b"}, &events.Source{Name: events.SourceCluster, Problem: "listing"}} {
		must(t, feed.emit(ctx, events.LaneCluster, events.Stamp(morning, e)))
	}
	if err := <-done; !errors.Is(err, journal.ErrGap) || stale != "listing" || len(known) != 1 {
		t.Errorf("ended with %v, having first seen the problem %q; %d facts were known", err, stale, len(known))
	}
}

func TestWhatMakesAWorkerStepAgain(t *testing.T) {
	ctx, p := deadline(t), newSession(t, Decider)
	p.vouch(t, always)
	var due time.Time
	script := []func() (time.Time, error){
		func() (time.Time, error) { return time.Time{}, events.ErrConflict },
		func() (time.Time, error) { return time.Time{}, errors.New("the API server is busy") },
		func() (time.Time, error) { return time.Time{}, journal.ErrFull },
		func() (time.Time, error) {
			add(t, p.log, events.LaneCluster, &events.Node{Name: "a"})
			return time.Time{}, nil
		},
		func() (time.Time, error) {
			due = time.Now().Add(5 * stepGap)
			return due, nil
		},
		func() (time.Time, error) {
			if time.Now().Before(due) {
				t.Error("stepped early, with nothing changed")
			}
			return time.Time{}, &journal.BrokenError{Cause: journal.ErrGap}
		},
	}
	err := p.drive(ctx, worker{Decider, func(context.Context) (time.Time, error) {
		next := script[0]
		script = script[1:]
		return next()
	}})
	if !errors.Is(err, journal.ErrGap) {
		t.Errorf("ended with %v and %d steps to go", err, len(script))
	}
}

func TestFeedNoticesARivalAndSaysFarewell(t *testing.T) {
	ctx, p := deadline(t), newSession(t, Ingest)
	first, _ := p.newFeed()
	second, _ := p.newFeed()
	p.vouch(t, first.current)
	inSync := events.Stamp(morning, &events.Source{Name: events.SourceCluster})
	must(t, first.emit(ctx, events.LaneCluster, inSync))
	must(t, p.ready(ctx))
	if err := second.emit(ctx, events.LaneCluster, inSync); !errors.Is(err, events.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	first.farewell(ctx)
	if p.ready(ctx) == nil {
		t.Error("the view still counts as fresh")
	}
}

func TestTemporaryLogLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	log, err := OpenTemporaryLog(deadline(t))
	must(t, err)
	add(t, log, events.LaneCluster, &events.Node{Name: "a"})
	must(t, log.Close())
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}
