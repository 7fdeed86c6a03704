// Package past reads what a log holds, be it in NATS or in an exported file,
// and folds it up to any point. Nothing here appends to a log.
package past

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Log is a stretch of a cluster's log. It does not grow while it is open.
type Log interface {
	Origin() Origin
	// Read starts at the latest kept state that is not after a point, or else at the earliest.
	Read(ctx context.Context, from Point) (Stretch, error)
}

// Origin says where a log comes from.
type Origin struct {
	Cluster, Epoch string
	Simulated      bool
}

// Stretch is a state and the packs after it.
type Stretch struct {
	View *state.View
	// Time is that of the state, if it is known.
	Time  time.Time
	Packs iter.Seq2[events.Pack, error]
}

// Point is a place in a log: a time if it has one, and otherwise a pack. The zero value is the start.
type Point struct {
	Seq  events.Seq `json:"seq"`
	Time time.Time  `json:"time,omitzero"`
}

// End is after every pack.
var End = Point{Seq: math.MaxUint64}

// ParsePoint reads an RFC 3339 time or the number of a pack.
func ParsePoint(text string) (Point, error) {
	if seq, err := strconv.ParseUint(text, 10, 63); err == nil {
		return Point{Seq: events.Seq(seq)}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return Point{}, fmt.Errorf("%q is neither an RFC 3339 time, such as 2027-01-06T12:00:00Z, nor the number of a pack", text)
	}
	return Point{Time: at.UTC()}, nil
}

// Before is the latest point that lies before this one, or the start.
func (p Point) Before() Point {
	if p.Time.IsZero() {
		return Point{Seq: max(p.Seq, 1) - 1}
	}
	return Point{Time: p.Time.Add(-time.Nanosecond)}
}

// Covers reports whether what has this number and time lies at or before the point.
func (p Point) Covers(seq events.Seq, at time.Time) bool {
	if p.Time.IsZero() {
		return seq <= p.Seq
	}
	return !at.After(p.Time)
}

// TimeOf is when a pack's last record was made. It is zero for a pack with none.
func TimeOf(pack events.Pack) time.Time {
	if len(pack.Records) == 0 {
		return time.Time{}
	}
	return pack.Records[len(pack.Records)-1].Time
}

// Reader walks a log forward. After an error it stays where it is, and Err says why.
type Reader struct {
	// View holds what has been folded. Seek folds; Until leaves that to its caller.
	View *state.View
	// Time is the latest of the packs that have been passed. Writers' clocks may differ, so it never goes back.
	Time time.Time

	ctx   context.Context
	next  func() (events.Pack, error, bool)
	stop  func()
	ahead *events.Pack
	err   error
}

// Open returns a reader that has folded the log up to a point, or that is at its start if that is later.
func Open(ctx context.Context, log Log, at Point) (*Reader, error) {
	s, err := log.Read(ctx, at)
	if err != nil {
		return nil, err
	}
	r := &Reader{View: s.View, Time: s.Time, ctx: ctx}
	r.next, r.stop = iter.Pull2(s.Packs)
	if err := r.Seek(at); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the reading. The view stays.
func (r *Reader) Close() { r.stop() }

// Err is what stopped the reader, if anything did.
func (r *Reader) Err() error { return r.err }

// Peek returns the next pack without passing it, or nil at the end.
func (r *Reader) Peek() *events.Pack {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.ahead == nil && r.err == nil {
		pack, err, more := r.next()
		if r.err = err; more && err == nil {
			r.ahead = &pack
		}
	}
	return r.ahead
}

// Until yields the packs up to a point. Check Err afterwards.
func (r *Reader) Until(to Point) iter.Seq[events.Pack] {
	return func(yield func(events.Pack) bool) {
		for pack := r.Peek(); pack != nil && to.Covers(pack.Seq, TimeOf(*pack)); pack = r.Peek() {
			r.ahead = nil
			if at := TimeOf(*pack); at.After(r.Time) {
				r.Time = at
			}
			if !yield(*pack) {
				return
			}
		}
	}
}

// Seek folds the packs up to a point.
func (r *Reader) Seek(to Point) error {
	for pack := range r.Until(to) {
		r.View.Apply(pack)
	}
	return r.err
}

// At returns the state at a point and its time. It refuses a point that the log does not reach.
// A time after the last pack is taken to mean that nothing has happened since.
func At(ctx context.Context, log Log, p Point) (*state.View, time.Time, error) {
	r, err := Open(ctx, log, p)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer r.Close()
	seq, next := r.View.Seq(), r.Peek()
	switch {
	case seq == 0 && next == nil:
		return nil, time.Time{}, errors.New("the log is empty")
	case seq == 0:
		return nil, time.Time{}, fmt.Errorf("the log starts later, with pack %d at %s", next.Seq, Stamp(TimeOf(*next)))
	case !p.Covers(seq, r.Time):
		return nil, time.Time{}, fmt.Errorf("the log is kept only from pack %d, at %s", seq, Stamp(r.Time))
	case !p.Time.IsZero():
		return r.View, p.Time, nil
	case p != End && seq < p.Seq:
		return nil, time.Time{}, fmt.Errorf("the log ends with pack %d, at %s", seq, Stamp(r.Time))
	}
	return r.View, r.Time, nil
}

// Stamp is a time as people are shown it.
func Stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
