package journal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
)

// watch follows the log in the background, from when it has read the present end.
func watch(t *testing.T, j *Journal, end events.Seq) <-chan error {
	entries := readAll(t, j)
	done, reading := make(chan error, 1), make(chan struct{})
	go func() {
		done <- j.Follow(deadline(t), Cursor{}, func(e Entry) error {
			if int(e.Pack.Seq) == len(entries) {
				close(reading)
			}
			if e.Pack.Seq == end {
				return errEnough
			}
			return nil
		})
	}()
	<-reading
	return done
}

func TestReaderOutlastsARestart(t *testing.T) {
	t.Parallel()
	options := server.Options{Port: freePort(t), JetStream: true, StoreDir: t.TempDir()}
	s := startServer(t, options)
	j := servers{s}.open(t, Options{})
	last := fill(t, j, 0, 3)
	done := watch(t, j, 5)
	stop(s)
	startServer(t, options)
	fill(t, j, last, 2)
	wantError(t, <-done, errEnough)
}

func TestLostTailIsNoticedThoughItsNumbersAreReused(t *testing.T) {
	t.Parallel()
	options := server.Options{Port: freePort(t), JetStream: true, StoreDir: t.TempDir()}
	s := startServer(t, options)
	j := servers{s}.open(t, Options{})
	fill(t, j, 0, 2)
	stop(s)
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, os.CopyFS(backup, os.DirFS(options.StoreDir)))

	s = startServer(t, options)
	fill(t, j, 2, 2)
	at := readAll(t, j)[3].Cursor
	done := watch(t, j, 5)
	stop(s)

	// The older copy grows past the reader's place before the reader can reach it.
	s = startServer(t, server.Options{Port: server.RANDOM_PORT, JetStream: true, StoreDir: backup})
	restored := servers{s}.open(t, Options{})
	wantError(t, restored.Check(deadline(t), at), ErrLostTail)
	fill(t, restored, 2, 2)
	_, err := restored.End(deadline(t), at)
	wantError(t, err, ErrLostTail)
	fill(t, restored, 4, 2)
	stop(s)
	options.StoreDir = backup
	startServer(t, options)
	wantError(t, <-done, ErrLostTail)
}

func TestRecreatedStream(t *testing.T) {
	t.Parallel()
	ctx, s := deadline(t), startServers(t, 1)
	old := s.open(t, Options{})
	fill(t, old, 0, 2)
	at := readAll(t, old)[1].Cursor
	done := watch(t, old, 3)
	must(t, old.js.DeleteStream(ctx, old.name))
	anew := s.open(t, Options{})
	fill(t, anew, 0, 4)
	wantError(t, <-done, ErrRecreated)
	wantError(t, anew.Check(ctx, at), ErrRecreated)

	// The fence of an empty lane lets a writer of the old epoch through.
	_, err := old.Append(ctx, events.LaneResult, 0, note("ghost"))
	must(t, err)
	if ghost := readAll(t, anew)[4]; !ghost.Junk || len(ghost.Pack.Records) > 0 {
		t.Errorf("a pack of the old epoch was read: %+v", ghost)
	}
}

func TestTrimmedCursor(t *testing.T) {
	ctx, j := deadline(t), startServers(t, 1).open(t, Options{})
	fill(t, j, 0, 6)
	entries := readAll(t, j)
	must(t, j.stream.Purge(ctx, jetstream.WithPurgeSequence(4)))
	for _, from := range []Cursor{{}, entries[1].Cursor} {
		_, err := readTo(ctx, j, from, 6)
		wantError(t, err, ErrTrimmed)
	}
	if rest, err := readTo(ctx, j, entries[2].Cursor, 6); err != nil || len(rest) != 3 {
		t.Errorf("just before the cut: got %d packs and %v", len(rest), err)
	}
}

func TestGap(t *testing.T) {
	t.Parallel()
	s := startServers(t, 1)
	for name, packsAfter := range map[string]int{"inside": 1, "at-the-end": 0} {
		ctx, j := deadline(t), s.open(t, Options{Cluster: name})
		last := fill(t, j, 0, 2)
		_, err := j.Append(ctx, events.LaneResult, 0, note("doomed"))
		must(t, err)
		fill(t, j, last, packsAfter)
		must(t, j.stream.Purge(ctx, jetstream.WithPurgeSubject(j.subject(events.LaneResult))))
		entries, err := readTo(ctx, j, Cursor{}, 4)
		wantError(t, err, ErrGap)
		if len(entries) != 2 || !strings.Contains(err.Error(), "pack 3 is missing") {
			t.Errorf("%s: read %d packs, then %v", name, len(entries), err)
		}
	}
}

func TestJunkIsSkippedAndMovesTheFence(t *testing.T) {
	ctx, j := deadline(t), startServers(t, 1).open(t, Options{})
	_, err := j.js.Publish(ctx, j.subject(events.LaneControl), []byte("hello"))
	must(t, err)
	junk := readAll(t, j)[0]
	if !junk.Junk || junk.Pack.Lane != events.LaneControl {
		t.Fatalf("got %+v", junk)
	}
	fill(t, j, junk.Pack.Seq, 1)
	if rest, err := readTo(ctx, j, junk.Cursor, 2); err != nil || rest[0].Junk {
		t.Errorf("after the junk: got %+v and %v", rest, err)
	}
}

func TestPacksThatCannotBeUnderstoodHalt(t *testing.T) {
	s := startServers(t, 1)
	for name, c := range map[string]struct {
		schema, body string
		want         error
	}{
		"schema": {"2", "", ErrSchema},
		"type":   {"1", `{"time":"2026-03-01T09:00:00Z","type":"NodePainted","data":{}}` + "\n", ErrSchema},
		"body":   {"1", "{", ErrUnreadable},
	} {
		ctx, j := deadline(t), s.open(t, Options{Cluster: name})
		_, err := j.js.PublishMsg(ctx, &nats.Msg{Subject: j.subject(events.LaneControl), Data: []byte(c.body),
			Header: nats.Header{headerEpoch: {j.epoch}, headerID: {"x"}, headerSchema: {c.schema}}})
		must(t, err)
		_, err = readTo(ctx, j, Cursor{}, 1)
		wantError(t, err, c.want)
	}
}
