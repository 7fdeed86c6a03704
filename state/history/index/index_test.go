package index

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// halts is a log whose every pack halts the rollout of pool p.
type halts struct {
	epoch string
	packs events.Seq
	at    int64
}

func (h halts) Origin() past.Origin { return past.Origin{Epoch: h.epoch} }

func (h halts) Read(context.Context, past.Point) (past.Stretch, error) {
	return past.Stretch{View: state.NewView(), Packs: func(yield func(events.Pack, error) bool) {
		for seq := events.Seq(1); seq <= h.packs; seq++ {
			if !yield(events.Pack{Seq: seq, Records: events.Stamp(time.Unix(h.at, 0), &events.RolloutHalted{Pool: "p", Reason: fmt.Sprint(h.epoch, h.at)})}, nil) {
				return
			}
		}
	}}, nil
}

var ofPool = []history.Key{history.About(history.Pool, "p")}

func openStore(t *testing.T) *Store {
	s, err := Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func agrees(t *testing.T, index history.Index, log halts, skipped int) {
	t.Helper()
	want, err := history.Read(t.Context(), log)
	must(t, err)
	got, err := index.Find(t.Context(), ofPool)
	must(t, err)
	if !reflect.DeepEqual(history.List(got), want[skipped:]) {
		t.Errorf("for %+v the index has %d entries, which differ from the fold's %d", log, len(got), len(want)-skipped)
	}
}

func TestIndexFollowsTheLogThatThereIs(t *testing.T) {
	s := openStore(t)
	// It grows, loses its tail, grows past a lost tail, and is made anew.
	for _, log := range []halts{{"a", 5, 1}, {"a", 9, 1}, {"a", 4, 1}, {"a", 6, 2}, {"b", 8, 2}} {
		must(t, s.Extend(t.Context(), log, log.packs))
		agrees(t, s, log, 0)
	}
	must(t, s.trim(4))
	agrees(t, s, halts{"b", 8, 2}, 3)
}

func TestALongAnswerComesInPages(t *testing.T) {
	s, log := openStore(t), halts{"a", 2*pageEntries + 1, 1}
	must(t, s.Extend(t.Context(), log, log.packs))
	server, err := embedded.Start(embedded.Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer server.Close()
	conn, err := server.Connect()
	must(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	done := make(chan error)
	go func() { done <- s.serve(ctx, conn, "c") }()
	defer func() { cancel(); <-done }()
	remote, err := Dial(ctx, conn, "c", "a", log.packs)
	for err != nil && ctx.Err() == nil { // until it has subscribed
		remote, err = Dial(ctx, conn, "c", "a", log.packs)
	}
	must(t, err)
	agrees(t, remote, log, 0)
}
