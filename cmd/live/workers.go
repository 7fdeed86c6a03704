package live

import (
	"context"
	"time"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/actuate/kube"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/ingest/watch"
)

// parallelWrites is how many requests the actuator has in flight.
const parallelWrites = 32

// realCluster reads through ingest's trimming, so that the actuator's fresh reads mean what facts mean.
type realCluster struct {
	actuate.Reader
	actuate.Writer
}

// now is the clock as records keep it, so that a step and its replay see the same value.
func now() time.Time { return time.Now().UTC() }

func (s *session) workers(ctx context.Context) (workers []worker, err error) {
	if s.Roles.Has(Decider) {
		decider := decide.NewWorker(s.log, decide.Options{Version: s.Version})
		workers = append(workers, worker{Decider, func(ctx context.Context) (time.Time, error) { return decider.Step(ctx, now()) }})
	}
	if !s.Roles.Has(Actuator) {
		return workers, nil
	}
	reader, err := watch.NewReader(s.Config)
	if err != nil {
		return nil, err
	}
	writer, err := kube.NewWriter(s.Config)
	if err != nil {
		return nil, err
	}
	if err := writer.Preflight(ctx); err != nil {
		return nil, err
	}
	actuator := actuate.NewWorker(s.log, realCluster{reader, writer}, actuate.Options{Parallel: parallelWrites, Now: now})
	return append(workers, worker{Actuator, actuator.Step}), nil
}
