package live

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/gates"
	"github.com/replank/replank/ingest/watch"
	"github.com/replank/replank/state"
)

const (
	// standbyPoll is how often an ingest that cannot work looks whether it can.
	standbyPoll = time.Second
	// stuckAfter is how long one append may take before the facts count as behind.
	stuckAfter = 5 * time.Second
	// farewellTimeout bounds the last append of a clean shutdown.
	farewellTimeout = 2 * time.Second
)

// checkIngestFlags finds before the start what watch.Run would find after it.
func (p *process) checkIngestFlags() error {
	if p.Catalog != "" {
		if _, err := catalog.Open(p.Catalog); err != nil {
			return err
		}
	}
	_, err := gates.New(p.Prometheus, nil, nil)
	return err
}

// ingest sends only what differs from the log, so after an append has been
// refused, it starts again from what the log holds now.
func (s *session) ingest(ctx context.Context) error {
	for ctx.Err() == nil {
		err := s.awaitTurn(ctx)
		if err == nil {
			err = s.watchCluster(ctx)
		}
		switch {
		case errors.Is(err, events.ErrConflict):
			s.Logger.Warn("another writer has added facts to this log; standing by until there is no other ingest")
		case errors.Is(err, journal.ErrFull):
			s.Logger.Error("ingest waits for room", "error", err)
		case ctx.Err() == nil:
			return err
		}
		sleep(ctx, standbyPoll)
	}
	return nil
}

// awaitTurn returns once no other ingest answers, the log has room, and the view is at its end.
func (s *session) awaitTurn(ctx context.Context) error {
	for j := s.log.Journal; ctx.Err() == nil; sleep(ctx, standbyPoll) {
		if !errors.Is(j.Vouched(ctx), journal.ErrNoIngest) {
			continue
		}
		if usage, err := j.Usage(ctx); err == nil && usage.Full() {
			continue
		}
		if err := s.log.Sync(ctx); err == nil || fatal(err) {
			return err
		}
	}
	return ctx.Err()
}

func (s *session) watchCluster(ctx context.Context) error {
	feed, known := s.newFeed()
	stop, err := s.log.Journal.Vouch(feed.current)
	if err != nil {
		return err
	}
	defer stop()
	err = s.watch(ctx, watch.Options{
		Config: s.Config, Catalog: s.Catalog, AWS: s.AWS, Prometheus: s.Prometheus,
		Known: known, Emit: feed.emit, Logger: s.Logger,
	})
	if err == nil {
		feed.farewell(ctx)
	}
	return err
}

// feed appends for one run of the watchers. Its fences are its own appends,
// not the view's, so that it notices a rival.
type feed struct {
	*session
	last map[events.Lane]events.Seq
	// listing says that the log knows of this run. appending is when the append in flight began.
	listing   atomic.Bool
	appending atomic.Pointer[time.Time]
}

func (s *session) newFeed() (f *feed, known []events.Fact) {
	f = &feed{session: s, last: map[events.Lane]events.Seq{}}
	s.log.Read(func(v *state.View) {
		known = v.Facts()
		for _, lane := range []events.Lane{events.LaneCluster, events.LaneCloud} {
			f.last[lane] = v.Last(lane)
		}
	})
	return f, known
}

func (f *feed) emit(ctx context.Context, lane events.Lane, records []events.Record) (err error) {
	f.appending.Store(new(time.Now()))
	defer f.appending.Store(nil)
	if f.last[lane], err = f.log.Journal.Append(ctx, lane, f.last[lane], records); err != nil {
		f.listing.Store(false)
	} else if slices.ContainsFunc(records, aboutClusterSource) {
		f.listing.Store(true)
	}
	return err
}

// current reports whether the log's word on the cluster's facts can be taken.
func (f *feed) current() bool {
	since := f.appending.Load()
	return f.listing.Load() && (since == nil || time.Since(*since) < stuckAfter)
}

func aboutClusterSource(r events.Record) bool {
	source, ok := r.Event.(*events.Source)
	return ok && source.Name == events.SourceCluster
}

// farewell records that the facts are no longer kept up, for the gauges and for later readers of the log.
func (f *feed) farewell(ctx context.Context) {
	if f.Roles.Has(Decider) && f.Roles.Has(Actuator) || f.log.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	now := time.Now().UTC()
	stopped := &events.Source{Name: events.SourceCluster, Problem: "ingest has stopped; start it again", Since: now}
	if err := f.emit(ctx, events.LaneCluster, events.Stamp(now, stopped)); err != nil {
		f.Logger.Warn("could not record that ingest has stopped", "error", err)
	}
}
