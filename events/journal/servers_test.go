package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/replank/replank/events"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deadline turns a hang into a failure.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func startServer(t *testing.T, options server.Options) *server.Server {
	t.Helper()
	options.Host, options.NoSigs, options.NoLog, options.JetStreamMaxStore = "127.0.0.1", true, true, 1<<40
	s, err := server.NewServer(&options)
	must(t, err)
	s.Start()
	t.Cleanup(func() { stop(s) })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func stop(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

type servers []*server.Server

// startServers starts one server, or a cluster.
func startServers(t *testing.T, n int) (started servers) {
	t.Helper()
	var ports []int
	var routes []string
	for i := range n {
		ports = append(ports, freePort(t))
		routes = append(routes, fmt.Sprint("nats://127.0.0.1:", ports[i]))
	}
	for i := range n {
		options := server.Options{ServerName: fmt.Sprint("s", i), Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir()}
		if n > 1 {
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: ports[i]}
			options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		}
		started = append(started, startServer(t, options))
	}
	until(t, func() bool {
		for _, s := range started {
			if n == 1 || len(s.JetStreamClusterPeers()) == n {
				return true
			}
		}
		return false
	})
	return started
}

func until(t *testing.T, holds func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextCancel(deadline(t), 20*time.Millisecond, true, func(context.Context) (bool, error) { return holds(), nil }))
}

func (s servers) open(t *testing.T, options Options) *Journal {
	t.Helper()
	var urls []string
	for _, one := range s {
		urls = append(urls, one.ClientURL())
	}
	conn, err := Connect(Address{URL: strings.Join(urls, ",")}, quiet)
	must(t, err)
	t.Cleanup(conn.Close)
	options.Create = true
	j, err := Open(deadline(t), conn, options)
	must(t, err)
	return j
}

func note(text string) []events.Record {
	return events.Stamp(time.Unix(0, 0), &events.NodeCordoned{Command: text})
}

func noteOf(e Entry) string { return e.Pack.Records[0].Event.(*events.NodeCordoned).Command }

// fill appends n packs to the control lane.
func fill(t *testing.T, j *Journal, after events.Seq, n int) events.Seq {
	t.Helper()
	for range n {
		var err error
		after, err = j.Append(deadline(t), events.LaneControl, after, note("filler"))
		must(t, err)
	}
	return after
}

var errEnough = errors.New("enough")

// readTo follows the log as far as a position.
func readTo(ctx context.Context, j *Journal, from Cursor, end events.Seq) (entries []Entry, err error) {
	err = j.Follow(ctx, from, func(e Entry) error {
		if entries = append(entries, e); e.Pack.Seq >= end {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return entries, err
}

func readAll(t *testing.T, j *Journal) []Entry {
	t.Helper()
	end, err := j.End(deadline(t), Cursor{})
	must(t, err)
	entries, err := readTo(deadline(t), j, Cursor{}, end)
	must(t, err)
	return entries
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
