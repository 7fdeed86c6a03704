// Package audit opens a log for reading wherever it is: in NATS, in a data
// folder or in a file. It has no way to reach a Kubernetes cluster.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/history/index"
	"github.com/replank/replank/state/past"
	"github.com/replank/replank/state/store"
)

// Place says where a log is. One of File, DataDir and NATS is set.
type Place struct {
	File, DataDir string
	NATS          journal.Address
	Cluster       string
}

// IsSet reports whether the place names a log.
func (p Place) IsSet() bool { return p.File != "" || p.DataDir != "" || p.NATS.URL != "" }

// Source is an open log.
type Source struct {
	past.Log
	place Place
	// Either file is set, or live and conn are.
	file *past.File
	live *past.Live
	conn *nats.Conn
	// stopped says that the data folder has no other user.
	stopped bool
	closers []func() error
}

// Open opens a log. It holds a data folder that nothing runs on until Close.
func Open(ctx context.Context, place Place) (*Source, error) {
	place.Cluster = cmp.Or(place.Cluster, journal.DefaultCluster)
	s := &Source{place: place}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Source) open(ctx context.Context) (err error) {
	if s.place.File != "" {
		if s.file, err = past.OpenFile(s.place.File); err != nil {
			return err
		}
		s.Log, s.closers = s.file, append(s.closers, s.file.Close)
		return nil
	}
	if s.conn, err = s.connect(); err != nil {
		return err
	}
	s.onClose(s.conn.Close)
	j, err := journal.Open(ctx, s.conn, journal.Options{Cluster: s.place.Cluster})
	if err != nil {
		return err
	}
	s.live, err = past.OpenLive(ctx, j)
	s.Log = s.live
	return err
}

func (s *Source) connect() (*nats.Conn, error) {
	silent := slog.New(slog.DiscardHandler)
	if s.place.DataDir == "" {
		return journal.Connect(s.place.NATS, silent)
	}
	address, err := embedded.ReadAddress(s.place.DataDir)
	if err != nil {
		return nil, err
	}
	folder, err := store.Lock(s.place.DataDir)
	if errors.Is(err, store.ErrLocked) {
		return journal.Connect(address, silent)
	}
	if err != nil {
		return nil, err
	}
	s.stopped, s.closers = true, append(s.closers, folder.Unlock)
	server, err := embedded.Start(embedded.Options{Dir: folder.Path, Logger: silent})
	if err != nil {
		return nil, err
	}
	s.onClose(server.Close)
	return server.Connect()
}

func (s *Source) onClose(stop func()) {
	s.closers = append(s.closers, func() error { stop(); return nil })
}

// Close ends everything that Open and Index started.
func (s *Source) Close() (err error) {
	for _, closeOne := range slices.Backward(s.closers) {
		err = errors.Join(err, closeOne())
	}
	s.closers = nil
	return err
}

// Index returns the quickest index that can be had. If that means folding the whole log, slow is told why.
func (s *Source) Index(ctx context.Context, slow func(why error)) (history.Index, error) {
	var found history.Index
	var err error
	switch {
	case s.file != nil:
		return history.OfFile(ctx, s.file)
	case s.stopped:
		found, err = s.folderIndex(ctx)
	default:
		found, err = index.Dial(ctx, s.conn, s.place.Cluster, s.Origin().Epoch, s.live.Last)
	}
	if err == nil {
		return found, nil
	}
	slow(err)
	return history.Read(ctx, s.Log)
}

func (s *Source) folderIndex(ctx context.Context) (history.Index, error) {
	kept, err := index.Open(s.place.DataDir)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, kept.Close)
	if !kept.EndsAt(s.Origin().Epoch, s.live.Last) {
		if err := kept.Extend(ctx, s.live, s.live.Last); err != nil {
			return nil, fmt.Errorf("extend the history index: %w", err)
		}
	}
	return kept, nil
}
