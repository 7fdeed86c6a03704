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
	// SubscriberPassword is for embedded NATS, as NATS.Password then is. Each is random if it is empty.
	SubscriberPassword string
	// Project keeps the view in the data folder, as the projector does.
	Project bool
	// Observe is that of follow.Options.
	Observe func(state.Log, journal.Entry)
	Logger  *slog.Logger
}

// Log is a state.Log on JetStream. Nothing in it compares a record's time with
// the clock, so records may carry virtual time. Its view stays readable after Close.
type Log struct {
	*follow.Follower
	Journal *journal.Journal
	closers closers
}

// Close stops following, and ends whatever was started for this log alone.
func (l *Log) Close() error { return errors.Join(l.Follower.Close(), l.closers.close()) }

// OpenLog returns as soon as the view is following. Sync waits for it to catch up.
func OpenLog(ctx context.Context, options LogOptions) (*Log, error) {
	s, err := openStorage(options)
	if err != nil {
		return nil, err
	}
	l, err := s.follow(ctx)
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	l.closers = s.closers
	return l, nil
}

// OpenTemporaryLog returns an empty log on embedded NATS and Pebble, in a folder that Close deletes.
func OpenTemporaryLog(ctx context.Context) (*Log, error) {
	dir, err := os.MkdirTemp("", "replank-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary data folder: %w; set TMPDIR to a writable folder", err)
	}
	remove := func() error { return os.RemoveAll(dir) }
	l, err := OpenLog(ctx, LogOptions{DataDir: dir, Project: true, Journal: journal.Options{Create: true}})
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	l.closers = slices.Insert(l.closers, 0, remove)
	return l, nil
}

// storage is the data folder and NATS, which outlast any one log.
type storage struct {
	LogOptions
	closers
	folder *store.Folder
	// server is nil with an outside NATS.
	server *embedded.Server
	conn   *nats.Conn
}

func openStorage(options LogOptions) (*storage, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Journal.Logger = options.Logger
	s := &storage{LogOptions: options}
	if err := s.open(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.onClose(s.conn.Close)
	return s, nil
}

func (s *storage) open() (err error) {
	if s.Project || s.NATS.URL == "" {
		if s.folder, err = store.Lock(s.DataDir); err != nil {
			return err
		}
		s.closers = append(s.closers, s.folder.Unlock)
	}
	if s.NATS.URL != "" {
		s.conn, err = journal.Connect(s.NATS, s.Logger)
		return err
	}
	options := embedded.Options{
		Dir: s.DataDir, Cluster: s.Journal.Cluster, Port: s.Port, Logger: s.Logger, Password: s.NATS.Password, SubscriberPassword: s.SubscriberPassword,
	}
	if s.server, err = embedded.Start(options); err != nil {
		return err
	}
	s.onClose(s.server.Close)
	s.conn, err = s.server.Connect()
	return err
}

// follow opens the log as it is now.
func (s *storage) follow(ctx context.Context) (*Log, error) {
	j, err := journal.Open(ctx, s.conn, s.Journal)
	if err != nil {
		return nil, err
	}
	options := follow.Options{Observe: s.Observe, Logger: s.Logger}
	if s.Project {
		options.Folder = s.folder
	}
	follower, err := follow.Start(ctx, j, options)
	if err != nil {
		return nil, err
	}
	return &Log{Follower: follower, Journal: j}, nil
}

// closers run in the reverse of the order in which they were added.
type closers []func() error

func (c *closers) onClose(stop func()) { *c = append(*c, func() error { stop(); return nil }) }

func (c *closers) close() (err error) {
	for _, closeOne := range slices.Backward(*c) {
		err = errors.Join(err, closeOne())
	}
	*c = nil
	return err
}
