// Package embedded runs a NATS server inside the process, in a data folder.
//
// It syncs every write before acknowledging it. It listens on loopback only, and
// only for clients that can read one of the folder's address files.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events/journal"
)

const (
	startTimeout = 2 * time.Minute
	maxPayload   = 8 << 20
	// maxStore lifts the server's own limit, a share of the disk that is free at
	// its start, under which a log that fitted yesterday would not be recovered.
	maxStore = 1 << 50
)

// Options configures a server.
type Options struct {
	// Dir is the data folder. The caller has locked it.
	Dir string
	// Cluster is the one whose events subscribers may read.
	Cluster string
	// Password and SubscriberPassword, if set, take the place of random ones, so that a Secret can hold them.
	Password, SubscriberPassword string
	// Port is zero for any free one.
	Port   int
	Logger *slog.Logger
}

// Server is a running server.
type Server struct {
	server *server.Server
	users  users
	logger *slog.Logger
}

// Start recovers the folder's streams and returns once clients can connect.
func Start(options Options) (*Server, error) {
	users := loadUsers(options.Dir)
	users.owner.Password = cmp.Or(options.Password, users.owner.Password)
	users.subscriber.Password = cmp.Or(options.SubscriberPassword, users.subscriber.Password)
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	inner, err := configure(options, users)
	if err != nil {
		return nil, fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	s := &Server{server: inner, users: users, logger: options.Logger}
	if err := s.start(); err != nil {
		s.Close()
		return nil, fmt.Errorf("start the embedded NATS server in %s: %w", options.Dir, err)
	}
	if err := users.save(options.Dir, inner.ClientURL()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func configure(options Options, users users) (*server.Server, error) {
	accounts, err := users.accounts(cmp.Or(options.Cluster, journal.DefaultCluster))
	if err != nil {
		return nil, err
	}
	config := &server.Options{
		ServerName: "replank", Host: "127.0.0.1", Port: options.Port,
		JetStream: true, StoreDir: options.Dir, SyncAlways: true,
		JetStreamMaxStore: maxStore, JetStreamMaxMemory: 64 << 20, MaxPayload: maxPayload,
		NoSigs: true,
	}
	if err := config.ProcessConfigString(accounts); err != nil {
		return nil, err
	}
	return server.NewServer(config)
}

func (s *Server) start() error {
	log := &serverLog{logger: s.logger}
	s.server.SetLogger(log, false, false)
	s.server.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !s.server.ReadyForConnections(startTimeout) {
		return fmt.Errorf("not ready after %s", startTimeout)
	}
	return nil
}

// Connect returns a connection to the log's account that bypasses the network.
func (s *Server) Connect() (*nats.Conn, error) { return s.connect(s.users.owner) }

// ConnectMirror returns one that may make streams in the subscribers' account.
func (s *Server) ConnectMirror() (*nats.Conn, error) { return s.connect(s.users.mirror) }

func (s *Server) connect(user journal.Address) (*nats.Conn, error) {
	user.URL = s.server.ClientURL()
	return journal.Connect(user, s.logger, nats.InProcessServer(s.server))
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// serverLog passes the server's messages to slog. Its notices are chatter, so they count as debug.
type serverLog struct {
	logger *slog.Logger
	fatal  atomic.Pointer[string]
}

func (l *serverLog) Tracef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any) {}
func (l *serverLog) Noticef(format string, v ...any) {
	l.logger.Debug("nats: " + fmt.Sprintf(format, v...))
}
func (l *serverLog) Errorf(format string, v ...any) {
	l.logger.Error("nats: " + fmt.Sprintf(format, v...))
}

func (l *serverLog) Warnf(format string, v ...any) {
	// The password is random and its file is private, so hashing it would gain nothing.
	if format != "Plaintext passwords detected, use nkeys or bcrypt" {
		l.logger.Warn("nats: " + fmt.Sprintf(format, v...))
	}
}

// Fatalf is only called while the server starts. Start returns the message.
func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, v...)))
}
