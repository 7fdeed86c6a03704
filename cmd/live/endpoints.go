package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/replank/replank/state"
)

const (
	headerTimeout = 10 * time.Second
	readyTimeout  = 5 * time.Second
)

// listen takes the port at once, and returns the task that serves it.
func (p *process) listen() (task, error) {
	listener, err := net.Listen("tcp", p.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve health and metrics: %w; pass another --listen", err)
	}
	p.Logger.Info("serving /healthz, /readyz and /metrics", "address", listener.Addr().String())
	server := &http.Server{Handler: p.endpoints(), ReadHeaderTimeout: headerTimeout}
	return func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve health and metrics: %w", err)
		}
		return nil
	}, nil
}

func (p *process) endpoints() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.registry, promhttp.HandlerOpts{}))
	// An outage elsewhere does not fail liveness, since a restart would not end it.
	mux.Handle("GET /healthz", probe(func(context.Context) error { return p.alive() }))
	mux.Handle("GET /readyz", probe(p.ready))
	return mux
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// alive allows for a log that is being opened, or opened again.
func (p *process) alive() error {
	if s := p.session.Load(); s != nil {
		return s.log.Err()
	}
	return nil
}

// ready says why nothing could be decided on this process's view now.
func (p *process) ready(ctx context.Context) (err error) {
	s := p.session.Load()
	if s == nil {
		return errors.New("the log is being opened")
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if err := s.sync(ctx); err != nil {
		return fmt.Errorf("the view is not current: %w", err)
	}
	s.log.Read(func(v *state.View) {
		if problem := v.Stale(); problem != "" {
			err = errors.New(problem)
		}
	})
	return err
}
