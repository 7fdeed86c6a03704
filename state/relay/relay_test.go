package relay

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
	"github.com/replank/replank/state"
)

var errKilled = errors.New("killed")

// mortal dies at its nth point: the even ones are just before an event is stored, and the odd ones just after.
type mortal struct {
	Outlet
	n    int
	dead bool
}

func (m *mortal) End(ctx context.Context) (outlet.End, error) {
	if m.dead {
		return outlet.End{}, errKilled
	}
	return m.Outlet.End(ctx)
}

func (m *mortal) Publish(ctx context.Context, after outlet.End, e public.Event, from outlet.Place) (end outlet.End, err error) {
	if m.n > 0 {
		end, err = m.Outlet.Publish(ctx, after, e, from)
	}
	if m.n -= 2; m.n < 0 {
		m.dead, err = true, errKilled
	}
	return end, err
}

// deaf stores each event and loses the acknowledgement.
type deaf struct{ Outlet }

func (d deaf) Publish(ctx context.Context, after outlet.End, e public.Event, from outlet.Place) (outlet.End, error) {
	_, err := d.Outlet.Publish(ctx, after, e, from)
	return after, errors.Join(err, context.DeadlineExceeded)
}

func TestEveryEventIsPublishedOnceAndInOrder(t *testing.T) {
	r := newRig(t)
	r.simulate()
	entries := r.entries()
	r.relayAll()
	want := r.published(public.Filter{})
	t.Logf("%d packs give %d events", len(entries), len(want))
	check := func(fault string) {
		t.Helper()
		if diff := cmp.Diff(want, r.published(public.Filter{})); diff != "" {
			t.Fatalf("with %s (-want +got):\n%s", fault, diff)
		}
		r.emptyOutlet()
	}
	r.relayAll()
	check("a second run")

	for stored := range uint64(len(want)) {
		for point := range 2 {
			if _, err := r.relay(&mortal{Outlet: r.outlet, n: point}, entries); !errors.Is(err, errKilled) {
				t.Fatalf("at point %d of event %d: got %v", point, stored, err)
			}
			if end, err := r.outlet.End(r.ctx); err != nil || end.Seq != stored+uint64(point) {
				t.Fatalf("at point %d of event %d, %d are stored (%v)", point, stored, end.Seq, err)
			}
		}
	}
	r.relayAll()
	check("a kill before and after each event")

	_, err := r.relay(deaf{r.outlet}, entries)
	must(t, err)
	check("every acknowledgement lost")

	var rivals errgroup.Group
	for range 3 {
		own, err := outlet.Open(r.ctx, r.journal, 0)
		must(t, err)
		rivals.Go(func() error { _, err := r.relay(own, entries); return err })
	}
	must(t, rivals.Wait())
	check("three relays at once")
}

// Snapshots are taken of the relay's view, although it folds a pack in pieces.
func TestTheRelaysViewIsTheUsualOne(t *testing.T) {
	r := newRig(t)
	r.simulate()
	relay, err := New(r.ctx, r.journal, r.outlet)
	must(t, err)
	got, want := state.NewView(), state.NewView()
	for _, entry := range r.entries() {
		must(t, relay.Fold(r.ctx, got, entry))
		if want.Apply(entry.Pack); events.Digest(slices.Collect(got.Objects())) != events.Digest(slices.Collect(want.Objects())) {
			t.Fatalf("the views differ at pack %d", entry.Pack.Seq)
		}
	}
}

func warning(name string) *events.Warning {
	return &events.Warning{Object: events.Ref{Kind: events.KindNode, Key: name}}
}

func TestNumbersThatComeAgainAreNotTakenForRelayed(t *testing.T) {
	r := newRig(t)
	want := func(names ...string) {
		t.Helper()
		for i, name := range names {
			names[i] = "warning.raised Node/" + name
		}
		if got := r.told(public.Filter{}); !slices.Equal(got, names) {
			t.Fatalf("got %q, want %q", got, names)
		}
	}
	// The relay had got to a pack 3 that the log has since lost.
	r.add(events.LaneControl, warning("survives"))
	lost := r.entries()
	cursor := journal.Cursor{Epoch: r.journal.Epoch(), Seq: 3, Stored: lost[0].Cursor.Stored + 1, ID: "lost"}
	_, err := r.relay(r.outlet, append(lost, journal.Entry{Cursor: cursor, Pack: events.Pack{Seq: 3, Records: events.Stamp(morning, warning("lost"))}}))
	must(t, err)
	for _, name := range []string{"new-2", "new-3", "new-4"} {
		r.add(events.LaneControl, warning(name))
	}
	r.relayAll()
	want("survives", "lost", "new-2", "new-3", "new-4")

	js := r.journal.JetStream()
	must(t, js.DeleteStream(r.ctx, "REPLANK_default_LOG"))
	r.journal, err = journal.Open(r.ctx, js.Conn(), journal.Options{Create: true})
	must(t, err)
	r.add(events.LaneControl, warning("next-log"))
	r.relayAll()
	want("survives", "lost", "new-2", "new-3", "new-4", "next-log")
}
