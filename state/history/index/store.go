// Package index keeps the history of a live log in Pebble, and answers for it over NATS.
//
// The index is a cache. Entries and the position are written in one batch, and
// an index that does not match its log is emptied and made again.
package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/history"
)

// The keys are:
//
//	e PLACE        an entry
//	h              the head
//	k KEY 0 PLACE  nothing; it lists an entry under a key
const (
	entryPrefix   = "e"
	headKey       = "h"
	postingPrefix = "k"
	afterAll      = "z"

	subfolder    = "history"
	memTableSize = 16 << 20
)

var stored = jsontext.AllowInvalidUTF8(true)

// place is an entry's pack and order, as 12 bytes that sort as they do.
type place string

const placeSize = 12

func placeOf(seq events.Seq, order int) place {
	return place(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(seq)), uint32(order)))
}

func posting(key history.Key, at place) []byte {
	return []byte(postingPrefix + string(key) + "\x00" + string(at))
}

// head says which packs have been indexed.
type head struct {
	Version int        `json:"version"`
	Epoch   string     `json:"epoch"`
	Seq     events.Seq `json:"seq"`
	// Mark tells the last pack from another that got its number after a lost tail.
	Mark string `json:"mark"`
}

// Store may be asked by many while one extends it.
type Store struct {
	db   *pebble.DB
	head atomic.Pointer[head]
}

// Open opens or makes the index in a data folder. It fails if another process has it open.
func Open(dataDir string) (*Store, error) {
	path := filepath.Join(dataDir, subfolder)
	db, err := pebble.Open(path, &pebble.Options{
		FormatMajorVersion: pebble.FormatNewest, MemTableSize: memTableSize, Logger: quiet{pebble.DefaultLogger},
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}, // the read fails, which is enough
	})
	if err != nil {
		return nil, fmt.Errorf("open the history index: %w; if no process has it open, delete %s and it is made again", err, path)
	}
	s, at := &Store{db: db}, &head{}
	if s.get(headKey, func(value []byte) error { return json.Unmarshal(value, at) }) != nil {
		at = &head{} // it matches no log
	}
	s.head.Store(at)
	return s, nil
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

// Close makes what was written durable.
func (s *Store) Close() error { return errors.Join(s.db.Flush(), s.db.Close()) }

func (s *Store) get(key string, use func([]byte) error) error {
	value, closer, err := s.db.Get([]byte(key))
	if err != nil {
		return err
	}
	return errors.Join(use(value), closer.Close())
}

// Find returns the entries that have any of the keys.
func (s *Store) Find(ctx context.Context, keys []history.Key) ([]history.Entry, error) {
	return s.find(ctx, keys, placeOf(0, 0), math.MaxInt)
}

// find returns at most limit entries, from a place on.
func (s *Store) find(ctx context.Context, keys []history.Key, from place, limit int) (entries []history.Entry, err error) {
	cursor, err := s.db.NewIterWithContext(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cursor.Close()) }()
	var places []place
	for _, key := range keys {
		prefix, taken := string(posting(key, "")), 0
		for cursor.SeekGE(posting(key, from)); cursor.Valid() && taken < limit; cursor.Next() {
			found := cursor.Key()
			if len(found) != len(prefix)+placeSize || string(found[:len(prefix)]) != prefix {
				break
			}
			places, taken = append(places, place(found[len(prefix):])), taken+1
		}
	}
	slices.Sort(places)
	places = slices.Compact(places)
	entries = make([]history.Entry, min(len(places), limit))
	for i := range entries {
		if key := entryPrefix + string(places[i]); !cursor.SeekGE([]byte(key)) || string(cursor.Key()) != key {
			return nil, errors.New("the history index lists an entry that it does not hold; delete its folder and it is made again")
		}
		if err := json.Unmarshal(cursor.Value(), &entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, ctx.Err()
}

func (s *Store) add(entries []history.Entry, at head) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	for _, e := range entries {
		where := placeOf(e.Seq, e.Order)
		value, err := json.Marshal(&e, stored)
		if err = errors.Join(err, batch.Set([]byte(entryPrefix+where), value, nil)); err != nil {
			return err
		}
		for _, key := range e.Keys() {
			if err := batch.Set(posting(key, where), nil, nil); err != nil {
				return err
			}
		}
	}
	return s.commit(batch, at)
}

func (s *Store) commit(batch *pebble.Batch, at head) error {
	value, err := json.Marshal(at)
	if err = errors.Join(err, batch.Set([]byte(headKey), value, nil)); err != nil {
		return err
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	s.head.Store(&at)
	return nil
}

func (s *Store) reset(epoch string) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	if err := batch.DeleteRange([]byte(entryPrefix), []byte(afterAll), nil); err != nil {
		return err
	}
	return s.commit(batch, head{Version: history.Version, Epoch: epoch})
}

// trimStep bounds the entries that one batch deletes.
const trimStep = 10_000

// trim forgets the entries of the packs before one.
func (s *Store) trim(first events.Seq) error {
	for {
		if deleted, err := s.trimSome(first); err != nil || deleted < trimStep {
			return err
		}
	}
}

func (s *Store) trimSome(first events.Seq) (deleted int, err error) {
	cursor, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte(entryPrefix), UpperBound: []byte(entryPrefix + placeOf(first, 0))})
	if err != nil {
		return 0, err
	}
	batch := s.db.NewBatch()
	defer func() { err = errors.Join(err, cursor.Close(), batch.Close()) }()
	for cursor.First(); cursor.Valid() && deleted < trimStep; cursor.Next() {
		var e history.Entry
		err = errors.Join(json.Unmarshal(cursor.Value(), &e), batch.Delete(cursor.Key(), nil))
		for _, key := range e.Keys() {
			err = errors.Join(err, batch.Delete(posting(key, placeOf(e.Seq, e.Order)), nil))
		}
		if deleted++; err != nil {
			return deleted, err
		}
	}
	return deleted, batch.Commit(pebble.NoSync)
}
