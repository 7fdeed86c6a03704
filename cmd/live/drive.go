package live

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
)

const (
	// stepGap lets a burst of packs be handled in one step.
	stepGap = 20 * time.Millisecond
	// The wait after a failed step doubles between these. The longest is short,
	// because one command that keeps failing must not starve the others.
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Second
	// repeatError is how long the same failure goes unlogged.
	repeatError = time.Minute
	// ingestPatience is how long the want of an ingest does.
	ingestPatience = 5 * time.Second
)

// worker is a role with no goroutine or clock of its own.
type worker struct {
	role Role
	// step returns when it next has to run even if nothing changes; zero for never.
	step func(context.Context) (wake time.Time, err error)
}

// drive steps a worker whenever the view has changed or its time has come, and only with a current view.
func (s *session) drive(ctx context.Context, w worker) error {
	var lastError string
	var lastLogged time.Time
	for retry := firstRetry; ctx.Err() == nil; {
		changed, wake, err := s.step(ctx, w)
		switch {
		case ctx.Err() != nil, errors.Is(err, events.ErrConflict):
		case err == nil:
			retry = firstRetry
			await(ctx, changed, wake)
			sleep(ctx, stepGap)
		case fatal(err):
			return err
		case errors.Is(err, journal.ErrNoIngest):
			s.awaitIngest(ctx, w.role)
		default:
			s.metrics.stepErrors.WithLabelValues(string(w.role)).Inc()
			if err.Error() != lastError || time.Since(lastLogged) > repeatError {
				lastError, lastLogged = err.Error(), time.Now()
				s.Logger.Error("a step failed and will be tried again", "role", w.role, "error", err)
			}
			sleep(ctx, retry)
			retry = min(2*retry, longestRetry)
		}
	}
	return nil
}

// step also returns a channel that closes on any change that the step may not have seen.
func (s *session) step(ctx context.Context, w worker) (changed <-chan struct{}, wake time.Time, err error) {
	if err := s.sync(ctx); err != nil {
		return nil, wake, err
	}
	_, changed = s.log.Position()
	began := time.Now()
	wake, err = w.step(ctx)
	s.metrics.stepDuration.WithLabelValues(string(w.role)).Observe(time.Since(began).Seconds())
	return changed, wake, err
}

// sync makes the view current. An ingest answers only once it has recorded that it is
// listing the cluster, so in this order a view left by an earlier ingest never passes for fresh.
func (s *session) sync(ctx context.Context) error {
	if err := s.log.Journal.Vouched(ctx); err != nil {
		return err
	}
	return s.log.Sync(ctx)
}

// awaitIngest says nothing of a short absence, which every start has.
func (s *session) awaitIngest(ctx context.Context, role Role) {
	warning := time.AfterFunc(ingestPatience, func() {
		s.Logger.Warn(journal.ErrNoIngest.Error()+"; nothing is decided or done until one is", "role", role)
	})
	defer warning.Stop()
	for ctx.Err() == nil && s.log.Journal.Vouched(ctx) != nil {
		sleep(ctx, firstRetry)
	}
}

// fatal reports whether the log will fail in the same way however often it is tried.
func fatal(err error) bool {
	return journal.IsBroken(err) || errors.Is(err, nats.ErrConnectionClosed)
}

func await(ctx context.Context, changed <-chan struct{}, wake time.Time) {
	var due <-chan time.Time
	if !wake.IsZero() {
		due = time.After(time.Until(wake))
	}
	select {
	case <-changed:
	case <-due:
	case <-ctx.Done():
	}
}

func sleep(ctx context.Context, length time.Duration) { await(ctx, nil, time.Now().Add(length)) }
