package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/replank/replank/events"
)

// Replicated streams check fences in other code than a single server does.
func TestFences(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint("R", replicas), func(t *testing.T) {
			t.Parallel()
			s := startServers(t, replicas)
			t.Run("lanes", func(t *testing.T) { testLanesAreFencedApart(t, s, replicas) })
			t.Run("lost ack", func(t *testing.T) { testLostAck(t, s) })
			t.Run("rivals", func(t *testing.T) { testRivals(t, s, "rivals", func(*Journal) {}) })
			if replicas > 1 {
				t.Run("leader stops", func(t *testing.T) {
					testRivals(t, s, "failover", func(j *Journal) {
						for _, one := range s {
							if one.JetStreamIsStreamLeader("$G", j.name) {
								stop(one)
								return
							}
						}
						t.Error("the stream has no leader")
					})
				})
			}
		})
	}
}

func testLanesAreFencedApart(t *testing.T, s servers, replicas int) {
	ctx, j := deadline(t), s.open(t, Options{Cluster: "lanes"})
	if got := j.stream.CachedInfo().Config.Replicas; got != replicas {
		t.Errorf("the stream has %d replicas", got)
	}
	control := fill(t, j, 0, 1)
	_, err := j.Append(ctx, events.LaneCluster, 0, note("fact"))
	must(t, err)
	_, err = j.Append(ctx, events.LaneControl, 0, note("stale"))
	wantError(t, err, events.ErrConflict)
	if last := fill(t, j, control, 1); last != 3 {
		t.Errorf("the last pack is %d, want 3", last)
	}
}

// deaf loses the first acknowledgement.
type deaf struct {
	jetstream.JetStream
	meanwhile func()
	lost      bool
}

func (d *deaf) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := d.JetStream.PublishMsg(ctx, m, options...)
	if d.lost {
		return ack, err
	}
	d.lost = true
	d.meanwhile()
	return nil, nats.ErrTimeout
}

func testLostAck(t *testing.T, s servers) {
	j, rival := s.open(t, Options{Cluster: "ack"}), s.open(t, Options{Cluster: "ack"})
	j.js = &deaf{JetStream: j.js, meanwhile: func() { fill(t, rival, 1, 2) }}
	seq, err := j.Append(deadline(t), events.LaneControl, 0, note("once"))
	must(t, err)
	if entries := readAll(t, j); seq != 1 || len(entries) != 3 || noteOf(entries[0]) != "once" {
		t.Errorf("stored at %d in a log of %d packs; want 1 and 3", seq, len(entries))
	}
}

// testRivals races writers, each of which records the pack that it believes it follows.
func testRivals(t *testing.T, s servers, cluster string, midway func(*Journal)) {
	const writers, each = 4, 15
	ctx, watcher := deadline(t), s.open(t, Options{Cluster: cluster})
	var group errgroup.Group
	var rivals [writers]*Journal
	for w := range rivals {
		rivals[w] = s.open(t, Options{Cluster: cluster})
	}
	for w, j := range rivals {
		group.Go(func() error {
			var after events.Seq
			for stored := 0; stored < each; after++ { // the log has one lane, so the next pack is always one further
				_, err := j.Append(ctx, events.LaneControl, after, note(fmt.Sprint(after, " ", w, " ", stored)))
				if errors.Is(err, events.ErrConflict) {
					continue
				} else if err != nil {
					return err
				}
				if stored++; w == 0 && stored == each/2 {
					midway(j)
				}
			}
			return nil
		})
	}
	entries, err := readTo(ctx, watcher, Cursor{}, writers*each)
	must(t, errors.Join(err, group.Wait()))
	seen := map[string]bool{}
	for i, e := range entries {
		after, command, _ := strings.Cut(noteOf(e), " ")
		if after != fmt.Sprint(i) || seen[command] {
			t.Errorf("pack %d holds command %q, which was to follow %s; seen before: %t", e.Pack.Seq, command, after, seen[command])
		}
		seen[command] = true
	}
	if end, err := watcher.End(ctx, Cursor{}); err != nil || end != writers*each {
		t.Errorf("the log ends at %d (%v), want %d", end, err, writers*each)
	}
}

func TestLargeAppendsSpanPacks(t *testing.T) {
	ctx, j := deadline(t), startServers(t, 1).open(t, Options{})
	var records []events.Record
	for i, size := range []int{100 << 10, 100 << 10, 100 << 10, 300 << 10, 1} {
		records = append(records, note(fmt.Sprint(i, strings.Repeat(".", size)))...)
	}
	_, err := j.Append(ctx, events.LaneControl, 0, append(records, note(strings.Repeat(".", 1<<20))...))
	wantError(t, err, ErrTooLarge)
	last, err := j.Append(ctx, events.LaneControl, 0, records)
	must(t, err)
	var got []string
	for _, e := range readAll(t, j) {
		got = append(got, fmt.Sprintf("%d from %c", len(e.Pack.Records), noteOf(e)[0]))
	}
	if want := "2 from 0, 1 from 2, 1 from 3, 1 from 4"; strings.Join(got, ", ") != want || last != 4 {
		t.Errorf("got %v up to %d, want %s", got, last, want)
	}
}

func TestFullLogIsNamedAndCanGrow(t *testing.T) {
	ctx, s := deadline(t), startServers(t, 1)
	j, big := s.open(t, Options{MaxBytes: 100 << 10}), note(strings.Repeat(".", 60<<10))
	last, err := j.Append(ctx, events.LaneControl, 0, big)
	must(t, err)
	_, err = j.Append(ctx, events.LaneControl, last, big)
	wantError(t, err, ErrFull)

	if _, err := Open(ctx, j.js.Conn(), Options{Create: true, MaxBytes: 50 << 10}); err == nil {
		t.Error("a limit below the log's size was accepted")
	}
	_, err = s.open(t, Options{MaxBytes: 1 << 20}).Append(ctx, events.LaneControl, last, big)
	must(t, err)
}

func TestAppendNamesAMissingFence(t *testing.T) {
	ctx, j := deadline(t), startServers(t, 1).open(t, Options{})
	last := fill(t, j, 0, 2)
	_, err := j.Append(ctx, events.LaneControl, last+5, note("late"))
	wantError(t, err, ErrLostTail)
	must(t, j.stream.Purge(ctx))
	_, err = j.Append(ctx, events.LaneControl, last, note("late"))
	wantError(t, err, ErrPurged)
	must(t, j.js.DeleteStream(ctx, j.name))
	_, err = j.Append(ctx, events.LaneControl, last, note("late"))
	wantError(t, err, ErrRecreated)
}
