// Package embedded runs a NATS server inside the process, in a data folder.
//
// It syncs every write before acknowledging it. It listens on loopback only, and
// only for clients that can read the folder's AddressFile.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events/journal"
)

// AddressFile, in the data folder, holds the running server's journal.Address.
const AddressFile = "nats.json"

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
	// Port is zero for any free one.
	Port   int
	Logger *slog.Logger
}

// Server is a running server.
type Server struct {
	server  *server.Server
	address journal.Address
	logger  *slog.Logger
}

// Start recovers the folder's streams and returns once clients can connect.
func Start(options Options) (*Server, error) {
	// Subscribers keep their credentials across restarts.
	address, err := ReadAddress(options.Dir)
	if err != nil || address.User == "" || address.Password == "" {
		address = journal.Address{User: "replank", Password: rand.Text()}
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	inner, err := server.NewServer(&server.Options{
		ServerName: "replank", Host: "127.0.0.1", Port: options.Port,
		Username: address.User, Password: address.Password,
		JetStream: true, StoreDir: options.Dir, SyncAlways: true,
		JetStreamMaxStore: maxStore, JetStreamMaxMemory: 64 << 20, MaxPayload: maxPayload,
		NoSigs: true,
	})
	if err != nil {
		return nil, fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	s := &Server{server: inner, address: address, logger: options.Logger}
	if err := s.start(); err != nil {
		s.Close()
		return nil, fmt.Errorf("start the embedded NATS server in %s: %w", options.Dir, err)
	}
	s.address.URL = inner.ClientURL()
	if err := writeAddress(options.Dir, s.address); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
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

// Connect returns a connection that bypasses the network.
func (s *Server) Connect() (*nats.Conn, error) {
	return journal.Connect(s.address, s.logger, nats.InProcessServer(s.server))
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// ReadAddress returns the address of the server that runs, or last ran, in a data folder.
func ReadAddress(dir string) (address journal.Address, err error) {
	path := filepath.Join(dir, AddressFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return address, fmt.Errorf("%s has no %s; pass the --data folder of `replank run`, or --nats", dir, AddressFile)
	}
	if err == nil {
		err = json.Unmarshal(text, &address)
	}
	if err != nil {
		return address, fmt.Errorf("read %s: %w", path, err)
	}
	return address, nil
}

// writeAddress replaces the file in one step. CreateTemp gives it mode 0600.
func writeAddress(dir string, address journal.Address) error {
	file, err := os.CreateTemp(dir, AddressFile+".*")
	if err != nil {
		return err
	}
	err = errors.Join(json.MarshalWrite(file, address, jsontext.Multiline(true)), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, AddressFile))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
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
