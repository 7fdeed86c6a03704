// Package journaltest gives tests a log on a NATS server of their own.
package journaltest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Deadline turns a hang into a failure.
func Deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// Until waits for something that gives no signal.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextCancel(Deadline(t), 5*time.Millisecond, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Serve starts a server on loopback, with any further settings in NATS's own syntax, and returns its URL.
func Serve(t testing.TB, config string) string {
	t.Helper()
	options := &server.Options{}
	Must(t, options.ProcessConfigString("jetstream: enabled\n"+config))
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", server.RANDOM_PORT, true, true
	options.JetStream, options.StoreDir, options.JetStreamMaxStore = true, t.TempDir(), 1<<40
	s, err := server.NewServer(options)
	Must(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s.ClientURL()
}

// Open makes or finds a log.
func Open(t testing.TB, url string, options journal.Options) *journal.Journal {
	t.Helper()
	conn, err := nats.Connect(url)
	Must(t, err)
	t.Cleanup(conn.Close)
	options.Create = true
	j, err := journal.Open(Deadline(t), conn, options)
	Must(t, err)
	return j
}

// Entries returns those after a cursor that the log holds now.
func Entries(t testing.TB, j *journal.Journal, from journal.Cursor) (entries []journal.Entry) {
	t.Helper()
	ctx, enough := Deadline(t), errors.New("enough")
	end, err := j.End(ctx, from)
	if Must(t, err); end == from.Seq {
		return nil
	}
	err = j.Follow(ctx, from, func(e journal.Entry) error {
		if entries = append(entries, e); e.Pack.Seq == end {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Fatal(err)
	}
	return entries
}

// Add appends one pack after whatever its lane holds.
func Add(ctx context.Context, j *journal.Journal, lane events.Lane, records []events.Record) (events.Seq, error) {
	stream, err := j.JetStream().Stream(ctx, "REPLANK_"+j.Cluster()+"_LOG")
	for err == nil {
		var after events.Seq
		if last, err := stream.GetLastMsgForSubject(ctx, "replank."+j.Cluster()+".log."+string(lane)); err == nil {
			after = events.Seq(last.Sequence)
		}
		if after, err = j.Append(ctx, lane, after, records); !errors.Is(err, events.ErrConflict) {
			return after, err
		}
		err = nil
	}
	return 0, err
}
