package live

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/replank/replank/events"
)

// session is the work of a process on one view of one log. When that log is
// lost, nothing that a role remembers of it is carried over to the next.
type session struct {
	*process
	log   *Log
	tasks []task
	// relayed is how far the public events are out.
	relayed atomic.Uint64
}

func (p *process) open(ctx context.Context) (*session, error) {
	log, err := p.storage.follow(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{process: p, log: log}
	if err := s.assemble(ctx); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return s, nil
}

func (s *session) assemble(ctx context.Context) error {
	s.tasks = []task{s.watchLog}
	if s.Roles.Has(Ingest) {
		s.addRole(Ingest, s.ingest)
	}
	workers, err := s.workers(ctx)
	for _, w := range workers {
		s.addRole(w.role, func(ctx context.Context) error { return s.drive(ctx, w) })
	}
	if err == nil && s.Roles.Has(Projector) {
		err = s.addProjector(ctx)
	}
	return err
}

// addRole does a role's work while this process holds its lease, or always if there are no leases.
func (s *session) addRole(role Role, work task) {
	setActive := func(active bool) {
		s.active[role].Store(active)
		s.metrics.active.WithLabelValues(string(role)).Set(oneIf(active))
	}
	setActive(false)
	term := func(ctx context.Context) error {
		setActive(true)
		defer setActive(false)
		return work(ctx)
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		if s.leases == nil {
			return term(ctx)
		}
		return s.leases.hold(ctx, role, term)
	})
}

func (s *session) run(ctx context.Context) error {
	s.session.Store(s)
	cursor, _ := s.log.Position()
	s.Logger.Info("started", "version", s.Version, "roles", s.Roles.String(), "epoch", s.log.Journal.Epoch(), "pack", cursor.Seq)
	err := together(ctx, s.tasks...)
	s.session.Store(nil)
	return errors.Join(err, s.log.Close())
}

const usageInterval = 15 * time.Second

// watchLog ends the session if the follower stops, and measures the log meanwhile.
func (s *session) watchLog(ctx context.Context) error {
	for wasFull := false; ; {
		if usage, err := s.log.Journal.Usage(ctx); err == nil {
			cursor, _ := s.log.Position()
			s.metrics.measureLog(usage, cursor.Seq)
			s.metrics.relayLag.Set(oneIf(s.active[Projector].Load()) * lag(usage, events.Seq(s.relayed.Load())))
			if usage.Full() && !wasFull {
				s.Logger.Warn("the log is full or nearly so, which stops all disruption; check that a projector is running to trim it, or raise --log-size",
					"bytes", usage.Bytes, "limit", usage.Limit)
			}
			wasFull = usage.Full()
		}
		select {
		case <-s.log.Done():
			return s.log.Err()
		case <-ctx.Done():
			return nil
		case <-time.After(usageInterval):
		}
	}
}
