// Package store keeps the projection in Pebble, so that a restart need not fold the whole log.
//
// Objects and the cursor are written in one batch, so whatever survives a crash
// is the state at some position. The store is only a cache of the log: it is
// not synced, and one that cannot be used is emptied.
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/go-json-experiment/json"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

const (
	subfolder = "projection"
	// An object's key is objectPrefix, its kind, a slash and its own key.
	objectPrefix = "o/"
	headKey      = "head"
	// memTableSize takes a relist of a large cluster with few flushes.
	memTableSize = 32 << 20
)

// head says which state the objects are.
type head struct {
	Schema int            `json:"schema"`
	Fold   int            `json:"fold"`
	Cursor journal.Cursor `json:"cursor"`
}

// Projection is a view and its place in the log.
type Projection struct {
	View   *state.View
	Cursor journal.Cursor
}

// Change is the new value of one object, which is nil if it was deleted.
type Change struct {
	Ref    events.Ref
	Object events.Object
}

// Store is not safe for concurrent use.
type Store struct {
	path   string
	logger *slog.Logger
	db     *pebble.DB
}

// Open returns the store and what it holds. One that is corrupt, or was written
// by another version of the fold, comes back empty, to be rebuilt from the log.
func Open(folder *Folder, logger *slog.Logger) (*Store, Projection, error) {
	s := &Store{path: filepath.Join(folder.Path, subfolder), logger: logger}
	var projection Projection
	err := s.open()
	if err == nil {
		projection, err = s.load()
	}
	if err != nil {
		if projection, err = s.Reset(err); err != nil {
			return nil, Projection{}, err
		}
	}
	return s, projection, nil
}

// Reset empties the store, and logs why.
func (s *Store) Reset(why error) (Projection, error) {
	s.logger.Warn("the stored projection cannot be used; rebuilding it from the log", "path", s.path, "cause", why)
	_ = s.Close() // a corrupt store may fail to close, and is deleted either way
	err := os.RemoveAll(s.path)
	if err == nil {
		err = s.open()
	}
	if err != nil {
		return Projection{}, s.explain(err)
	}
	return Projection{View: state.NewView()}, nil
}

// Write stores what one pack changed.
func (s *Store) Write(changes []Change, cursor journal.Cursor) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	for _, change := range changes {
		if err := add(batch, change); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(commit(batch, head{Schema: events.SchemaVersion, Fold: state.FoldVersion, Cursor: cursor}))
}

func add(batch *pebble.Batch, change Change) error {
	key := []byte(objectPrefix + change.Ref.String())
	if change.Object == nil {
		return batch.Delete(key, nil)
	}
	value, err := events.MarshalObject(change.Object)
	if err != nil {
		return err
	}
	return batch.Set(key, value, nil)
}

func commit(batch *pebble.Batch, at head) error {
	value, err := json.Marshal(at, events.JSON)
	if err != nil {
		return err
	}
	if err := batch.Set([]byte(headKey), value, nil); err != nil {
		return err
	}
	return batch.Commit(pebble.NoSync)
}

// Close makes what was written durable.
func (s *Store) Close() error {
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write the projection in %s: %w; check the folder's rights and free space", s.path, err)
}

func (s *Store) open() (err error) {
	s.db, err = pebble.Open(s.path, &pebble.Options{
		FormatMajorVersion: pebble.FormatNewest,
		MemTableSize:       memTableSize,
		Logger:             pebbleLog{s.logger},
		// By default Pebble ends the process here. The read that found the damage fails too, which is enough.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	})
	return err
}

func (s *Store) load() (Projection, error) {
	at, err := s.head()
	if err != nil {
		return Projection{}, err
	}
	if at.Schema != events.SchemaVersion || at.Fold != state.FoldVersion {
		return Projection{}, fmt.Errorf("it has schema %d and fold %d, and this build has %d and %d", at.Schema, at.Fold, events.SchemaVersion, state.FoldVersion)
	}
	objects, err := s.objects()
	if err != nil {
		return Projection{}, err
	}
	view := state.Restore(slices.Values(objects))
	if view.Seq() != at.Cursor.Seq {
		return Projection{}, fmt.Errorf("its objects are at pack %d and its cursor is at %d", view.Seq(), at.Cursor.Seq)
	}
	return Projection{View: view, Cursor: at.Cursor}, nil
}

func (s *Store) head() (at head, err error) {
	value, closer, err := s.db.Get([]byte(headKey))
	if errors.Is(err, pebble.ErrNotFound) {
		return head{Schema: events.SchemaVersion, Fold: state.FoldVersion}, nil
	}
	if err != nil {
		return at, err
	}
	defer closer.Close()
	err = json.Unmarshal(value, &at)
	return at, err
}

func (s *Store) objects() (objects []events.Object, err error) {
	keys, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte(objectPrefix)})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, keys.Close()) }()
	decoder := events.NewDecoder()
	for keys.First(); keys.Valid(); keys.Next() {
		name := strings.TrimPrefix(string(keys.Key()), objectPrefix)
		kind, _, _ := strings.Cut(name, "/")
		object := state.NewObject(events.Kind(kind))
		if object == nil {
			return nil, fmt.Errorf("%s is of an unknown kind", name)
		}
		if err := decoder.Object(keys.Value(), object); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

type pebbleLog struct{ logger *slog.Logger }

func (l pebbleLog) Infof(format string, v ...any) {
	l.logger.Debug("pebble: " + fmt.Sprintf(format, v...))
}
func (l pebbleLog) Errorf(format string, v ...any) {
	l.logger.Error("pebble: " + fmt.Sprintf(format, v...))
}

// Fatalf must not return: Pebble calls it when it can no longer write.
func (l pebbleLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	os.Exit(1)
}
