package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/webhook"
	"github.com/replank/replank/ingest/watch"
	"github.com/replank/replank/state"
)

// Options configures Run.
type Options struct {
	Roles Roles
	// Log's Project, Observe and Logger, and its journal's Writer, Create and KeepSize, are set by Run.
	Log LogOptions
	// Config is needed if the roles need a cluster, and for leases.
	Config *rest.Config
	// LeaseNamespace is empty if every role is to work at once, with no lease.
	LeaseNamespace string
	// Catalog, AWS and Prometheus are those of watch.Options.
	Catalog     string
	AWS         bool
	Prometheus  string
	Subscribers Subscribers
	// Listen is the address of the health and metrics endpoints. Empty turns them off.
	Listen  string
	Version string
	Logger  *slog.Logger
}

// process is one run of some roles.
type process struct {
	Options
	storage *storage
	metrics *metrics
	// leases, mirror and sink are nil if they are not asked for.
	leases *leases
	mirror *nats.Conn
	sink   *webhook.Sink
	// Tests replace these: watch.Run, and the clock of the gauges.
	watch func(context.Context, watch.Options) error
	now   func() time.Time
	// active says which roles are at work and not standing by.
	active map[Role]*atomic.Bool
	// session is nil while the log is being opened.
	session atomic.Pointer[session]
}

func newProcess(options Options) *process {
	p := &process{Options: options, metrics: newMetrics(options.Version), watch: watch.Run, now: time.Now, active: map[Role]*atomic.Bool{}}
	for _, role := range AllRoles {
		p.active[role] = new(atomic.Bool)
	}
	host, _ := os.Hostname() // only a label
	p.Log.Journal.Writer = fmt.Sprintf("%s/%d", host, os.Getpid())
	p.Log.Journal.Create, p.Log.Project, p.Log.Observe, p.Log.Logger = true, p.Roles.Has(Projector), p.observe, p.Logger
	p.Log.Journal.KeepSize = !p.Log.Project
	p.metrics.registry.MustRegister(viewCollector{read: p.readProjection, now: func() time.Time { return p.now() }})
	return p
}

// Run runs the roles until the context ends, and then returns nil. It waits out
// outages of NATS and the API server, except at its start, and takes up a log
// that has been lost or trimmed. It returns an error if the log cannot be followed.
func Run(ctx context.Context, options Options) (err error) {
	p := newProcess(options)
	if p.storage, err = openStorage(p.Log); err != nil {
		return err
	}
	if err = p.prepare(ctx); err == nil {
		err = p.run(ctx)
	}
	if ctx.Err() != nil {
		err = nil
		p.Logger.Info("stopped")
	}
	return errors.Join(err, p.storage.close())
}

// prepare finds what is wrong with the set-up before any role starts.
func (p *process) prepare(ctx context.Context) (err error) {
	if p.Roles.NeedCluster() {
		err = watch.Preflight(ctx, p.Config)
	}
	if err == nil && p.Roles.Has(Ingest) {
		err = p.checkIngestFlags()
	}
	if err == nil && p.Roles.Has(Projector) {
		err = p.prepareSubscribers()
	}
	if err == nil && p.LeaseNamespace != "" {
		p.leases, err = openLeases(ctx, p.Options)
	}
	return err
}

func (p *process) run(ctx context.Context) error {
	tasks := []task{p.sessions}
	if p.Listen != "" {
		serve, err := p.listen()
		if err != nil {
			return err
		}
		tasks = append(tasks, serve)
	}
	return together(ctx, tasks...)
}

// task runs until its context ends or it fails for good.
type task func(context.Context) error

// together returns the first failure, once all have ended.
func together(ctx context.Context, tasks ...task) error {
	group, running := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(running) })
	}
	return group.Wait()
}

// sessions opens the log again after each failure that this mends.
func (p *process) sessions(ctx context.Context) error {
	s, err := p.open(ctx)
	for err == nil {
		err = s.run(ctx)
		var broken *journal.BrokenError
		if !errors.As(err, &broken) || mendable[broken.Cause] == "" {
			break
		}
		p.metrics.recoveries.WithLabelValues(mendable[broken.Cause]).Inc()
		p.Logger.Error("the log cannot be followed from here; opening it again", "cause", broken.Finding())
		s, err = p.reopen(ctx)
	}
	return err
}

// mendable gives the metric's label for each failure after which a log can still be
// opened: as it is now, or from a snapshot. If there is none, the opening fails.
var mendable = map[error]string{journal.ErrRecreated: "recreated", journal.ErrLostTail: "lost_tail", journal.ErrTrimmed: "trimmed"}

func (p *process) reopen(ctx context.Context) (s *session, err error) {
	sleep(ctx, firstRetry)
	err = p.persist(ctx, "the log cannot be opened", func(ctx context.Context) (err error) {
		s, err = p.open(ctx)
		return err
	})
	return s, err
}

// readProjection lends the view only in the active projector, so that a sum over processes is right.
func (p *process) readProjection(use func(*state.View)) {
	if s := p.session.Load(); s != nil && p.active[Projector].Load() {
		s.log.Read(use)
	}
}

// longestPause bounds the doubling wait of persist.
const longestPause = time.Minute

// persist runs a task again after each failure that may pass. It returns nil only if the task does.
func (p *process) persist(ctx context.Context, what string, t task) error {
	for pause := firstRetry; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := t(ctx)
		if err == nil || fatal(err) || ctx.Err() != nil {
			return err
		}
		if time.Since(began) > longestPause {
			pause = firstRetry
		}
		p.Logger.Error(what+"; trying again", "error", err, "retry", pause)
		sleep(ctx, pause)
	}
}
