package follow

import (
	"context"
	"errors"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state/snapshot"
	"github.com/replank/replank/state/store"
)

// begin finds a state that the log goes on from: the store's if it has one, and otherwise a snapshot.
func (f *Follower) begin(ctx context.Context) error {
	if f.options.Folder == nil {
		return f.loadSnapshot(ctx)
	}
	var stored store.Projection
	var err error
	if f.store, stored, err = store.Open(f.options.Folder, f.options.Logger); err != nil {
		return err
	}
	f.view, f.cursor = stored.View, stored.Cursor
	if f.cursor.Seq == 0 {
		err = f.rebuild(ctx, nil)
	} else if err = f.journal.Check(ctx, f.cursor); journal.IsBroken(err) {
		err = f.rebuild(ctx, err)
	}
	if err == nil {
		f.view.Track()
	}
	return err
}

// rebuild fills the store from a snapshot. What it holds is given up only once there is one to replace it.
func (f *Follower) rebuild(ctx context.Context, why error) error {
	if err := f.loadSnapshot(ctx); err != nil {
		return err
	}
	if broken := (*journal.BrokenError)(nil); errors.As(why, &broken) {
		if _, err := f.store.Reset(errors.New(broken.Finding())); err != nil {
			return err
		}
	}
	var all []store.Change
	for object := range f.view.Objects() {
		all = append(all, store.Change{Ref: object.Ref(), Object: object})
	}
	return f.store.Write(all, f.cursor)
}

func (f *Follower) loadSnapshot(ctx context.Context) error {
	view, from, err := snapshot.Newest(ctx, f.journal, f.options.Logger)
	f.view, f.cursor = view, from.Cursor
	return err
}
