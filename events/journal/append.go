package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
)

// MaxPack is the most bytes of records in one pack. A larger record has a pack to itself.
const MaxPack = 256 << 10

// The envelope of a pack.
const (
	headerEpoch  = "Replank-Epoch"
	headerSchema = "Replank-Schema"
	headerID     = "Replank-Id"
	headerWriter = "Replank-Writer"
	// headerLast is on markers only. It gives the lane's last pack that is not one.
	headerLast = "Replank-Last"
	// envelopeRoom is what the headers may take of a message, and envelopeSize what they and the server's framing usually do.
	envelopeRoom = 1 << 10
	envelopeSize = 256
)

// Append stores records on a lane whose last pack is after, and returns the
// lane's new last pack. It returns events.ErrConflict if the lane has moved on.
// Records that fill several packs are stored in order, so an error may leave a
// prefix stored. It waits out an outage until ctx ends; in that case alone, the
// pack in flight may or may not have been stored.
func (j *Journal) Append(ctx context.Context, lane events.Lane, after events.Seq, records []events.Record) (events.Seq, error) {
	bodies, err := j.pack(records)
	if err != nil {
		return after, err
	}
	for _, body := range bodies {
		seq, err := j.appendPack(ctx, lane, after, j.envelope(lane, body))
		if err != nil {
			return after, err
		}
		after = seq
	}
	return after, nil
}

// pack encodes everything first, so that a record that cannot be stored stops the whole append.
func (j *Journal) pack(records []events.Record) ([][]byte, error) {
	limit := int(j.js.Conn().MaxPayload()) - envelopeRoom
	var lines bytes.Buffer
	var ends []int
	packStart := 0
	for _, record := range records {
		start := lines.Len()
		if err := events.WriteRecord(&lines, record); err != nil {
			return nil, err
		}
		if size := lines.Len() - start; size > limit {
			return nil, fmt.Errorf("%w: %s takes %d bytes and the limit is %d; raise the server's max_payload",
				ErrTooLarge, record.Event.Type(), size, limit)
		}
		if len(ends) == 0 || lines.Len()-packStart > min(MaxPack, limit) {
			packStart, ends = start, append(ends, 0)
		}
		ends[len(ends)-1] = lines.Len()
	}
	bodies := make([][]byte, len(ends))
	start := 0
	for i, end := range ends {
		bodies[i], start = lines.Bytes()[start:end], end
	}
	return bodies, nil
}

func (j *Journal) envelope(lane events.Lane, body []byte) *nats.Msg {
	return &nats.Msg{Subject: j.subject(lane), Data: body, Header: nats.Header{
		headerEpoch:  {j.epoch},
		headerSchema: {strconv.Itoa(events.SchemaVersion)},
		headerID:     {rand.Text()},
		headerWriter: {j.writer},
	}}
}

// appendPack sends the same message with the same fence until its fate is known.
// The fence lets at most one of the attempts through.
func (j *Journal) appendPack(ctx context.Context, lane events.Lane, after events.Seq, message *nats.Msg) (events.Seq, error) {
	for warned := false; ; {
		seq, err := j.attempt(ctx, message, after)
		if errors.Is(err, errMarked) {
			after = seq
			continue
		}
		if err == nil || final(err) {
			return seq, err
		}
		if !warned && ctx.Err() == nil && errorCode(err) != codeWriteInFlight {
			warned = true
			j.logger.Warn("NATS has not confirmed an append; trying until it does", "lane", lane, "error", err)
		}
		if ended := pause(ctx, retryPause); ended != nil {
			return 0, fmt.Errorf("append to %s: %w (last attempt: %w)", message.Subject, ended, err)
		}
	}
}

func final(err error) bool {
	return errors.Is(err, events.ErrConflict) || errors.Is(err, ErrFull) || IsBroken(err) || errors.Is(err, nats.ErrConnectionClosed)
}

func (j *Journal) attempt(ctx context.Context, message *nats.Msg, after events.Seq) (events.Seq, error) {
	ack, err := j.publish(ctx, message, after)
	switch {
	case err == nil:
		return events.Seq(ack.Sequence), nil
	case errorCode(err) == codeWrongSequence:
		return j.readBack(ctx, message, after)
	case errorCode(err) == codeStoreFailed && strings.Contains(err.Error(), "maximum"):
		return 0, fmt.Errorf("stream %s: %w, so nothing is recorded or disrupted; check that a projector is running to trim it, or raise --log-size", j.name, ErrFull)
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		if _, gone := j.info(ctx); IsBroken(gone) {
			return 0, gone
		}
	}
	return 0, err
}

func (j *Journal) publish(ctx context.Context, message *nats.Msg, after events.Seq) (*jetstream.PubAck, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// The subject is literal: replicated streams do not match wildcards against writes in flight.
	return j.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(uint64(after)), jetstream.WithRetryAttempts(0))
}

// readBack finds out who moved the fence: an earlier attempt of ours whose
// acknowledgement was lost, a rival, or damage to the log.
func (j *Journal) readBack(ctx context.Context, message *nats.Msg, after events.Seq) (events.Seq, error) {
	info, err := j.info(ctx)
	if err != nil {
		return 0, err
	}
	next, err := j.get(ctx, after+1, jetstream.WithGetMsgSubject(message.Subject))
	switch {
	case err == nil && next.Header.Get(headerID) == message.Header.Get(headerID):
		return events.Seq(next.Sequence), nil
	case err == nil && j.passes(next, after):
		return events.Seq(next.Sequence), errMarked
	case err == nil:
		return 0, events.ErrConflict
	case !errors.Is(err, jetstream.ErrMsgNotFound):
		return 0, err
	case after != 0 && uint64(after) < info.State.FirstSeq:
		return 0, j.broken(ErrPurged, "pack %d, the last of %s, is gone", after, message.Subject)
	}
	if after != 0 {
		last, err := j.get(ctx, after)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && last.Subject != message.Subject {
			return 0, j.broken(ErrLostTail, "pack %d was the last of %s, and no longer is", after, message.Subject)
		}
	}
	return 0, errors.New("a rival's append is in flight")
}
