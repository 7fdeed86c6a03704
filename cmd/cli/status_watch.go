package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/watch"
	"github.com/replank/replank/state"
)

const (
	// refreshEvery is the pause between two looks, and estimateEvery that between two estimates.
	refreshEvery  = time.Second
	estimateEvery = 30 * time.Second
)

// mirror is a cluster's facts, kept current by a watch.
type mirror struct {
	mu   sync.Mutex
	view *state.View
}

func (m *mirror) emit(_ context.Context, lane events.Lane, records []events.Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.view.Apply(events.Pack{Seq: m.view.Seq() + 1, Lane: lane, Records: records})
	return nil
}

func (m *mirror) facts() (facts []events.Fact, stale string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view.Facts(), m.view.Stale()
}

func watchStatus(cmd *cobra.Command, input *offline, pool string, f format) error {
	config, err := input.restConfig()
	if err != nil {
		return err
	}
	if err := watch.Preflight(cmd.Context(), config); err != nil {
		return err
	}
	cluster := &mirror{view: state.NewView()}
	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error {
		return watch.Run(ctx, watch.Options{Config: config, Catalog: input.catalog, Emit: cluster.emit, Logger: slog.New(slog.DiscardHandler)})
	})
	group.Go(func() error { return follow(ctx, cluster, pool, &screen{out: cmd.OutOrStdout(), format: f}) })
	return group.Wait()
}

func follow(ctx context.Context, cluster *mirror, pool string, s *screen) error {
	var finishes map[string]time.Time
	var estimated time.Time
	for listed := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refreshEvery):
		}
		facts, stale := cluster.facts()
		if listed = listed || stale == ""; !listed {
			continue
		}
		m := moment{facts: facts, now: time.Now().UTC().Truncate(time.Second)}
		report := statusOf(m.view(), m.now, pool)
		if err := report.has(pool); err != nil {
			return err
		}
		if m.now.Sub(estimated) >= estimateEvery && slices.ContainsFunc(report.Pools, func(p poolProgress) bool { return p.Outdated > 0 && p.Stopped == "" }) {
			finishes, estimated = estimate(ctx, facts, report), m.now
		}
		report.Stale = stale
		report.expect(finishes)
		if err := s.show(report); err != nil {
			return err
		}
	}
}

// screen shows one report after another: in place on a terminal, and otherwise only what is new.
type screen struct {
	out    io.Writer
	format format
	// drawn is how many lines the terminal has of the last report, and told is what a pipe has of it.
	drawn int
	told  []string
}

func (s *screen) show(r statusReport) error {
	if width, height := terminalSize(s.out); width > 0 && s.format == asTable {
		return s.redraw(r, width, height)
	}
	lines := r.lines()
	news := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(s.told, line) })
	changed := !slices.Equal(lines, s.told)
	if s.told = lines; changed && s.format == asJSON {
		return json.NewEncoder(s.out).Encode(r)
	}
	for _, line := range news {
		if _, err := fmt.Fprintln(s.out, r.At.Format(time.RFC3339), printable(line)); err != nil {
			return err
		}
	}
	return nil
}

// redraw cuts the report to the terminal, since a line that wraps or scrolls away cannot be drawn over.
func (s *screen) redraw(r statusReport, width, height int) error {
	var text, frame strings.Builder
	p := newPage(&text)
	r.print(p)
	if err := p.Flush(); err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	if room := max(height-1, 2); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more lines", len(lines)-room+1))
	}
	if s.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", s.drawn)
	}
	for _, line := range lines {
		fmt.Fprintf(&frame, "%.*s\n", width-1, line)
	}
	s.drawn = len(lines)
	_, err := io.WriteString(s.out, frame.String())
	return err
}

// lines is the report as statements that each stand alone in a log.
func (r statusReport) lines() []string {
	var lines []string
	if r.Stale != "" {
		lines = append(lines, "this may be out of date: "+r.Stale)
	}
	for _, pool := range r.Pools {
		line := fmt.Sprintf("nodepool %s: %d of %d nodes up to date", pool.Name, pool.Done, pool.Done+pool.Outdated)
		if phase := cmp.Or(pool.Stopped, pool.Phase); phase != "" {
			line += ", " + phase
		}
		if !pool.Finish.IsZero() {
			line += ", finish about " + pool.Finish.Format(time.RFC3339)
		}
		lines = append(lines, line)
	}
	for _, f := range r.InFlight {
		parts := []string{f.Phase, f.Image, counted(f.Pods, "pod"), f.Blocker}
		lines = append(lines, "node "+f.Node+": "+strings.Join(slices.DeleteFunc(parts, isEmpty), ", "))
	}
	for _, refusal := range r.Blocked {
		lines = append(lines, "node "+refusal.Node+": Blocked, "+refusal.Message)
	}
	return lines
}
