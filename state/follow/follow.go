// Package follow folds the journal into one view, which all roles of a process share.
package follow

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/store"
)

// Options configures a follower.
type Options struct {
	// Folder is the projector's: the view resumes from its store and is written
	// through to it. Without one, the view starts from the newest snapshot.
	Folder *store.Folder
	// Observe sees each entry that is appended after Start, just before it is folded.
	Observe func(state.Log, journal.Entry)
	Logger  *slog.Logger
}

// Follower is a state.Log. It is safe for concurrent use.
type Follower struct {
	journal *journal.Journal
	store   *store.Store
	options Options
	// news is the first position that Observe sees.
	news events.Seq

	// A worker may hold the view for seconds, so the position has its own lock.
	viewLock sync.Mutex
	view     *state.View

	positionLock sync.Mutex
	cursor       journal.Cursor
	changed      chan struct{}

	stop context.CancelFunc
	done chan struct{}
	err  error // set before done is closed
}

var _ state.Log = (*Follower)(nil)

// ErrClosed is what a follower returns after Close.
var ErrClosed = errors.New("the log is closed")

// Start follows the journal in the background until Close. The context covers only the start.
func Start(ctx context.Context, j *journal.Journal, options Options) (*Follower, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	usage, err := j.Usage(ctx)
	if err != nil {
		return nil, err
	}
	f := &Follower{
		journal: j, options: options, news: usage.Last + 1,
		changed: make(chan struct{}), done: make(chan struct{}),
	}
	if err := f.begin(ctx); err != nil {
		return nil, errors.Join(err, f.closeStore())
	}
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(f.done)
		if f.err = j.Follow(ctx, f.cursor, f.fold); ctx.Err() != nil {
			f.err = ErrClosed
		}
	}()
	return f, nil
}

func (f *Follower) fold(entry journal.Entry) error {
	if entry.Junk {
		f.options.Logger.Warn("skipped a message that no writer of this log sent; check who may publish to NATS",
			"pack", entry.Pack.Seq, "lane", entry.Pack.Lane)
	}
	if f.options.Observe != nil && entry.Pack.Seq >= f.news {
		f.options.Observe(f, entry)
	}
	var changes []store.Change
	f.Read(func(v *state.View) {
		if v.Apply(entry.Pack); f.store != nil {
			for _, ref := range v.Changed() {
				changes = append(changes, store.Change{Ref: ref, Object: v.Get(ref)})
			}
		}
		f.advance(entry.Cursor)
	})
	if f.store == nil {
		return nil
	}
	return f.store.Write(changes, entry.Cursor)
}

func (f *Follower) advance(to journal.Cursor) {
	f.positionLock.Lock()
	defer f.positionLock.Unlock()
	close(f.changed)
	f.cursor, f.changed = to, make(chan struct{})
}

// Position returns how far the view has read, and a channel that closes when it has read further.
func (f *Follower) Position() (journal.Cursor, <-chan struct{}) {
	f.positionLock.Lock()
	defer f.positionLock.Unlock()
	return f.cursor, f.changed
}

// Read lends the view to one caller at a time.
func (f *Follower) Read(use func(*state.View)) {
	f.viewLock.Lock()
	defer f.viewLock.Unlock()
	use(f.view)
}

// Copy returns a view for the caller to keep, and its place in the log.
func (f *Follower) Copy() (*state.View, journal.Cursor) {
	var objects []events.Object
	var cursor journal.Cursor
	f.Read(func(v *state.View) {
		objects = slices.Collect(v.Objects())
		cursor, _ = f.Position()
	})
	return state.Restore(slices.Values(objects)), cursor
}

// Append returns once the view has folded the records, or after a conflict, the rival's.
func (f *Follower) Append(ctx context.Context, lane events.Lane, after events.Seq, records []events.Record) error {
	if err := f.Err(); err != nil {
		return err
	}
	last, err := f.journal.Append(ctx, lane, after, records)
	if errors.Is(err, events.ErrConflict) {
		return cmp.Or(f.Sync(ctx), err)
	}
	if err != nil {
		return err
	}
	return f.reach(ctx, last)
}

// Sync returns once the view holds everything that the log held when it was called.
// It asks the stream's leader, so a reader that has gone silent cannot pass for a quiet log.
func (f *Follower) Sync(ctx context.Context) error {
	cursor, _ := f.Position()
	end, err := f.journal.End(ctx, cursor)
	if err != nil {
		return err
	}
	return f.reach(ctx, end)
}

func (f *Follower) reach(ctx context.Context, seq events.Seq) error {
	for {
		cursor, changed := f.Position()
		if cursor.Seq >= seq {
			return f.Err()
		}
		select {
		case <-changed:
		case <-f.done:
			return f.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Done is closed when the follower has stopped for good.
func (f *Follower) Done() <-chan struct{} { return f.done }

// Err says why the follower has stopped, and is nil while it runs.
func (f *Follower) Err() error {
	select {
	case <-f.done:
		return f.err
	default:
		return nil
	}
}

// Close stops following and closes the store. The view stays readable.
func (f *Follower) Close() error {
	f.stop()
	<-f.done
	return f.closeStore()
}

func (f *Follower) closeStore() error {
	if f.store == nil {
		return nil
	}
	return f.store.Close()
}
