package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
)

const (
	// quietCheck is how long a reader waits for a pack before it asks whether the log is really quiet.
	quietCheck = 2 * time.Second
	// readAhead is how many packs a reader may hold unfolded.
	readAhead = 64
	// consumerLife is how long the server keeps the consumer of a reader that died.
	consumerLife = time.Minute
)

// Cursor is a reader's place. The zero value is the start of any log.
type Cursor struct {
	Epoch string     `json:"epoch"`
	Seq   events.Seq `json:"seq"`
	// Stored, in Unix nanoseconds, and ID tell the pack from another that got its number after a lost tail.
	Stored int64  `json:"stored"`
	ID     string `json:"id"`
	// Offset is about how many bytes the log had taken by then, those since trimmed included.
	Offset int64 `json:"offset,omitzero"`
}

// Entry is one message of the log.
type Entry struct {
	Pack   events.Pack
	Cursor Cursor
	// Junk marks a message that no writer of this epoch sent. Its pack has no
	// records, but must be folded all the same, because it has moved its lane's fence.
	Junk bool
}

// End returns the log's last position. It also makes those checks of a cursor that cost nothing more.
func (j *Journal) End(ctx context.Context, at Cursor) (events.Seq, error) {
	state, err := j.stateAt(ctx, at)
	return events.Seq(state.LastSeq), err
}

func (j *Journal) stateAt(ctx context.Context, at Cursor) (state jetstream.StreamState, err error) {
	if at.Seq != 0 && at.Epoch != j.epoch {
		return state, j.broken(ErrRecreated, "its epoch is %s, and was %s", j.epoch, at.Epoch)
	}
	info, err := j.info(ctx)
	if err != nil {
		return state, err
	}
	switch state = info.State; {
	case state.LastSeq < uint64(at.Seq):
		err = j.broken(ErrLostTail, "it ends at %d, and pack %d had been read", state.LastSeq, at.Seq)
	case state.FirstSeq > uint64(at.Seq)+1:
		err = j.broken(ErrTrimmed, "it starts at %d, and pack %d is needed", state.FirstSeq, at.Seq+1)
	case state.LastSeq == uint64(at.Seq) && state.Msgs > 0 && state.LastTime.UnixNano() != at.Stored:
		err = j.checkSame(ctx, at)
	}
	return state, err
}

// Check returns a BrokenError unless the log still goes on from a cursor.
func (j *Journal) Check(ctx context.Context, at Cursor) error {
	state, err := j.stateAt(ctx, at)
	if err != nil {
		return err
	}
	if at.Seq != 0 && uint64(at.Seq) >= state.FirstSeq {
		if err := j.checkSame(ctx, at); err != nil {
			return err
		}
	}
	if state.LastSeq > uint64(at.Seq) {
		// A consumer would stay silent if nothing came after the hole.
		if _, err = j.get(ctx, at.Seq+1); errors.Is(err, jetstream.ErrMsgNotFound) {
			return j.broken(ErrGap, "pack %d is missing", at.Seq+1)
		}
	}
	return err
}

func (j *Journal) checkSame(ctx context.Context, at Cursor) error {
	found, err := j.get(ctx, at.Seq)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return j.broken(ErrGap, "pack %d is missing", at.Seq)
	case err != nil:
		return err
	case found.Time.UnixNano() != at.Stored || found.Header.Get(headerID) != at.ID:
		return j.broken(ErrLostTail, "pack %d is not the one that had been read under that number", at.Seq)
	}
	return nil
}

// Follow calls each for every entry after a cursor, and waits for more. It
// outlasts outages, and returns ctx's error, each's, or a BrokenError.
func (j *Journal) Follow(ctx context.Context, from Cursor, each func(Entry) error) error {
	r := &reader{Journal: j, at: from, decoder: events.NewDecoder(), each: each}
	for {
		err := r.consume(ctx)
		switch {
		case r.refused != nil:
			return r.refused
		case ctx.Err() != nil:
			return ctx.Err()
		case IsBroken(err), j.js.Conn().IsClosed():
			return err
		case err == nil:
			continue
		case !r.warned:
			r.warned = true
			j.logger.Warn("cannot read the log; trying until NATS answers", "after", r.at.Seq, "error", err)
		}
		if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

type reader struct {
	*Journal
	at      Cursor
	decoder *events.Decoder
	each    func(Entry) error
	refused error
	warned  bool
}

// consume reads through one consumer, and returns nil if that one has stalled or
// dropped a message. The client's ordered consumer would replace it unseen, and
// carry on across a restart that lost the tail; here each starts with a Check.
func (r *reader) consume(ctx context.Context) error {
	if err := r.Check(ctx, r.at); err != nil {
		return err
	}
	messages, stop, err := r.subscribe(ctx)
	if err != nil {
		return err
	}
	defer stop()
	r.warned = false
	for delivered := uint64(1); ; delivered++ {
		message, err := r.next(ctx, messages)
		if message == nil {
			return err
		}
		meta, err := message.Metadata()
		if err != nil || meta.Sequence.Consumer != delivered {
			return err
		}
		entry, err := r.open(ctx, message, meta)
		if err != nil {
			return err
		}
		if r.refused = r.each(entry); r.refused != nil {
			return r.refused
		}
		r.at = entry.Cursor
	}
}

func (r *reader) subscribe(ctx context.Context) (messages jetstream.MessagesContext, stop func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := r.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       uint64(r.at.Seq) + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: consumerLife,
	})
	if err != nil {
		return nil, nil, err
	}
	if messages, err = consumer.Messages(jetstream.PullMaxMessages(readAhead)); err != nil {
		return nil, nil, err
	}
	return messages, func() {
		messages.Stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryPause)
		defer cancel()
		_ = r.stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) // otherwise it expires
	}, nil
}

// next returns no message and no error if the log has grown and the consumer stays silent.
func (r *reader) next(ctx context.Context, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	for {
		quiet, cancel := context.WithTimeout(ctx, quietCheck)
		message, err := messages.Next(jetstream.NextContext(quiet))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return message, err
		}
		if end, err := r.End(ctx, r.at); err != nil || end != r.at.Seq {
			return nil, err
		}
	}
}

func (r *reader) open(ctx context.Context, message jetstream.Msg, meta *jetstream.MsgMetadata) (Entry, error) {
	seq, header := events.Seq(meta.Sequence.Stream), message.Headers()
	if seq != r.at.Seq+1 {
		if err := r.Check(ctx, r.at); err != nil {
			return Entry{}, err
		}
		// The leader has the pack, so it is this consumer's replica that lacks it.
		return Entry{}, fmt.Errorf("a replica sent pack %d after %d", seq, r.at.Seq)
	}
	entry := Entry{
		Pack:   events.Pack{Seq: seq, Lane: r.lane(message.Subject())},
		Cursor: Cursor{Epoch: r.epoch, Seq: seq, Stored: meta.Timestamp.UnixNano(), ID: header.Get(headerID)},
		Junk:   !r.ours(header),
	}
	entry.Cursor.Offset = r.at.Offset + int64(len(message.Data())) + envelopeSize
	if entry.Junk {
		_, err := r.info(ctx) // unless it is the stream that has changed its epoch
		return entry, err
	}
	if schema := header.Get(headerSchema); schema != strconv.Itoa(events.SchemaVersion) {
		return Entry{}, r.broken(ErrSchema, "pack %d has schema %q, and this build reads %d", seq, schema, events.SchemaVersion)
	}
	var err error
	switch entry.Pack.Records, err = r.decoder.Records(message.Data()); {
	case errors.Is(err, events.ErrUnknownType):
		return Entry{}, r.broken(ErrSchema, "pack %d: %v", seq, err)
	case err != nil:
		return Entry{}, r.broken(ErrUnreadable, "pack %d: %v", seq, err)
	}
	return entry, nil
}

func (j *Journal) ours(header nats.Header) bool {
	return header.Get(headerEpoch) == j.epoch && header.Get(headerID) != "" && header.Get(headerSchema) != ""
}
