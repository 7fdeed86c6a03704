package embedded

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyReadersOfTheFolderCanConnect(t *testing.T) {
	dir := t.TempDir()
	s, err := Start(Options{Dir: dir, Logger: quiet})
	must(t, err)
	defer s.Close()
	if !s.server.JetStreamConfig().SyncAlways {
		t.Error("writes are not synced")
	}
	info, err := os.Stat(filepath.Join(dir, AddressFile))
	must(t, err)
	address, err := ReadAddress(dir)
	must(t, err)
	if info.Mode().Perm() != 0o600 || !strings.HasPrefix(address.URL, "nats://127.0.0.1:") {
		t.Errorf("the file has mode %v and names %s", info.Mode(), address.URL)
	}
	conn, err := journal.Connect(address, quiet)
	must(t, err)
	conn.Close()
	if _, err := journal.Connect(journal.Address{URL: address.URL}, quiet); err == nil {
		t.Error("a client without credentials got in")
	}
}

func TestRestartKeepsTheLogAndThePassword(t *testing.T) {
	dir := t.TempDir()
	var last events.Seq
	passwords := map[string]bool{}
	for range 2 {
		s, err := Start(Options{Dir: dir, Logger: quiet})
		must(t, err)
		conn, err := s.Connect()
		must(t, err)
		j, err := journal.Open(t.Context(), conn, journal.Options{Create: true})
		must(t, err)
		last, err = j.Append(t.Context(), events.LaneResult, last, events.Stamp(time.Now(), &events.DrainEnded{}))
		must(t, err)
		passwords[s.users.owner.Password+s.users.subscriber.Password] = true
		conn.Close()
		s.Close()
	}
	if last != 2 || len(passwords) != 1 {
		t.Errorf("the log ends at %d, after %d passwords", last, len(passwords))
	}
}

func TestTakenPortIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	_, err = Start(Options{Dir: t.TempDir(), Port: taken.Addr().(*net.TCPAddr).Port, Logger: quiet})
	if err == nil || !strings.Contains(err.Error(), taken.Addr().String()) {
		t.Errorf("got %v", err)
	}
}
