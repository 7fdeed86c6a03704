package live

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/webhook"
	"github.com/replank/replank/state/history/index"
	"github.com/replank/replank/state/keep"
)

// Subscribers says what the projector does with the public events.
type Subscribers struct {
	// MaxBytes is that of outlet.Open.
	MaxBytes int64
	// Mirror is a user of the subscribers' account on an outside NATS, whose
	// address and TLS files are the log's. Without one, no mirror is made there.
	Mirror journal.Address
	// Webhook is off without a URL. Its Report and Logger are set by Run.
	Webhook webhook.Options
}

func (p *process) prepareSubscribers() (err error) {
	if options := p.Subscribers.Webhook; options.URL != "" {
		options.Logger = p.Logger
		options.Report = func(r webhook.Result) { p.metrics.deliveries.WithLabelValues(string(r)).Inc() }
		if p.sink, err = webhook.New(options); err != nil {
			return err
		}
	}
	switch user := p.Subscribers.Mirror; {
	case p.storage.server != nil:
		p.mirror, err = p.storage.server.ConnectMirror()
	case user.User != "" || user.Creds != "":
		address := p.Log.NATS
		address.User, address.Password, address.Creds = user.User, user.Password, user.Creds
		p.mirror, err = journal.Connect(address, p.Logger)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("the subscribers' account, with NATS_MIRROR_USER or --nats-mirror-creds: %w", err)
	}
	p.storage.onClose(p.mirror.Close)
	return nil
}

// addProjector makes the streams at once, so that a fault in the set-up shows at the start.
// A standby keeps its own store and index, but leaves the log and the events to the active one.
func (s *session) addProjector(ctx context.Context) error {
	if _, err := s.openOutlet(ctx); err != nil {
		return err
	}
	s.tasks = append(s.tasks, index.Keeper{Journal: s.log.Journal, DataDir: s.Log.DataDir, Logger: s.Logger}.Run)
	work := []task{func(ctx context.Context) error {
		return s.persist(ctx, "the events are not being relayed, nor the log trimmed", s.keep)
	}}
	if s.sink != nil {
		if _, err := s.subscribeSink(ctx); err != nil {
			return err
		}
		work = append(work, func(ctx context.Context) error { return s.persist(ctx, "the webhook has stopped", s.deliver) })
	}
	s.addRole(Projector, func(ctx context.Context) error { return together(ctx, work...) })
	return nil
}

func (s *session) openOutlet(ctx context.Context) (*outlet.Outlet, error) {
	o, err := outlet.Open(ctx, s.log.Journal, s.Subscribers.MaxBytes)
	if err == nil && s.mirror != nil {
		if err = o.Mirror(ctx, s.mirror); err != nil {
			err = fmt.Errorf("the subscribers' account: %w", err)
		}
	}
	return o, err
}

func (s *session) keep(ctx context.Context) error {
	o, err := s.openOutlet(ctx)
	if err != nil {
		return err
	}
	return keep.Run(ctx, s.log.Journal, keep.Options{
		Outlet: o, Projection: s.log.Copy, Logger: s.Logger,
		Relayed: func(seq events.Seq) { s.relayed.Store(uint64(seq)) },
		Kept: func(kept keep.Status) {
			s.metrics.snapshots.Set(float64(kept.Snapshots))
			s.metrics.snapshotBytes.Set(float64(kept.SnapshotBytes))
		},
	})
}

func (s *session) subscribeSink(ctx context.Context) (jetstream.Consumer, error) {
	return s.sink.Subscribe(ctx, s.log.Journal.JetStream(), s.log.Journal.Cluster())
}

func (s *session) deliver(ctx context.Context) error {
	consumer, err := s.subscribeSink(ctx)
	if err != nil {
		return err
	}
	return s.sink.Run(ctx, consumer)
}
