// Package keep is the projector's work on the log: it relays the public events,
// takes snapshots, and trims the log behind them.
//
// One reader does the three in that order, so a snapshot exists only where the
// relay has been, and the log is trimmed only up to a snapshot. The reader has a
// view of its own, so that none of this holds up a decision.
package keep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/relay"
	"github.com/replank/replank/state/snapshot"
)

// In parts of the log's limit: a snapshot is taken after each, and the log is trimmed to keptParts.
const (
	parts     = 16
	keptParts = 12
)

// Status is what is kept at present.
type Status struct {
	Snapshots     int
	SnapshotBytes int64
}

// Options configures Run.
type Options struct {
	Outlet relay.Outlet
	// Projection copies the projector's own view, the last resort if every snapshot is lost.
	Projection func() (*state.View, journal.Cursor)
	// Relayed is told each position whose events are all out, and Kept of each change to the snapshots.
	Relayed func(events.Seq)
	Kept    func(Status)
	Logger  *slog.Logger
}

type keeper struct {
	Options
	journal *journal.Journal
	relay   *relay.Relay
	view    *state.View
	// latest is the time of the last record.
	latest time.Time
	// part is in bytes, and due is the offset at which the next snapshot is called for.
	part, due int64
	// marker is where that snapshot will be taken, once it has been called for.
	marker events.Seq
}

// Run goes on from the newest snapshot until the context ends or something fails. It may then be run again.
func Run(ctx context.Context, j *journal.Journal, options Options) error {
	view, from, err := begin(ctx, j, options)
	if err != nil {
		return err
	}
	k := &keeper{Options: options, journal: j, view: view, latest: from.Time}
	if k.relay, err = relay.New(ctx, j, options.Outlet); err != nil {
		return err
	}
	if err := k.trim(ctx, from.Cursor); err != nil {
		return err
	}
	k.Relayed(from.Cursor.Seq)
	return j.Follow(ctx, from.Cursor, func(entry journal.Entry) error { return k.fold(ctx, entry) })
}

func begin(ctx context.Context, j *journal.Journal, options Options) (*state.View, snapshot.Info, error) {
	view, from, err := snapshot.Newest(ctx, j, options.Logger)
	if !errors.Is(err, journal.ErrTrimmed) {
		return view, from, err
	}
	view, cursor := options.Projection()
	if err := j.Check(ctx, cursor); err != nil {
		return nil, from, err
	}
	options.Logger.Error("the log has been trimmed and no snapshot can be used; making one of the projection. "+
		"The log before it cannot be replayed, and any of its events that are not out are lost", "pack", cursor.Seq)
	from, err = snapshot.Save(ctx, j, view, cursor, time.Unix(0, cursor.Stored).UTC())
	return view, from, err
}

func (k *keeper) fold(ctx context.Context, entry journal.Entry) (err error) {
	if err := k.relay.Fold(ctx, k.view, entry); err != nil {
		return err
	}
	k.Relayed(entry.Pack.Seq)
	if records := entry.Pack.Records; len(records) > 0 {
		k.latest = records[len(records)-1].Time
	}
	if k.marker == 0 && k.part > 0 && entry.Cursor.Offset >= k.due {
		k.marker, err = k.journal.Mark(ctx)
		if errors.Is(err, journal.ErrFull) {
			// Room comes first. Without a marker, the next decision may not replay from this snapshot.
			k.marker, err = entry.Pack.Seq, nil
		}
	}
	if err != nil || k.marker != entry.Pack.Seq {
		return err
	}
	info, err := snapshot.Save(ctx, k.journal, k.view, entry.Cursor, k.latest)
	if err != nil {
		return err
	}
	k.Logger.Info("took a snapshot", "pack", info.Cursor.Seq, "bytes", info.Bytes)
	k.marker = 0
	return k.trim(ctx, entry.Cursor)
}

// trim cuts at one snapshot after another until the log is small enough. It goes
// no further than newest, which this keeper has read and so knows to be sound.
func (k *keeper) trim(ctx context.Context, newest journal.Cursor) error {
	kept, err := snapshot.List(ctx, k.journal)
	if err != nil {
		return err
	}
	for _, info := range kept {
		usage, err := k.journal.Usage(ctx)
		if err != nil {
			return err
		}
		k.part = usage.Limit / parts // not above zero if someone has lifted the limit
		if k.part <= 0 || usage.Bytes <= keptParts*k.part || info.Cursor.Seq > newest.Seq {
			break
		}
		if info.Cursor.Seq > max(usage.First, 1) {
			k.Logger.Info("trimming the log", "pack", info.Cursor.Seq, "time", info.Time)
			if err := k.journal.Trim(ctx, info.Cursor); err != nil {
				return err
			}
		}
	}
	k.due = newest.Offset + k.part
	left, err := snapshot.Prune(ctx, k.journal)
	if err == nil {
		k.Kept(statusOf(left))
	}
	return err
}

func statusOf(kept []snapshot.Info) (s Status) {
	for _, info := range kept {
		if info.Cursor.Seq != 0 {
			s.Snapshots++
			s.SnapshotBytes += info.Bytes
		}
	}
	return s
}
