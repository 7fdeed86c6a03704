package snapshot

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

// Newest loads the latest state that this build's fold made. Failing that it
// takes the oldest of another fold, so that as much as possible is folded anew.
// It passes over damaged snapshots, and returns a BrokenError if nothing is left.
func Newest(ctx context.Context, j *journal.Journal, logger *slog.Logger) (*state.View, Info, error) {
	kept, err := List(ctx, j)
	if err != nil {
		return nil, Info{}, err
	}
	slices.SortFunc(kept, func(a, b Info) int { return cmp.Compare(merit(b), merit(a)) })
	for _, info := range kept {
		view, err := Load(ctx, j, info)
		if errors.Is(err, ErrUnusable) {
			logger.Warn("passing over a snapshot", "error", err)
			continue
		}
		if err == nil && info.Fold != state.FoldVersion {
			logger.Warn("starting from a snapshot that another version of the fold made", "pack", info.Cursor.Seq, "fold", info.Fold)
		}
		return view, info, err
	}
	// The start of the log was not listed, and Check says why.
	return nil, Info{}, cmp.Or(j.Check(ctx, journal.Cursor{}), ErrUnusable)
}

func merit(info Info) int64 {
	if info.Fold == state.FoldVersion {
		return int64(info.Cursor.Seq)
	}
	return -int64(info.Cursor.Seq)
}
