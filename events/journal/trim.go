package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
)

// errMarked means that only a marker has moved a fence, so an append may go on from there.
var errMarked = errors.New("a marker has moved the fence")

// Mark appends a marker, a pack with no records, to every lane in use, so that
// no fence is left before the position that it returns. That position is the
// control lane's marker: every later decision has a basis at or after it.
func (j *Journal) Mark(ctx context.Context) (events.Seq, error) {
	at, err := j.mark(ctx, events.LaneControl)
	for _, lane := range lanes {
		if err == nil && lane != events.LaneControl {
			_, err = j.mark(ctx, lane)
		}
	}
	return at, err
}

func (j *Journal) mark(ctx context.Context, lane events.Lane) (events.Seq, error) {
	for {
		last, err := j.lastOf(ctx, lane)
		if err != nil || last.Sequence == 0 && lane != events.LaneControl {
			return 0, err
		}
		marker := j.envelope(lane, nil)
		marker.Header.Set(headerLast, strconv.FormatUint(uint64(j.lastWithRecords(last)), 10))
		seq, err := j.appendPack(ctx, lane, events.Seq(last.Sequence), marker)
		if !errors.Is(err, events.ErrConflict) {
			return seq, err
		}
		if lane != events.LaneControl {
			return 0, nil // the lane's own writer has moved the fence
		}
	}
}

// lastWithRecords is the message's own position, unless it is a marker.
func (j *Journal) lastWithRecords(message *jetstream.RawStreamMsg) events.Seq {
	if last, err := strconv.ParseUint(message.Header.Get(headerLast), 10, 64); err == nil && j.ours(message.Header) {
		return events.Seq(last)
	}
	return events.Seq(message.Sequence)
}

// passes reports whether a writer that has read its lane up to after may take a
// later message as its fence. A decider never may: its basis would precede the marker.
func (j *Journal) passes(next *jetstream.RawStreamMsg, after events.Seq) bool {
	return j.lane(next.Subject) != events.LaneControl && j.lastWithRecords(next) <= after
}

// lastOf returns a message at position zero for an empty lane.
func (j *Journal) lastOf(ctx context.Context, lane events.Lane) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	last, err := j.stream.GetLastMsgForSubject(ctx, j.subject(lane))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return last, err
}

// Trim drops the packs before a cursor's, but never the last of a lane: the
// server would take that lane for empty, and let a writer through that had read none of it.
func (j *Journal) Trim(ctx context.Context, keep Cursor) error {
	cut := uint64(keep.Seq)
	for _, lane := range lanes {
		last, err := j.lastOf(ctx, lane)
		if err != nil {
			return err
		}
		if last.Sequence != 0 {
			cut = min(cut, last.Sequence)
		}
	}
	// To the server, a cut at zero means everything.
	if err := j.Check(ctx, keep); err != nil || cut <= 1 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := j.stream.Purge(ctx, jetstream.WithPurgeSequence(cut)); err != nil {
		return fmt.Errorf("trim stream %s: %w", j.name, err)
	}
	return nil
}
