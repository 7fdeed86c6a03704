package live

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// gauge is one metric that is read off the view.
type gauge struct {
	*prometheus.Desc
	labels int
}

func describe(name, help string, labels ...string) gauge {
	return gauge{prometheus.NewDesc(metricPrefix+name, help, labels, nil), len(labels)}
}

var (
	poolNodes     = describe("nodepools_nodes", "Nodes.", "nodepool")
	poolDrifted   = describe("nodepools_drifted_nodes", "Nodes whose claim is drifted.", "nodepool")
	poolOldest    = describe("nodepools_oldest_drift_seconds", "How long the longest-drifted node has been so.", "nodepool")
	poolCost      = describe("nodepools_cost_total", "Dollars an hour for the nodes whose price is known.", "nodepool")
	poolLaunching = describe("nodepools_launching_nodes", "Replacements that are ordered and not yet in use.", "nodepool")
	poolDraining  = describe("nodepools_nodes_consuming_budgets", "Drains whose pods are not yet all Ready again.", "nodepool", "reason")
	poolEnforced  = describe("nodepools_enforced", "1 if the pool is handed over and a valid policy says Enforce.", "nodepool")
	poolPaused    = describe("nodepools_paused", "1 if the pool is paused, aborted or suspended.", "nodepool")
	poolHalted    = describe("nodepools_halted", "1 if the pool's rollout has halted itself.", "nodepool")
	eligibleNodes = describe("voluntary_disruption_eligible_nodes", "Nodes that have a reason to go and are waiting.", "nodepool", "reason")
	blockedNodes  = describe("voluntary_disruption_blocked_nodes", "Nodes that should go and that more than a limit holds.", "nodepool", "cause")
	sourceHealthy = describe("source_healthy", "1 if a source of facts is in sync.", "source")
)

// viewCollector reads gauges at each scrape, in one pass over the nodes.
type viewCollector struct {
	// read lends no view while the process has none to report on.
	read func(func(*state.View))
	now  func() time.Time
}

// Describe sends nothing, since the series come and go with the pools.
func (viewCollector) Describe(chan<- *prometheus.Desc) {}

func (c viewCollector) Collect(out chan<- prometheus.Metric) {
	values := readings{}
	c.read(func(v *state.View) {
		values.readPools(v)
		values.readNodes(v, c.now())
		values.readCommands(v)
	})
	for s, value := range values {
		out <- prometheus.MustNewConstMetric(s.Desc, prometheus.GaugeValue, value, s.values[:s.labels]...)
	}
}

type series struct {
	gauge
	values [2]string
}

func (g gauge) of(values ...string) (s series) {
	s.gauge = g
	copy(s.values[:], values)
	return s
}

type readings map[series]float64

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (r readings) readPools(v *state.View) {
	for _, pool := range v.Pools.All() {
		for _, g := range []gauge{poolNodes, poolDrifted, poolOldest, poolCost, poolLaunching} {
			r[g.of(pool.Name)] = 0
		}
		authority, rollout := v.Authority(pool.Name), v.Rollouts.Get(pool.Name)
		r[poolEnforced.of(pool.Name)] = oneIf(authority.Fault == nil && authority.Observed == nil)
		r[poolPaused.of(pool.Name)] = oneIf(authority.Paused != nil)
		r[poolHalted.of(pool.Name)] = oneIf(rollout != nil && rollout.Halt != nil)
	}
	r[sourceHealthy.of(events.SourceCluster)] = 0
	for _, source := range v.Sources.All() {
		r[sourceHealthy.of(source.Name)] = oneIf(source.Problem == "")
	}
}

func (r readings) readNodes(v *state.View, now time.Time) {
	for _, node := range v.Nodes.All() {
		pool := node.Pool()
		if pool == "" {
			continue
		}
		r[poolNodes.of(pool)]++
		if price, known := v.PriceOf(node); known {
			r[poolCost.of(pool)] += price.Dollars()
		}
		if claim := v.ClaimOf(node); claim != nil && claim.Drift != "" {
			r[poolDrifted.of(pool)]++
			if !claim.Drifted.IsZero() {
				r[poolOldest.of(pool)] = max(r[poolOldest.of(pool)], now.Sub(claim.Drifted).Seconds())
			}
		}
		if refusal := v.Refusals.Get(node.Name); refusal != nil && refusal.Wants != "" {
			r[eligibleNodes.of(pool, string(refusal.Wants))]++
			if refusal.Blocked {
				r[blockedNodes.of(pool, refusal.Reason)]++
			}
		}
	}
}

func (r readings) readCommands(v *state.View) {
	for _, launch := range v.Launches.All() {
		r[poolLaunching.of(launch.Machine.Pool)] += oneIf(!launch.Withdrawn)
	}
	for _, drain := range v.Drains.All() {
		r[poolDraining.of(drain.Pool, string(drain.Reason))] += oneIf(drain.Settled.IsZero())
	}
}
