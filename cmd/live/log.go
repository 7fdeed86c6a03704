// Package live wires the roles to NATS, Pebble and a real cluster.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/follow"
	"github.com/replank/replank/state/store"
)

// LogOptions says where the log is.
type LogOptions struct {
	// NATS is an outside server. If it has no URL, one is embedded in the data folder, on Port.
	NATS    journal.Address
	Port    int
	DataDir string
	Journal journal.Options
	// Project keeps the view in the data folder, as the projector does.
	Project bool
	// Observe is that of follow.Options.
	Observe func(state.Log, journal.Entry)
	Logger  *slog.Logger
}

// Log is a state.Log on JetStream, with everything that it runs on. Nothing in
// it compares a record's time with the clock, so records may carry virtual time.
type Log struct {
	*follow.Follower
	Journal *journal.Journal
	closers []func() error
}

// OpenLog returns as soon as the view is following. Sync waits for it to catch up.
func OpenLog(ctx context.Context, options LogOptions) (*Log, error) {
	l := &Log{}
	if err := l.open(ctx, options); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// OpenTemporaryLog returns an empty log on embedded NATS and Pebble, in a folder that Close deletes.
func OpenTemporaryLog(ctx context.Context) (*Log, error) {
	dir, err := os.MkdirTemp("", "replank-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary data folder: %w; set TMPDIR to a writable folder", err)
	}
	l := &Log{closers: []func() error{func() error { return os.RemoveAll(dir) }}}
	if err := l.open(ctx, LogOptions{DataDir: dir, Project: true, Journal: journal.Options{Create: true}}); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Log) open(ctx context.Context, options LogOptions) (err error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	following := follow.Options{Observe: options.Observe, Logger: options.Logger}
	if options.Project || options.NATS.URL == "" {
		folder, err := store.Lock(options.DataDir)
		if err != nil {
			return err
		}
		l.closers = append(l.closers, folder.Unlock)
		if options.Project {
			following.Folder = folder
		}
	}
	conn, err := l.connect(options)
	if err != nil {
		return err
	}
	l.onClose(conn.Close)
	options.Journal.Logger = options.Logger
	if l.Journal, err = journal.Open(ctx, conn, options.Journal); err != nil {
		return err
	}
	if l.Follower, err = follow.Start(ctx, l.Journal, following); err != nil {
		return err
	}
	l.closers = append(l.closers, l.Follower.Close)
	return nil
}

func (l *Log) connect(options LogOptions) (*nats.Conn, error) {
	if options.NATS.URL != "" {
		return journal.Connect(options.NATS, options.Logger)
	}
	server, err := embedded.Start(embedded.Options{Dir: options.DataDir, Port: options.Port, Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	l.onClose(server.Close)
	return server.Connect()
}

func (l *Log) onClose(stop func()) {
	l.closers = append(l.closers, func() error { stop(); return nil })
}

// Close stops everything, in the reverse of the order in which it started. The view stays readable.
func (l *Log) Close() (err error) {
	for _, closeOne := range slices.Backward(l.closers) {
		err = errors.Join(err, closeOne())
	}
	l.closers = nil
	return err
}
