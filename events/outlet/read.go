package outlet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/public"
)

// Query chooses the events to read.
type Query struct {
	Cluster string
	public.Filter
	// Since leaves out the events that were published before it.
	Since time.Time
	// Follow waits for more at the end.
	Follow bool
}

// Read calls each with the events in order, as they are stored. It works on the
// stream and on its mirror, and leaves nothing behind.
func Read(ctx context.Context, conn *nats.Conn, q Query, each func(event []byte) error) error {
	consumer, err := q.consumer(ctx, conn)
	if err != nil {
		return err
	}
	left := consumer.CachedInfo().NumPending
	if left == 0 && !q.Follow {
		return nil
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ; left > 0 || q.Follow; left-- {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := each(message.Data()); err != nil {
			return err
		}
		if meta, err := message.Metadata(); err == nil {
			left = min(left, meta.NumPending+1) // old events may have made room meanwhile
		}
	}
	return nil
}

func (q Query) consumer(ctx context.Context, conn *nats.Conn) (jetstream.Consumer, error) {
	if err := journal.CheckCluster(q.Cluster); err != nil {
		return nil, err
	}
	subjects, err := q.Subjects(q.Cluster)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	name := StreamName(q.Cluster)
	stream, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("NATS has no stream %s for this user; check --cluster, and that a projector has run", name)
	} else if err != nil {
		return nil, fmt.Errorf("open stream %s: %w; check that this user may read it", name, err)
	}
	config := jetstream.OrderedConsumerConfig{FilterSubjects: subjects, InactiveThreshold: time.Minute}
	if !q.Since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &q.Since
	}
	return stream.OrderedConsumer(ctx, config)
}
