package outlet

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The subjects under which the subscribers' account imports the means to mirror.
const (
	MirrorAPI     = "replank-mirror.api"
	MirrorDeliver = "replank-mirror.deliver"
)

// Mirror makes a copy of the stream in the subscribers' account, which conn belongs to.
//
// NATS does not check reply subjects against permissions, so any user can get a
// message into any stream of its own account that listens on a subject. A mirror listens on none.
func (o *Outlet) Mirror(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return err
	}
	origin := o.stream.CachedInfo().Config
	_, err = ensure(ctx, js, jetstream.StreamConfig{
		Name:        origin.Name,
		Description: origin.Description,
		Mirror: &jetstream.StreamSource{
			Name: origin.Name, External: &jetstream.ExternalStream{APIPrefix: MirrorAPI, DeliverPrefix: MirrorDeliver},
		},
		// This serves plain subscriptions, which can span clusters.
		RePublish:   &jetstream.RePublish{Source: ">", Destination: ">"},
		Compression: origin.Compression,
		Replicas:    origin.Replicas,
		MaxBytes:    origin.MaxBytes,
		DenyDelete:  true,
		DenyPurge:   true,
	})
	return err
}
