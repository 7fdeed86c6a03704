package live

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/ingest/watch"
	"github.com/replank/replank/state"
)

// running is a process whose ingest, if it has one, watches a cluster of one node.
type running struct {
	*process
	t *testing.T
	// news is what that cluster does next, and lists counts the times that it was listed.
	news  chan events.Event
	lists atomic.Int32
	done  chan struct{}
	err   error
	stop  func()

	lock   sync.Mutex
	stderr strings.Builder
}

func start(t *testing.T, options Options) *running {
	t.Helper()
	r := &running{t: t, news: make(chan events.Event), done: make(chan struct{})}
	options.Logger = slog.New(slog.NewTextHandler(r, nil))
	if options.Log.DataDir == "" {
		options.Log.DataDir = t.TempDir()
	}
	r.process = newProcess(options)
	r.watch = r.watchOneNode
	var err error
	r.storage, err = openStorage(r.Log)
	must(t, err)
	if r.Roles.Has(Projector) {
		must(t, r.prepareSubscribers())
	}
	ctx, cancel := context.WithCancel(deadline(t))
	go func() { defer close(r.done); r.err = r.run(ctx) }()
	r.stop = func() { cancel(); <-r.done; must(t, r.storage.close()) }
	t.Cleanup(func() {
		if r.stop(); t.Failed() {
			t.Logf("%s ended with %v:\n%s", r.Roles, r.err, &r.stderr)
		}
	})
	r.until("it has started", func() bool { return r.session.Load() != nil })
	return r
}

func (r *running) watchOneNode(ctx context.Context, options watch.Options) error {
	r.lists.Add(1)
	next := []events.Event{&events.Source{Name: events.SourceCluster, Problem: "listing"}, &events.Node{Name: "a"}, &events.Source{Name: events.SourceCluster}}
	for {
		if err := options.Emit(ctx, events.LaneCluster, events.Stamp(time.Now(), next...)); err != nil {
			return err
		}
		select {
		case e := <-r.news:
			next = []events.Event{e}
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *running) Write(line []byte) (int, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.stderr.Write(line)
}

func (r *running) said(part string) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	return strings.Contains(r.stderr.String(), part)
}

func (r *running) until(what string, holds func() bool) {
	r.t.Helper()
	journaltest.Until(r.t, what, func() bool {
		select {
		case <-r.done:
			r.t.Fatalf("the process ended before %s: %v", what, r.err)
		default:
		}
		return holds()
	})
}

func (r *running) awaitReady() {
	r.t.Helper()
	r.until("it is ready", func() bool { return r.ready(r.t.Context()) == nil })
}

func (r *running) awaitNode(name string) {
	r.t.Helper()
	r.until("it knows of node "+name, func() (known bool) {
		if s := r.session.Load(); s != nil {
			s.log.Read(func(v *state.View) { known = v.Nodes.Get(name) != nil })
		}
		return known
	})
}

func (r *running) journal() *journal.Journal { return r.session.Load().log.Journal }

func (r *running) usage() journal.Usage {
	usage, err := r.journal().Usage(deadline(r.t))
	must(r.t, err)
	return usage
}

// large is a fact of a thirty-second of the smallest log.
func large(name string) *events.Node {
	return &events.Node{Name: name, Labels: map[string]string{"padding": strings.Repeat("x", journal.MinBytes/32)}}
}

func on(url string, roles ...Role) Options {
	return Options{Roles: roles, Log: LogOptions{NATS: journal.Address{URL: url}, Journal: journal.Options{MaxBytes: journal.MinBytes}}}
}

func TestALostLogIsNamedAndTheClusterListedAgain(t *testing.T) {
	t.Parallel()
	url := journaltest.Serve(t, "")
	all := []*running{start(t, on(url, Ingest)), start(t, on(url, Projector)), start(t, on(url, Decider))}
	all[0].news <- &events.Node{Name: "gone-meanwhile"}
	all[2].awaitNode("gone-meanwhile")
	must(t, all[0].journal().JetStream().DeleteStream(deadline(t), "REPLANK_default_LOG"))
	for _, r := range all {
		r.until("it has noticed", func() bool { return r.said(journal.ErrRecreated.Error()) })
		r.awaitReady()
		r.awaitNode("a")
		if view, _ := r.session.Load().log.Copy(); view.Nodes.Len() != 1 {
			t.Errorf("%s has %d nodes", r.Roles, view.Nodes.Len())
		}
	}
}

func TestALostTailIsNamedAndTheClusterListedAgain(t *testing.T) {
	t.Parallel()
	dir, backup := t.TempDir(), t.TempDir()
	server, err := embedded.Start(embedded.Options{Dir: dir, Logger: quiet})
	must(t, err)
	t.Cleanup(func() { server.Close() })
	address, err := embedded.ReadAddress(dir)
	must(t, err)
	restart := func(from string, meanwhile func()) {
		server.Close()
		meanwhile()
		server, err = embedded.Start(embedded.Options{Dir: from, Port: int(netip.MustParseAddrPort(strings.TrimPrefix(address.URL, "nats://")).Port()), Logger: quiet})
		must(t, err)
	}
	r := start(t, Options{Roles: Roles{Ingest, Projector}, Log: LogOptions{NATS: address}})
	r.awaitReady()
	restart(dir, func() { must(t, os.CopyFS(backup, os.DirFS(dir))) })
	r.news <- &events.Node{Name: "only-in-the-tail"}
	r.awaitNode("only-in-the-tail")
	restart(backup, func() {})
	r.until("it has listed the cluster again", func() bool { return r.lists.Load() == 2 })
	r.awaitReady()
	if view, _ := r.session.Load().log.Copy(); view.Nodes.Len() != 1 || !r.said(journal.ErrLostTail.Error()) {
		t.Errorf("the view has %d nodes, or the loss was not named", view.Nodes.Len())
	}
}

func TestAFullLogStopsWorkUntilAProjectorTrimsIt(t *testing.T) {
	t.Parallel()
	url := journaltest.Serve(t, "")
	ingest, decider := start(t, on(url, Ingest)), start(t, on(url, Decider))
	decider.awaitReady()
	ingest.until("the log is full", func() bool {
		select {
		case ingest.news <- large("b"):
		default:
		}
		return ingest.said(journal.ErrFull.Error())
	})
	if err := decider.ready(deadline(t)); !errors.Is(err, journal.ErrNoIngest) {
		t.Errorf("with facts that cannot be kept up, the decider is ready or says %v", err)
	}
	start(t, on(url, Projector))
	ingest.news <- &events.Node{Name: "c"}
	decider.awaitNode("c")
	decider.awaitReady()
}

func TestAReaderThatWasTrimmedPastReloadsASnapshot(t *testing.T) {
	t.Parallel()
	url := journaltest.Serve(t, "")
	main, slow := start(t, on(url, Ingest, Projector)), start(t, on(url, Decider))
	slow.awaitReady()
	// Holding the view stops the fold. The reader's buffer takes some packs more.
	slow.session.Load().log.Read(func(*state.View) {
		for range 150 {
			main.news <- large("b")
			main.until("there is room", func() bool { return main.usage().Bytes < journal.MinBytes*27/32 })
		}
	})
	main.news <- &events.Node{Name: "c"}
	slow.awaitNode("c")
	slow.awaitNode("a")
	if !slow.said(journal.ErrTrimmed.Error()) || main.lists.Load() != 1 {
		t.Errorf("the trim was not named, or made ingest list the cluster %d times", main.lists.Load())
	}
}

func TestAPurgeEndsTheRun(t *testing.T) {
	t.Parallel()
	r := start(t, on(journaltest.Serve(t, ""), Ingest))
	r.awaitReady()
	stream, err := r.journal().JetStream().Stream(deadline(t), "REPLANK_default_LOG")
	must(t, err)
	must(t, stream.Purge(deadline(t)))
	r.news <- &events.Node{Name: "b"}
	if <-r.done; !errors.Is(r.err, journal.ErrPurged) {
		t.Errorf("ended with %v", r.err)
	}
}

func TestADeadIngestIsNotTrustedAndAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	ctx, url := deadline(t), journaltest.Serve(t, "")
	first, other := start(t, on(url, Ingest)), start(t, on(url, Projector))
	other.awaitReady()
	before := other.usage().Last
	first.storage.conn.Close() // as a kill would, with no farewell
	other.until("it misses the ingest", func() bool { return errors.Is(other.ready(ctx), journal.ErrNoIngest) })
	_, _, err := other.session.Load().step(ctx, worker{Actuator, func(context.Context) (time.Time, error) { return time.Time{}, errors.New("it stepped") }})
	if !errors.Is(err, journal.ErrNoIngest) || other.usage().Last != before {
		t.Errorf("got %v, and the log went from %d to %d", err, before, other.usage().Last)
	}

	second := start(t, on(url, Ingest))
	other.awaitReady()
	third := start(t, on(url, Ingest))
	second.news <- &events.Node{Name: "b"}
	third.awaitNode("b")
	if third.lists.Load() != 0 {
		t.Error("the standby interrupted the active ingest")
	}
	second.stop()
	third.news <- &events.Node{Name: "c"}
	other.awaitNode("c")
}
