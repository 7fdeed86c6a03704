// Package snapshot keeps states of a log in NATS's object store, so that the
// log can be trimmed behind them. Each is an export file with no packs.
//
// To read a log from a kept state:
//
//	kept, err := snapshot.List(ctx, j)           // oldest first
//	view, err := snapshot.Load(ctx, j, kept[0])
//	err = j.Follow(ctx, kept[0].Cursor, each)
//
// The empty state at the start of a log that has not been trimmed is listed too.
package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

const (
	infoKey = "replank.snapshot"
	// transferTimeout bounds the listing of the snapshots, and the upload or download of one.
	transferTimeout = 2 * time.Minute
)

// ErrUnusable means that a snapshot is gone, damaged or of an unknown format. Another may still serve.
var ErrUnusable = errors.New("the snapshot cannot be used")

// Info describes a state from which the log can be followed.
type Info struct {
	// Cursor is zero for the empty state at the start of the log.
	Cursor journal.Cursor `json:"cursor"`
	// Time is that of the last record before it.
	Time time.Time `json:"time"`
	Fold int       `json:"fold"`
	// Bytes is its compressed size.
	Bytes int64 `json:"-"`
}

func (i Info) name() string { return fmt.Sprintf("%s-%d", i.Cursor.Epoch, i.Cursor.Seq) }

func bucket(j *journal.Journal) string { return "REPLANK_" + j.Cluster() + "_SNAP" }

// List returns, oldest first, the states that the log still goes on from.
// It leaves out those of an earlier log, of a lost tail, and before a trim.
func List(ctx context.Context, j *journal.Journal) ([]Info, error) {
	objects, err := stored(ctx, j)
	if err != nil {
		return nil, fmt.Errorf("list the snapshots in %s: %w", bucket(j), err)
	}
	all := []Info{{Fold: state.FoldVersion}}
	for _, object := range objects {
		info := Info{Bytes: int64(object.Size)}
		if json.Unmarshal([]byte(object.Metadata[infoKey]), &info) == nil && info.Cursor.Epoch == j.Epoch() {
			all = append(all, info)
		}
	}
	var kept []Info
	for _, info := range all {
		switch err := j.Check(ctx, info.Cursor); {
		case err == nil:
			kept = append(kept, info)
		case !journal.IsBroken(err), errors.Is(err, journal.ErrRecreated):
			return nil, err
		}
	}
	slices.SortFunc(kept, func(a, b Info) int { return cmp.Compare(a.Cursor.Seq, b.Cursor.Seq) })
	return kept, nil
}

func stored(ctx context.Context, j *journal.Journal) ([]*jetstream.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	store, err := j.JetStream().ObjectStore(ctx, bucket(j))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	objects, err := store.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	return objects, err
}

// Load returns a listed state. Its objects are as the fold of Info.Fold made them.
func Load(ctx context.Context, j *journal.Journal, info Info) (*state.View, error) {
	if info.Cursor.Seq == 0 {
		return state.NewView(), nil
	}
	file, err := download(ctx, j, info)
	if err != nil {
		return nil, fmt.Errorf("load snapshot %s from %s: %w", info.name(), bucket(j), err)
	}
	view, err := decode(file)
	if err == nil && view.Seq() != info.Cursor.Seq {
		err = fmt.Errorf("its objects are at pack %d", view.Seq())
	}
	if err != nil {
		return nil, fmt.Errorf("load snapshot %s from %s: %w: %w", info.name(), bucket(j), ErrUnusable, err)
	}
	return view, nil
}

func download(ctx context.Context, j *journal.Journal, info Info) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	store, err := j.JetStream().ObjectStore(ctx, bucket(j))
	if err != nil {
		return nil, err
	}
	object, err := store.GetInfo(ctx, info.name())
	if err == nil {
		err = checkChunks(ctx, j, object)
	}
	var file []byte
	if err == nil {
		file, err = store.GetBytes(ctx, info.name())
	}
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) {
		err = fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return file, err
}

// checkChunks spares the client a wait for chunks that will never come.
func checkChunks(ctx context.Context, j *journal.Journal, object *jetstream.ObjectInfo) error {
	subject := chunkSubject(object)
	_, counts, err := subjects(ctx, j, subject)
	if err == nil && counts[subject] != uint64(object.Chunks) {
		return fmt.Errorf("%w: %d of its %d chunks are there", ErrUnusable, counts[subject], object.Chunks)
	}
	return err
}

func decode(file []byte) (*state.View, error) {
	r, err := archive.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	objects, err := r.Snapshot(state.NewObject)
	if err != nil {
		return nil, err
	}
	return state.Restore(slices.Values(objects)), nil
}
