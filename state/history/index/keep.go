package index

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

func markOf(pack events.Pack) string {
	return fmt.Sprint(pack.Lane, len(pack.Records), past.TimeOf(pack).UnixNano())
}

// Extend indexes the packs that are new. The log has at least those up to last.
func (s *Store) Extend(ctx context.Context, log past.Log, last events.Seq) error {
	at, epoch := *s.head.Load(), log.Origin().Epoch
	if at.Version != history.Version || at.Epoch != epoch || at.Seq > last {
		return s.remake(ctx, log, last)
	}
	r, err := past.Open(ctx, log, past.Point{Seq: max(at.Seq, 1) - 1})
	if err != nil {
		return err
	}
	defer r.Close()
	for pack := range r.Until(past.End) {
		entries := history.Narrate(r.View, pack)
		switch {
		case pack.Seq > at.Seq:
			if err := s.add(entries, head{history.Version, epoch, pack.Seq, markOf(pack)}); err != nil {
				return err
			}
		case markOf(pack) != at.Mark:
			r.Close()
			return s.remake(ctx, log, last)
		}
	}
	return r.Err()
}

func (s *Store) remake(ctx context.Context, log past.Log, last events.Seq) error {
	if err := s.reset(log.Origin().Epoch); err != nil {
		return err
	}
	return s.Extend(ctx, log, last)
}

// EndsAt reports whether the index holds a log up to a pack, and no further.
func (s *Store) EndsAt(epoch string, seq events.Seq) bool {
	at := s.head.Load()
	return at.Version == history.Version && at.Epoch == epoch && at.Seq == seq
}

const (
	retryPause = 10 * time.Second
	trimEvery  = 10 * time.Minute
)

// Keeper keeps a log's index in a data folder, and answers questions about it.
type Keeper struct {
	Journal *journal.Journal
	DataDir string
	Logger  *slog.Logger
}

// Run returns nil when its context ends. The index is not worth stopping a
// controller for, so a failure is logged and the work is taken up again.
func (k Keeper) Run(ctx context.Context) error {
	for {
		if err := k.keep(ctx); ctx.Err() == nil {
			k.Logger.Warn("the history index is not being kept, so history will be slow; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryPause):
		}
	}
}

func (k Keeper) keep(ctx context.Context) (err error) {
	log, err := past.OpenLive(ctx, k.Journal)
	if err != nil {
		return err
	}
	s, err := Open(k.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Extend(ctx, log.Endless(), log.Last) })
	group.Go(func() error { return s.serve(ctx, k.Journal.JetStream().Conn(), k.Journal.Cluster()) })
	group.Go(func() error { return k.trim(ctx, s) })
	return group.Wait()
}

// trim lets the index shrink as the log does.
func (k Keeper) trim(ctx context.Context, s *Store) error {
	for {
		if usage, err := k.Journal.Usage(ctx); err == nil { // an outage only delays it
			if err := s.trim(usage.First); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(trimEvery):
		}
	}
}
