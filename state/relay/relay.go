// Package relay derives the public events from the log and publishes each once, in order.
package relay

import (
	"context"
	"fmt"
	"strconv"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
	"github.com/replank/replank/state"
)

// Outlet is where events go. See outlet.Outlet.
type Outlet interface {
	End(context.Context) (outlet.End, error)
	Publish(ctx context.Context, after outlet.End, event public.Event, from outlet.Place) (outlet.End, error)
}

// Relay remembers only what the outlet told it. It may start at any entry up to the first whose events are not all out.
type Relay struct {
	journal *journal.Journal
	outlet  Outlet
	end     outlet.End
	// lost says that the log no longer has the pack of the last event, so its number may mean another.
	lost bool
}

// New finds out how far the events have got.
func New(ctx context.Context, j *journal.Journal, o Outlet) (*Relay, error) {
	r := &Relay{journal: j, outlet: o}
	return r, r.locate(ctx)
}

func (r *Relay) locate(ctx context.Context) (err error) {
	if r.end, err = r.outlet.End(ctx); err != nil {
		return err
	}
	err = r.journal.Check(ctx, r.end.Place.Cursor)
	if r.lost = journal.IsBroken(err); r.lost {
		return nil
	}
	return err
}

// Fold applies an entry to the view, and publishes those of its events that are
// not out yet. After an error the view is of no further use.
func (r *Relay) Fold(ctx context.Context, view *state.View, entry journal.Entry) error {
	// Each event depends on the records before it, those of its own pack included.
	folded := 0
	for i, record := range entry.Pack.Records {
		if !mayBePublic(record.Event) {
			continue
		}
		view.Apply(events.Pack{Seq: entry.Pack.Seq, Lane: entry.Pack.Lane, Records: entry.Pack.Records[folded:i]})
		folded = i
		if event := derive(view, record.Event); event.Data != nil {
			place := outlet.Place{Cursor: entry.Cursor, Record: i}
			if err := r.publish(ctx, r.complete(event, record, place), place); err != nil {
				return err
			}
		}
	}
	view.Apply(events.Pack{Seq: entry.Pack.Seq, Lane: entry.Pack.Lane, Records: entry.Pack.Records[folded:]})
	return nil
}

func (r *Relay) complete(e public.Event, record events.Record, place outlet.Place) public.Event {
	e.SpecVersion, e.DataContentType, e.Time = "1.0", "application/json", record.Time.UTC()
	e.Cluster, e.Source = r.journal.Cluster(), "/replank/"+r.journal.Cluster()
	// A pack's ID is random, whereas its number comes again after a lost tail.
	e.ID, e.Pack = fmt.Sprintf("%s-%d", place.Cursor.ID, place.Record), strconv.FormatUint(uint64(place.Cursor.Seq), 10)
	return e
}

// publish goes on after a failure if the outlet has moved: by this very attempt, or by a rival.
func (r *Relay) publish(ctx context.Context, event public.Event, place outlet.Place) error {
	for !r.published(place) {
		before := r.end
		end, err := r.outlet.Publish(ctx, before, event, place)
		if err == nil {
			r.end, r.lost = end, false
		} else if r.locate(ctx) != nil || r.end.Seq == before.Seq {
			return err
		}
	}
	return nil
}

func (r *Relay) published(p outlet.Place) bool {
	last := r.end.Place
	switch {
	case p.Cursor.Epoch != last.Cursor.Epoch:
		return false
	case p.Cursor.ID == last.Cursor.ID:
		return p.Record <= last.Record
	case r.lost:
		// What survived was stored before the lost pack, and what replaced it, after.
		return p.Cursor.Seq < last.Cursor.Seq && p.Cursor.Stored <= last.Cursor.Stored
	}
	return p.Cursor.Seq < last.Cursor.Seq
}
