package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/ingest/watch"
)

// Role is one of the four parts of the controller.
type Role string

// The roles.
const (
	Ingest    Role = "ingest"
	Projector Role = "projector"
	Decider   Role = "decider"
	Actuator  Role = "actuator"
)

// Roles is a set of them.
type Roles []Role

// AllRoles is what one process runs by default.
var AllRoles = Roles{Ingest, Projector, Decider, Actuator}

// ParseRoles reads the values of --role.
func ParseRoles(names []string) (Roles, error) {
	var roles Roles
	for _, name := range names {
		if roles = append(roles, Role(name)); !AllRoles.Has(Role(name)) {
			return nil, fmt.Errorf("--role: %q is not one of %s", name, AllRoles)
		}
	}
	if len(roles) == 0 {
		return nil, fmt.Errorf("--role: name at least one of %s", AllRoles)
	}
	return roles, nil
}

// Has reports whether the set includes a role.
func (r Roles) Has(role Role) bool { return slices.Contains(r, role) }

// NeedCluster reports whether any of the roles talks to Kubernetes.
func (r Roles) NeedCluster() bool { return r.Has(Ingest) || r.Has(Actuator) }

func (r Roles) String() string {
	names := make([]string, len(r))
	for i, role := range r {
		names[i] = string(role)
	}
	return strings.Join(names, ",")
}

// Options configures Run.
type Options struct {
	Roles Roles
	// Log's Project, Observe and Logger, and its journal's Writer and Create, are set by Run.
	Log LogOptions
	// Config is needed if the roles need a cluster.
	Config *rest.Config
	// Catalog, AWS and Prometheus are those of watch.Options.
	Catalog    string
	AWS        bool
	Prometheus string
	// Listen is the address of the health and metrics endpoints. Empty turns them off.
	Listen  string
	Version string
	Logger  *slog.Logger
}

// process is one run of some roles.
type process struct {
	Options
	log     *Log
	metrics *metrics
	// listing is closed once the view cannot be left over from an earlier run:
	// at once, unless this process has the ingest role.
	listing chan struct{}
}

// Run runs the roles until the context ends, and then returns nil. It waits out
// outages of NATS and the API server, except at its start. It returns an error
// when the log is full or cannot be followed.
func Run(ctx context.Context, options Options) error {
	p := &process{Options: options, metrics: newMetrics(options.Version), listing: make(chan struct{})}
	host, _ := os.Hostname() // only a label
	p.Log.Journal.Writer = fmt.Sprintf("%s/%d", host, os.Getpid())
	p.Log.Journal.Create, p.Log.Project, p.Log.Observe, p.Log.Logger = true, p.Roles.Has(Projector), p.observe, p.Logger
	var err error
	if p.log, err = OpenLog(ctx, p.Log); err != nil {
		return unlessEnded(ctx, err)
	}
	return errors.Join(unlessEnded(ctx, p.run(ctx)), p.log.Close())
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (p *process) run(ctx context.Context) error {
	tasks, err := p.prepare(ctx)
	if err != nil {
		return err
	}
	cursor, _ := p.log.Position()
	p.Logger.Info("started", "version", p.Version, "roles", p.Roles.String(), "epoch", p.log.Journal.Epoch(), "pack", cursor.Seq)
	group, running := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(running) })
	}
	if err = group.Wait(); ctx.Err() != nil {
		p.Logger.Info("stopped")
	}
	return err
}

// task runs until its context ends or it fails for good.
type task func(context.Context) error

// prepare finds everything that is wrong with the set-up before any role starts.
func (p *process) prepare(ctx context.Context) ([]task, error) {
	tasks := []task{p.watchLog}
	if p.Roles.NeedCluster() {
		if err := watch.Preflight(ctx, p.Config); err != nil {
			return nil, err
		}
	}
	if p.Roles.Has(Ingest) {
		if err := p.checkIngestFlags(); err != nil {
			return nil, err
		}
		tasks = append(tasks, p.ingest)
	} else {
		close(p.listing)
	}
	workers, err := p.workers(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range workers {
		tasks = append(tasks, func(ctx context.Context) error { return p.drive(ctx, w) })
	}
	if p.Roles.Has(Projector) {
		p.metrics.registry.MustRegister(viewCollector{log: p.log, now: time.Now})
	}
	if p.Listen == "" {
		return tasks, nil
	}
	serve, err := p.listen()
	return append(tasks, serve), err
}

const (
	usageInterval = 15 * time.Second
	// nearlyFull is the percentage of the log's limit at which a warning is given.
	nearlyFull = 80
)

// watchLog ends the run if the follower stops, and measures the log meanwhile.
func (p *process) watchLog(ctx context.Context) error {
	for warned := false; ; {
		if usage, err := p.log.Journal.Usage(ctx); err == nil {
			cursor, _ := p.log.Position()
			p.metrics.measureLog(usage, cursor.Seq)
			if !warned && usage.Limit > 0 && usage.Bytes*100 >= usage.Limit*nearlyFull {
				warned = true
				p.Logger.Warn("the log is nearly full, and replank stops when it is; raise --log-size", "bytes", usage.Bytes, "limit", usage.Limit)
			}
		}
		select {
		case <-p.log.Done():
			return p.log.Err()
		case <-ctx.Done():
			return nil
		case <-time.After(usageInterval):
		}
	}
}
