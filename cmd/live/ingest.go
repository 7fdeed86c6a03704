package live

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/gates"
	"github.com/replank/replank/ingest/watch"
	"github.com/replank/replank/state"
)

const (
	// rivalPause keeps two ingests from making each other relist without end.
	rivalPause = 30 * time.Second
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

// ingest sends only what differs from the log, so when someone else has written
// to one of its lanes, it starts again from what the log holds now.
func (p *process) ingest(ctx context.Context) error {
	var lastConflict time.Time
	for ctx.Err() == nil {
		if err := p.log.Sync(ctx); fatal(err) {
			return err
		} else if err != nil {
			sleep(ctx, firstRetry)
			continue
		}
		feed, known := p.newFeed()
		err := watch.Run(ctx, watch.Options{
			Config: p.Config, Catalog: p.Catalog, AWS: p.AWS, Prometheus: p.Prometheus,
			Known: known, Emit: feed.emit, Logger: p.Logger,
		})
		if err == nil {
			feed.farewell(ctx)
		}
		if !errors.Is(err, events.ErrConflict) {
			return err
		}
		p.Logger.Warn("another writer is adding facts to this log; listing the cluster again. Run one ingest for each --cluster")
		if time.Since(lastConflict) < 2*rivalPause {
			sleep(ctx, rivalPause)
		}
		lastConflict = time.Now()
	}
	return nil
}

// feed appends for one run of the watchers. Its fences are its own appends,
// not the view's, so that it notices a rival.
type feed struct {
	*process
	last map[events.Lane]events.Seq
}

func (p *process) newFeed() (f *feed, known []events.Fact) {
	f = &feed{process: p, last: map[events.Lane]events.Seq{}}
	p.log.Read(func(v *state.View) {
		known = v.Facts()
		for _, lane := range []events.Lane{events.LaneCluster, events.LaneCloud} {
			f.last[lane] = v.Last(lane)
		}
	})
	return f, known
}

func (f *feed) emit(ctx context.Context, lane events.Lane, records []events.Record) (err error) {
	if f.last[lane], err = f.log.Journal.Append(ctx, lane, f.last[lane], records); err != nil {
		return err
	}
	// Workers sync before each step, so from here on they see that the cluster is being listed.
	if !f.hasListed() && slices.ContainsFunc(records, aboutClusterSource) {
		close(f.listing)
	}
	return nil
}

func aboutClusterSource(r events.Record) bool {
	source, ok := r.Event.(*events.Source)
	return ok && source.Name == events.SourceCluster
}

func (p *process) hasListed() bool {
	select {
	case <-p.listing:
		return true
	default:
		return false
	}
}

// farewell tells workers in other processes that the facts are no longer kept up.
func (f *feed) farewell(ctx context.Context) {
	if f.Roles.Has(Decider) && f.Roles.Has(Actuator) {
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
