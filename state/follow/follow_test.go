package follow

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/store"
)

const stream = "REPLANK_default_LOG"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*testing.T
	ctx    context.Context
	js     jetstream.JetStream
	folder *store.Folder
}

func newRig(t *testing.T) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	folder, err := store.Lock(t.TempDir())
	must(t, err)
	server, err := embedded.Start(embedded.Options{Dir: folder.Path, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return &rig{T: t, ctx: ctx, js: js, folder: folder}
}

func (r *rig) start(options Options) *Follower {
	j, err := journal.Open(r.ctx, r.js.Conn(), journal.Options{Create: true})
	must(r.T, err)
	f, err := Start(r.ctx, j, options)
	must(r.T, err)
	r.Cleanup(func() { must(r.T, f.Close()) })
	must(r.T, f.Sync(r.ctx))
	return f
}

func (r *rig) addNode(f *Follower, name string) error {
	var after events.Seq
	f.Read(func(v *state.View) { after = v.Last(events.LaneCluster) })
	return f.Append(r.ctx, events.LaneCluster, after, events.Stamp(time.Time{}, &events.Node{Name: name}))
}

func (r *rig) wantNodes(f *Follower, want string) {
	r.Helper()
	var names []string
	f.Read(func(v *state.View) {
		for _, n := range v.Nodes.All() {
			names = append(names, n.Name)
		}
	})
	if got := strings.Join(names, " "); got != want {
		r.Errorf("the view has nodes %q, want %q", got, want)
	}
}

func TestAppendReturnsWithTheViewUpToDate(t *testing.T) {
	r := newRig(t)
	f, rival := r.start(Options{}), r.start(Options{})
	_, changed := rival.Position()
	must(t, r.addNode(f, "a"))
	r.wantNodes(f, "a")
	err := rival.Append(r.ctx, events.LaneCluster, 0, events.Stamp(time.Time{}, &events.Node{Name: "b"}))
	if !errors.Is(err, events.ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
	r.wantNodes(rival, "a")
	select {
	case <-changed:
	default:
		t.Error("the change was not announced")
	}
}

func TestProjectorResumesFromItsStore(t *testing.T) {
	r := newRig(t)
	projector, other := r.start(Options{Folder: r.folder}), r.start(Options{})
	must(t, r.addNode(projector, "a"))
	must(t, projector.Close())
	must(t, other.Sync(r.ctx))
	must(t, r.addNode(other, "b"))

	// With the first pack gone, only the store can know of a.
	s, err := r.js.Stream(r.ctx, stream)
	must(t, err)
	must(t, s.Purge(r.ctx, jetstream.WithPurgeSequence(2)))
	var observed []events.Seq
	projector = r.start(Options{Folder: r.folder, Observe: func(_ state.Log, e journal.Entry) { observed = append(observed, e.Pack.Seq) }})
	must(t, r.addNode(projector, "c"))
	r.wantNodes(projector, "a b c")
	if len(observed) != 1 || observed[0] != 3 {
		t.Errorf("observed packs %v, want only 3", observed)
	}
}

func TestNewLogStopsTheFollowerAndReplacesTheProjection(t *testing.T) {
	r := newRig(t)
	f := r.start(Options{Folder: r.folder})
	must(t, r.addNode(f, "old"))
	must(t, r.js.DeleteStream(r.ctx, stream))
	must(t, r.addNode(r.start(Options{}), "new"))
	<-f.Done()
	for _, err := range []error{f.Sync(r.ctx), r.addNode(f, "late")} {
		if !errors.Is(err, journal.ErrRecreated) {
			t.Errorf("got %v, want ErrRecreated", err)
		}
	}
	must(t, f.Close())
	var log bytes.Buffer
	r.wantNodes(r.start(Options{Folder: r.folder, Logger: slog.New(slog.NewTextHandler(&log, nil))}), "new")
	if !strings.Contains(log.String(), journal.ErrRecreated.Error()) {
		t.Errorf("the log says %q", log.String())
	}
}

func TestJunkDoesNotBlockALane(t *testing.T) {
	r := newRig(t)
	f := r.start(Options{})
	_, err := r.js.Publish(r.ctx, "replank.default.log.fact.k8s", []byte("hello"))
	must(t, err)
	must(t, f.Sync(r.ctx))
	must(t, r.addNode(f, "a"))
	r.wantNodes(f, "a")
}
