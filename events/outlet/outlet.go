// Package outlet keeps a cluster's public events in a JetStream stream of their own.
//
// Each event carries the place in the log that it was derived from, and is
// stored only if the stream still ends where its publisher thinks. So the stream
// is its own record of progress, and no crash or rival can repeat or skip an event.
package outlet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/public"
)

// DefaultMaxBytes is the size of a new stream, before compression. The oldest events make room for new ones.
const DefaultMaxBytes = 256 << 20

const (
	headerPlace    = "Replank-Place"
	requestTimeout = 5 * time.Second
)

// StreamName is the same for the stream and for its mirror.
func StreamName(cluster string) string { return "REPLANK_" + cluster + "_EVENTS" }

// Place is a record of the log.
type Place struct {
	Cursor journal.Cursor `json:"cursor"`
	Record int            `json:"record"`
}

// End is where the stream ends.
type End struct {
	Seq uint64
	// Place is that of the last event, and zero if there is none.
	Place Place
}

// Outlet publishes one cluster's events.
type Outlet struct {
	js     jetstream.JetStream
	stream jetstream.Stream
}

// Open finds or makes the stream that goes with a log. maxBytes is zero for its present size, or else the default.
func Open(ctx context.Context, j *journal.Journal, maxBytes int64) (*Outlet, error) {
	stream, err := ensure(ctx, j.JetStream(), jetstream.StreamConfig{
		Name:        StreamName(j.Cluster()),
		Description: "Replank's public CloudEvents",
		Subjects:    []string{allEvents(j.Cluster())},
		Compression: jetstream.S2Compression,
		Replicas:    j.Replicas(),
		MaxBytes:    maxBytes,
		DenyDelete:  true,
		DenyPurge:   true,
	})
	return &Outlet{js: j.JetStream(), stream: stream}, err
}

func allEvents(cluster string) string {
	subjects, _ := public.Filter{}.Subjects(cluster) // only a type can be wrong
	return subjects[0]
}

// ensure makes a stream, or applies MaxBytes to the one that exists.
func ensure(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return journal.AwaitStream(ctx, func() (jetstream.Stream, error) { return findOrCreate(ctx, js, config) })
}

func findOrCreate(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, config.Name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		config.MaxBytes = cmp.Or(config.MaxBytes, DefaultMaxBytes)
		stream, err = js.CreateStream(ctx, config)
	case err == nil && config.MaxBytes != 0 && config.MaxBytes != stream.CachedInfo().Config.MaxBytes:
		resized := stream.CachedInfo().Config
		resized.MaxBytes = config.MaxBytes
		stream, err = js.UpdateStream(ctx, resized)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w; check that NATS has room for --events-size and that this user may use its API", config.Name, err)
	}
	return stream, nil
}

// End asks the stream's leader. It looks back past messages that no relay sent.
func (o *Outlet) End(ctx context.Context) (End, error) {
	info, err := o.stream.Info(ctx)
	if err != nil {
		return End{}, fmt.Errorf("find the last public event: %w", err)
	}
	end := End{Seq: info.State.LastSeq}
	for seq := end.Seq; seq >= max(info.State.FirstSeq, 1); seq-- {
		message, err := o.stream.GetMsg(ctx, seq)
		if err != nil {
			return End{}, fmt.Errorf("read public event %d: %w", seq, err)
		}
		if json.Unmarshal([]byte(message.Header.Get(headerPlace)), &end.Place) == nil {
			break
		}
	}
	return end, nil
}

// Publish stores an event if the stream still ends at after. Whatever the
// error, the event may or may not be there; End tells.
func (o *Outlet) Publish(ctx context.Context, after End, event public.Event, from Place) (End, error) {
	body, err := event.Marshal()
	if err != nil {
		return after, err
	}
	place, err := json.Marshal(from)
	if err != nil {
		return after, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message := &nats.Msg{Subject: event.NATSSubject(), Data: body, Header: nats.Header{
		"Content-Type": {public.ContentType}, headerPlace: {string(place)},
	}}
	ack, err := o.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequence(after.Seq), jetstream.WithRetryAttempts(0))
	if err != nil {
		return after, fmt.Errorf("publish event %s: %w", event.ID, err)
	}
	return End{Seq: ack.Sequence, Place: from}, nil
}
