package keep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/follow"
	"github.com/replank/replank/state/relay"
	"github.com/replank/replank/state/snapshot"
	"github.com/replank/replank/state/store"
)

var (
	must  = journaltest.Must
	quiet = slog.New(slog.DiscardHandler)
)

const (
	limit = journal.MinBytes
	// A round takes about a hundredth of the limit.
	padding   = limit / 100
	snapshots = "OBJ_REPLANK_default_SNAP"
)

type rig struct {
	*testing.T
	ctx     context.Context
	journal *journal.Journal
	outlet  *outlet.Outlet
	// witness has folded the whole log, from its first pack.
	witness *follow.Follower
	rounds  int
	relayed atomic.Uint64
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, ctx: journaltest.Deadline(t), journal: journaltest.Open(t, journaltest.Serve(t, ""), journal.Options{MaxBytes: limit})}
	var err error
	r.outlet, err = outlet.Open(r.ctx, r.journal, 0)
	must(t, err)
	r.witness = r.follow(nil)
	// This lane stays quiet, so its fence is in the way of every trim.
	must(t, r.append(events.LaneCloud, func(*state.View) []events.Event { return []events.Event{&events.Source{Name: "images"}} }))
	return r
}

func (r *rig) follow(folder *store.Folder) *follow.Follower {
	f, err := follow.Start(r.ctx, r.journal, follow.Options{Folder: folder})
	must(r, err)
	r.Cleanup(func() { must(r, f.Close()) })
	must(r, f.Sync(r.ctx))
	return f
}

func (r *rig) append(lane events.Lane, news func(*state.View) []events.Event) error {
	for {
		var after events.Seq
		var records []events.Record
		r.witness.Read(func(v *state.View) {
			after, records = v.Last(lane), events.Stamp(time.Unix(int64(r.rounds), 0), news(v)...)
		})
		if err := r.witness.Append(r.ctx, lane, after, records); !errors.Is(err, events.ErrConflict) {
			return err
		}
	}
}

// round adds a fact, and a decision with one public event whose basis is before that fact.
func (r *rig) round() error {
	name := fmt.Sprint("node-", r.rounds)
	node := &events.Node{Name: fmt.Sprint("node-", r.rounds%7), Labels: map[string]string{name: strings.Repeat("x", padding)}}
	added := false
	err := r.append(events.LaneControl, func(v *state.View) []events.Event {
		basis := v.Seq()
		if !added {
			_, err := journaltest.Add(r.ctx, r.journal, events.LaneCluster, events.Stamp(time.Unix(int64(r.rounds), 0), node))
			added = err == nil
		}
		return []events.Event{&events.DecisionMade{Basis: basis}, &events.Warning{Object: events.Ref{Kind: events.KindNode, Key: name}}}
	})
	if err == nil {
		r.rounds++
	}
	if err == nil && !added {
		return journal.ErrFull
	}
	return err
}

// write waits for a running keeper after every few rounds, as a cluster is slower than its projector.
func (r *rig) write(rounds int) {
	for i := range rounds {
		if must(r, r.round()); i%5 == 4 {
			r.awaitKeeper()
		}
	}
	r.awaitKeeper()
}

func (r *rig) awaitKeeper() {
	journaltest.Until(r, "the keeper is at the end", func() bool { return r.relayed.Load() == uint64(r.usage().Last) })
}

func (r *rig) usage() journal.Usage {
	usage, err := r.journal.Usage(r.ctx)
	must(r, err)
	return usage
}

func (r *rig) options(o relay.Outlet) Options {
	return Options{Outlet: o, Projection: r.witness.Copy, Logger: quiet, Kept: func(Status) {}, Relayed: func(seq events.Seq) { r.relayed.Store(uint64(seq)) }}
}

func (r *rig) keep() (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan struct{})
	r.relayed.Store(0)
	go func() {
		defer close(done)
		if err := Run(ctx, r.journal, r.options(r.outlet)); ctx.Err() == nil {
			r.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	r.Cleanup(stop)
	return stop
}

func (r *rig) kept() []snapshot.Info {
	kept, err := snapshot.List(r.ctx, r.journal)
	must(r, err)
	return kept
}

func digest(v *state.View) string { return events.Digest(slices.Collect(v.Objects())) }

func (r *rig) wantWhole(what string, v *state.View) {
	r.Helper()
	must(r, r.witness.Sync(r.ctx))
	if whole, _ := r.witness.Copy(); digest(v) != digest(whole) {
		r.Errorf("%s, at pack %d, is not the whole fold, at %d", what, v.Seq(), whole.Seq())
	}
}

func (r *rig) wantEveryEvent() {
	r.Helper()
	n := 0
	must(r, outlet.Read(r.ctx, r.journal.JetStream().Conn(), outlet.Query{Cluster: "default"}, func(text []byte) error {
		e, err := public.Unmarshal(text)
		if want := fmt.Sprint("Node/node-", n); e.Subject != want {
			return fmt.Errorf("got %s, want %s", e.Subject, want)
		}
		n++
		return err
	}))
	if n != r.rounds {
		r.Errorf("%d events are out, want %d", n, r.rounds)
	}
}

func TestTheLogNeverFillsAndEveryKeptSnapshotReplays(t *testing.T) {
	r := newRig(t)
	for range 12 {
		stop := r.keep()
		r.write(40)
		stop()
		if usage := r.usage(); usage.Full() {
			t.Fatalf("the log holds %d of %d bytes", usage.Bytes, usage.Limit)
		}
	}
	r.wantEveryEvent()
	kept := r.kept()
	if usage := r.usage(); usage.Bytes < limit/2 || len(kept) < parts/2 || len(kept) > parts {
		t.Errorf("%d bytes and %d snapshots are kept", usage.Bytes, len(kept))
	}
	for _, info := range kept {
		view, err := snapshot.Load(r.ctx, r.journal, info)
		must(t, err)
		for _, entry := range journaltest.Entries(t, r.journal, info.Cursor) {
			for _, record := range entry.Pack.Records {
				if made, ok := record.Event.(*events.DecisionMade); ok && made.Basis < info.Cursor.Seq {
					t.Errorf("the decision in pack %d has its basis at %d, before the snapshot at %d", entry.Pack.Seq, made.Basis, info.Cursor.Seq)
				}
			}
			view.Apply(entry.Pack)
		}
		r.wantWhole(fmt.Sprint("snapshot ", info.Cursor.Seq, " and its tail"), view)
	}
	stream, err := r.journal.JetStream().Stream(r.ctx, snapshots)
	must(t, err)
	// One more may have been trimmed or begun as the keeper stopped.
	if n := stream.CachedInfo().State.NumSubjects; n > uint64(2*(len(kept)+1)) {
		t.Errorf("the bucket has %d subjects for %d snapshots", n, len(kept))
	}
}

func TestReadersStartFromASnapshot(t *testing.T) {
	r := newRig(t)
	folder, err := store.Lock(t.TempDir())
	must(t, err)
	must(t, r.follow(folder).Close())
	stop := r.keep()
	r.write(150)
	stop()
	for _, step := range []string{"a store that the log was trimmed past", "the same store again", "a corrupt store", "no store", "a damaged snapshot"} {
		switch step {
		case "a corrupt store":
			manifests, err := filepath.Glob(filepath.Join(folder.Path, "projection", "MANIFEST-*"))
			must(t, err)
			must(t, os.WriteFile(manifests[len(manifests)-1], []byte("not a manifest"), 0o600))
		case "no store":
			folder = nil
		case "a damaged snapshot":
			stream, err := r.journal.JetStream().Stream(r.ctx, snapshots)
			must(t, err)
			chunk, err := stream.GetLastMsgForSubject(r.ctx, "$O.*.C.*")
			must(t, err)
			must(t, stream.Purge(r.ctx, jetstream.WithPurgeSubject(chunk.Subject)))
		}
		f := r.follow(folder)
		must(t, f.Close())
		view, _ := f.Copy()
		r.wantWhole("a view from "+step, view)
	}

	must(t, r.journal.JetStream().DeleteStream(r.ctx, snapshots))
	if _, err := follow.Start(r.ctx, r.journal, follow.Options{}); !errors.Is(err, journal.ErrTrimmed) {
		t.Errorf("with no snapshot, got %v", err)
	}
	stop = r.keep()
	r.awaitKeeper()
	stop()
	view, _ := r.follow(nil).Copy()
	r.wantWhole("a view from the projection's snapshot", view)
}

type refusing struct{ relay.Outlet }

var errRefused = errors.New("refused")

func (refusing) Publish(_ context.Context, end outlet.End, _ public.Event, _ outlet.Place) (outlet.End, error) {
	return end, errRefused
}

func TestNothingIsTrimmedPastTheRelayAndAFullLogRecovers(t *testing.T) {
	r := newRig(t)
	stop := r.keep()
	r.write(30)
	stop()
	stuck := r.usage().Last
	err := r.round()
	for ; err == nil; err = r.round() {
	}
	if !errors.Is(err, journal.ErrFull) {
		t.Fatal(err)
	}
	if err := Run(r.ctx, r.journal, r.options(refusing{r.outlet})); !errors.Is(err, errRefused) {
		t.Fatal(err)
	}
	if first := r.usage().First; first == 1 || first > stuck {
		t.Errorf("the log starts at %d, and the relay is at %d", first, stuck)
	}
	r.keep()
	r.awaitKeeper()
	r.write(100)
	r.wantEveryEvent()
}

func TestALogThatFilledWithNoSnapshotRecovers(t *testing.T) {
	r := newRig(t)
	for range 50 {
		must(t, r.round())
	}
	// A projector marked the log here and died. Then even the room for a marker was used up.
	_, err := r.journal.Mark(r.ctx)
	for err == nil {
		err = r.round()
	}
	for err = nil; err == nil; {
		_, err = journaltest.Add(r.ctx, r.journal, events.LaneResult, events.Stamp(time.Time{}, &events.DrainEnded{}))
	}
	if _, err := r.journal.Mark(r.ctx); !errors.Is(err, journal.ErrFull) {
		t.Fatalf("a marker gets %v", err)
	}
	r.keep()
	r.awaitKeeper()
	r.write(100)
	r.wantEveryEvent()
}
