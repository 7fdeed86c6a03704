// Package watch keeps the log in step with a cluster, and with AWS and Prometheus.
//
// It emits only what differs from the log, so a restart or an idle cluster adds
// no facts. Each object's facts come in order; a state that was overtaken while
// an Emit was in flight is left out. The cluster's Source has a problem whenever
// the facts may be behind, and loses it only after they have caught up.
package watch

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/aws"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/gates"
	"github.com/replank/replank/ingest/trim"
)

// Options configures Run.
type Options struct {
	Config *rest.Config
	// Catalog is a file of instance types. With one, AWS is never called.
	Catalog string
	// AWS allows calls to AWS, with the SDK's default credentials, once there is an EC2NodeClass.
	AWS bool
	// Prometheus is the base URL that gates are asked at. Without one, no gate passes.
	Prometheus string
	// Known are the facts that the log holds. Those of kinds that ingest does not write are ignored.
	Known []events.Fact
	// Emit appends to the log. It is never called concurrently, and its error ends Run.
	Emit   func(context.Context, events.Lane, []events.Record) error
	Logger *slog.Logger
}

// Preflight tries every request that Run and a Reader will make.
func Preflight(ctx context.Context, config *rest.Config) error {
	client, err := cluster.New(config)
	if err == nil {
		_, err = client.Check(ctx, cluster.Continuously)
	}
	return err
}

// Run watches until the context ends, and then returns nil. A source that
// fails is reported in the log and tried again; only Emit's error is fatal.
func Run(ctx context.Context, options Options) error {
	logger := cmp.Or(options.Logger, slog.Default())
	client, err := cluster.New(options.Config)
	if err != nil {
		return err
	}
	types, err := catalog.Open(options.Catalog)
	if err != nil {
		return err
	}
	inbox := newInbox()
	e := &emitter{inbox: inbox, ledger: newLedger(options.Known), catalog: types, emit: options.Emit, logger: logger}
	if e.gates, err = gates.New(options.Prometheus, options.Known, inbox.setGates); err != nil {
		return err
	}

	// client-go logs through the context's logger.
	group, running := errgroup.WithContext(logr.NewContextWithSlogLogger(ctx, logger))
	start := func(run func(context.Context)) {
		group.Go(func() error { run(running); return nil })
	}
	if options.AWS && options.Catalog == "" {
		e.aws = aws.New(aws.Options{
			Known: options.Known, Market: types.Remember(options.Known), KubernetesVersion: client.Version, Report: inbox, Logger: logger,
		})
		start(e.aws.Run)
	} else {
		inbox.Images(nil, nil)
		inbox.Prices(nil, nil)
	}
	start(e.gates.Run)
	for _, kind := range trim.Kinds {
		start((&informer{kind: kind, client: client, inbox: inbox, logger: logger}).run)
	}
	group.Go(func() error { return e.run(running) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
