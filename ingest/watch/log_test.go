package watch_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/internal/fakeapi"
	"github.com/replank/replank/ingest/internal/sample"
	"github.com/replank/replank/ingest/watch"
)

// log stands for the journal and the fold.
type log struct {
	t *testing.T
	// stall is held to keep an Emit in flight.
	stall sync.Mutex

	mu    sync.Mutex
	facts map[events.Ref]events.Fact
	lines []string
	read  int
}

func newLog(t *testing.T) *log { return &log{t: t, facts: map[events.Ref]events.Fact{}} }

func (l *log) emit(_ context.Context, lane events.Lane, records []events.Record) error {
	l.mu.Lock()
	for _, record := range records {
		line := l.fold(record.Event)
		if lane == events.LaneCloud {
			line = "cloud " + line
		}
		l.lines = append(l.lines, line)
	}
	l.mu.Unlock()
	l.stall.Lock()
	defer l.stall.Unlock()
	return nil
}

func (l *log) fold(event events.Event) string {
	if fact, ok := event.(events.Fact); ok {
		l.facts[fact.Ref()] = fact
	}
	switch e := event.(type) {
	case *events.ObjectDeleted:
		delete(l.facts, e.Object)
		return "deleted " + e.Object.String()
	case *events.ImageChanged:
		return fmt.Sprintf("images of %s: %s to %s", e.Class, e.From[0].ID, e.To[0].ID)
	case *events.Source:
		if e.Problem == "" {
			return e.Name + " in sync"
		}
		return e.Name + ": " + e.Problem
	case *events.Pod:
		return e.Ref().String() + " " + e.UID
	case events.Fact:
		return e.Ref().String()
	}
	return string(event.Type())
}

// known returns the facts as a restarted process has them: read back from JSON.
func (l *log) known() []events.Fact {
	l.mu.Lock()
	defer l.mu.Unlock()
	var known []events.Fact
	for fact := range maps.Values(l.facts) {
		vocabulary := events.Vocabulary()
		blank := vocabulary[slices.IndexFunc(vocabulary, func(e events.Event) bool { return e.Type() == fact.Type() })]
		data, err := json.Marshal(fact, events.JSON)
		if err == nil {
			err = json.Unmarshal(data, blank, events.JSON)
		}
		copied, ok := blank.(events.Fact)
		if err != nil || !ok {
			l.t.Fatalf("copy %s: %v", fact.Ref(), err)
		}
		known = append(known, copied)
	}
	return known
}

func factIn[F events.Fact](l *log, kind events.Kind, key string) F {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	fact, ok := l.facts[events.Ref{Kind: kind, Key: key}].(F)
	if !ok {
		l.t.Fatalf("the log has no %s %s", kind, key)
	}
	return fact
}

// until returns the unread lines, up to the point where each of the texts has been seen.
func (l *log) until(texts ...string) []string {
	l.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		l.mu.Lock()
		unread := slices.Clone(l.lines[l.read:])
		l.mu.Unlock()
		end, all := 0, true
		for _, text := range texts {
			i := slices.IndexFunc(unread, func(line string) bool { return strings.Contains(line, text) })
			end, all = max(end, i+1), all && i >= 0
		}
		if all {
			l.read += end
			return unread[:end]
		}
		if time.Now().After(deadline) {
			l.t.Fatalf("waited in vain for %q; got %q", texts, unread)
		}
	}
}

// expect waits for the last line, and requires that exactly these were added.
func (l *log) expect(want ...string) {
	l.t.Helper()
	if got := l.until(want[len(want)-1]); !slices.Equal(got, want) {
		l.t.Fatalf("the log grew by\n%q, want\n%q", got, want)
	}
}

// run watches the server from what the log holds, until stop or the end of the test.
func (l *log) run(api *fakeapi.Server, options watch.Options) (stop func()) {
	options.Config, options.Known, options.Emit, options.Logger = api.Config, l.known(), l.emit, slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(l.t.Context())
	done := make(chan error)
	go func() { done <- watch.Run(ctx, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			l.t.Errorf("Run: %v", err)
		}
	})
	l.t.Cleanup(stop)
	return stop
}

const (
	listing = "cluster: listing the cluster's objects"
	inSync  = "cluster in sync"
)

// edited returns the sample's first document of the kind, with the pairs of strings replaced.
func edited(kind string, pairs ...string) string {
	documents := strings.Split(sample.Cluster, "\n---\n")
	i := slices.IndexFunc(documents, func(d string) bool { return strings.Contains(d, "\nkind: "+kind+"\n") })
	return strings.NewReplacer(pairs...).Replace(documents[i])
}
