package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/snapshot"
)

// patience is how long a read of a log that has an end waits for the next pack.
const patience = 30 * time.Second

// Live is a log in NATS.
type Live struct {
	// Last is where the log ended when it was opened. Reads end there.
	Last events.Seq

	journal *journal.Journal
	endless bool
}

// OpenLive notes where a log ends now.
func OpenLive(ctx context.Context, j *journal.Journal) (*Live, error) {
	usage, err := j.Usage(ctx)
	if err != nil {
		return nil, err
	}
	return &Live{Last: usage.Last, journal: j}, nil
}

// Endless is the same log, but its reads wait for more packs until their context ends.
func (l Live) Endless() *Live {
	l.endless = true
	return &l
}

// Origin names the log.
func (l *Live) Origin() Origin { return Origin{Cluster: l.journal.Cluster(), Epoch: l.journal.Epoch()} }

// Read starts from a snapshot, or from the first pack.
func (l *Live) Read(ctx context.Context, from Point) (Stretch, error) {
	kept, err := snapshot.List(ctx, l.journal)
	if err != nil {
		return Stretch{}, err
	}
	kept = slices.DeleteFunc(kept, func(s snapshot.Info) bool { return s.Cursor.Seq > l.Last })
	later := slices.IndexFunc(kept, func(s snapshot.Info) bool { return !from.Covers(s.Cursor.Seq, s.Time) })
	if later < 0 {
		later = len(kept)
	}
	// The best come first: those not after the point from the latest back, and then the others.
	slices.Reverse(kept[:later])
	for _, info := range kept {
		var view *state.View
		if view, err = snapshot.Load(ctx, l.journal, info); err == nil {
			return Stretch{View: view, Time: info.Time, Packs: l.packs(ctx, info.Cursor)}, nil
		} else if !errors.Is(err, snapshot.ErrUnusable) {
			break
		}
	}
	return Stretch{}, cmp.Or(err, l.journal.Check(ctx, journal.Cursor{}), snapshot.ErrUnusable)
}

var errEnough = errors.New("no more packs are wanted")

func (l *Live) packs(ctx context.Context, after journal.Cursor) iter.Seq2[events.Pack, error] {
	return func(yield func(events.Pack, error) bool) {
		if !l.endless && after.Seq >= l.Last {
			return
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		// The journal would wait out any outage, which suits a controller but not a person.
		silence := time.AfterFunc(patience, func() {
			if !l.endless {
				cancel(fmt.Errorf("NATS has sent nothing of the log for %s; check that it still runs", patience))
			}
		})
		defer silence.Stop()
		err := l.journal.Follow(ctx, after, func(entry journal.Entry) error {
			silence.Stop()
			if !yield(entry.Pack, nil) || !l.endless && entry.Pack.Seq >= l.Last {
				return errEnough
			}
			silence.Reset(patience)
			return nil
		})
		switch {
		case errors.Is(err, errEnough):
		case ctx.Err() != nil:
			yield(events.Pack{}, context.Cause(ctx))
		default:
			yield(events.Pack{}, err)
		}
	}
}
