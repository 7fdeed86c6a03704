package live

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

// Names and labels follow Karpenter's where it has the like. No label names a node or a pod.
const metricPrefix = "replank_"

// metrics holds what a process counts as it happens. The projector adds a viewCollector.
type metrics struct {
	registry *prometheus.Registry

	decisions, cancelled, disrupted *prometheus.CounterVec
	launches, withdrawn             *prometheus.CounterVec
	evictions, repeatEvictions      *prometheus.CounterVec
	halts, stepErrors               *prometheus.CounterVec
	predicted, saved                *prometheus.GaugeVec
	stepDuration                    *prometheus.HistogramVec
	junk                            prometheus.Counter
	logBytes, logLimit, logLag      prometheus.Gauge

	active                             *prometheus.GaugeVec
	recoveries, deliveries             *prometheus.CounterVec
	snapshots, snapshotBytes, relayLag prometheus.Gauge
}

func newMetrics(version string) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(prometheus.WrapRegistererWithPrefix(metricPrefix, registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	gauge("build_info", "Always 1.", "version").WithLabelValues(version).Set(1)
	return &metrics{
		registry:        registry,
		decisions:       counter("voluntary_disruption_decisions_total", "Drains admitted.", "nodepool", "reason"),
		cancelled:       counter("voluntary_disruption_queue_failures_total", "Drains cancelled.", "nodepool", "reason", "cause"),
		disrupted:       counter("nodeclaims_disrupted_total", "NodeClaims deleted after a drain.", "nodepool", "reason"),
		launches:        counter("nodeclaims_launched_total", "Replacements ordered.", "nodepool", "reason"),
		withdrawn:       counter("nodeclaims_withdrawn_total", "Replacements withdrawn, with the failure if there was one.", "nodepool", "cause"),
		evictions:       counter("pods_eviction_requests_total", "Evictions accepted and refused.", "nodepool", "result"),
		repeatEvictions: counter("pods_repeat_evictions_total", "Evictions of a pod that succeeded one evicted in the same rollout or drain.", "nodepool"),
		halts:           counter("rollout_halts_total", "Rollouts that halted themselves.", "nodepool", "cause"),
		// A rollout can raise the bill, so these can fall.
		predicted:  gauge("plans_predicted_savings", "Dollars an hour that the plans ended since this process started promised to save.", "nodepool"),
		saved:      gauge("plans_actual_savings", "Dollars an hour that those plans saved.", "nodepool"),
		stepErrors: counter("step_errors_total", "Steps that failed and were tried again.", "role"),
		stepDuration: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "step_duration_seconds", Help: "Time of one step of the decider or the actuator.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, []string{"role"}),
		junk:     counter("log_junk_total", "Messages skipped because no writer of the log sent them.").WithLabelValues(),
		logBytes: gauge("log_bytes", "Size of the log before compression.").WithLabelValues(),
		logLimit: gauge("log_limit_bytes", "Size at which the log is full.").WithLabelValues(),
		logLag:   gauge("log_lag_packs", "Packs of the log that this process has yet to fold.").WithLabelValues(),

		active:        gauge("role_active", "1 while this process does a role's work, and 0 while it stands by.", "role"),
		recoveries:    counter("log_recoveries_total", "Times that the log had to be opened again.", "cause"),
		deliveries:    counter("webhook_attempts_total", "Attempts to post an event.", "result"),
		snapshots:     gauge("snapshots", "Snapshots kept.").WithLabelValues(),
		snapshotBytes: gauge("snapshot_bytes", "Their compressed size.").WithLabelValues(),
		relayLag:      gauge("relay_lag_packs", "Packs of the log whose public events are not out yet.").WithLabelValues(),
	}
}

func (m *metrics) measureLog(usage journal.Usage, folded events.Seq) {
	m.logBytes.Set(float64(usage.Bytes))
	m.logLimit.Set(float64(usage.Limit))
	m.logLag.Set(lag(usage, folded))
}

func lag(usage journal.Usage, at events.Seq) float64 {
	return float64(usage.Last - min(at, usage.Last))
}

// count takes the view from before the event's pack, by which it leaves out repeated outcomes.
func (m *metrics) count(v *state.View, event events.Event) {
	switch e := event.(type) {
	case *events.DrainAdmitted:
		m.decisions.WithLabelValues(e.Pool, string(e.Reason)).Inc()
	case *events.DrainCancelled:
		if d := v.Drains.Get(e.Command); d != nil && d.Active() {
			m.cancelled.WithLabelValues(d.Pool, string(d.Reason), e.Why.Reason).Inc()
		}
	case *events.ClaimDeleted:
		if d := v.Drains.Get(e.Command); d != nil && d.Deleted.IsZero() {
			m.disrupted.WithLabelValues(d.Pool, string(d.Reason)).Inc()
		}
	case *events.LaunchOrdered:
		m.launches.WithLabelValues(e.Machine.Pool, string(e.Reason)).Inc()
	case *events.LaunchWithdrawn:
		if l := v.Launches.Get(e.Claim); l != nil && !l.Withdrawn {
			m.withdrawn.WithLabelValues(l.Machine.Pool, string(e.Failure)).Inc()
		}
	case *events.PodEvicted:
		if move := v.Moves.Get(e.UID); move != nil && move.Evicted.IsZero() {
			m.evictions.WithLabelValues(move.Pool, "accepted").Inc()
			if v.MoveTo(&events.Pod{UID: e.UID}) != nil {
				m.repeatEvictions.WithLabelValues(move.Pool).Inc()
			}
		}
	case *events.MoveRefused:
		if d := v.Drains.Get(e.Command); d != nil {
			m.evictions.WithLabelValues(d.Pool, "refused").Inc()
		}
	case *events.RolloutHalted:
		m.halts.WithLabelValues(e.Pool, e.Reason).Inc()
	case *events.PlanEnded:
		if plan := v.Plans.Get(e.Plan); plan != nil {
			m.predicted.WithLabelValues(plan.Pool).Add(e.Predicted.Dollars())
			m.saved.WithLabelValues(plan.Pool).Add(e.Saved.Dollars())
		}
	}
}
