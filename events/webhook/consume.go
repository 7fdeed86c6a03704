package webhook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
)

const (
	// consumerName does not depend on the URL, so a corrected one gets the backlog.
	consumerName = "webhook"
	longestRetry = 5 * time.Minute
	// pullWait is how long one request for an event stays open.
	pullWait = 30 * time.Second
)

// Subscribe finds or makes the sink's place in the stream. A new one starts at the end.
func (s *Sink) Subscribe(ctx context.Context, js jetstream.JetStream, cluster string) (jetstream.Consumer, error) {
	subjects, err := s.Filter.Subjects(cluster)
	if err != nil {
		return nil, err
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, outlet.StreamName(cluster), jetstream.ConsumerConfig{
		Durable: consumerName, FilterSubjects: subjects, DeliverPolicy: jetstream.DeliverNewPolicy,
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: 2 * postTimeout, MaxAckPending: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe the webhook to stream %s: %w", outlet.StreamName(cluster), err)
	}
	return consumer, nil
}

// Run delivers until the context ends or NATS fails. Several may share a consumer.
func (s *Sink) Run(ctx context.Context, consumer jetstream.Consumer) error {
	messages, err := consumer.Messages(jetstream.PullMaxMessages(1), jetstream.PullExpiry(pullWait))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err == nil {
			err = s.deliver(ctx, message)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Sink) deliver(ctx context.Context, message jetstream.Msg) error {
	event, err := public.Unmarshal(message.Data())
	if err != nil && !errors.Is(err, public.ErrUnknownType) || event.ID == "" {
		return s.drop(message, event, err)
	}
	err = s.post(ctx, event.ID, message.Data())
	refused := &refusal{}
	switch {
	case err == nil:
		s.Report(Delivered)
		return message.Ack()
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), message.Nak())
	case errors.As(err, &refused) && refused.final():
		return s.drop(message, event, err)
	}
	delay := min(max(s.backoff(message), refused.retryAfter), longestRetry)
	s.Report(Failed)
	s.Logger.Warn("the webhook did not take an event; later ones wait for it", "host", s.host, "event", event.ID, "error", err, "retry", delay)
	return message.NakWithDelay(delay)
}

func (s *Sink) drop(message jetstream.Msg, event public.Event, why error) error {
	s.Report(Dropped)
	s.Logger.Error("an event will not be delivered to the webhook", "host", s.host, "event", event.ID, "error", why)
	return message.Term()
}

// backoff doubles with each attempt. NATS counts them, so a restart does not reset it.
func (s *Sink) backoff(message jetstream.Msg) time.Duration {
	const maxDoublings = 16
	meta, err := message.Metadata()
	if err != nil {
		return s.firstRetry
	}
	return s.firstRetry << min(meta.NumDelivered-1, maxDoublings)
}
