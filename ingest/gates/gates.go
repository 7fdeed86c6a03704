// Package gates asks Prometheus the queries that policies gate rollouts on.
//
// It fails closed: whatever keeps a query from a clear answer gives a result
// with a problem, which does not pass. The address comes from the operator of
// Replank and never from a policy, so writing a policy cannot make it call elsewhere.
package gates

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/replank/replank/events"
)

// Gate is one gate of one policy.
type Gate struct {
	Policy, Name, Query string
	// Active says that one of the policy's nodes is drifted or draining. Only then is the gate asked.
	Active bool
}

func (g Gate) ref() events.Ref { return (&events.GateResult{Policy: g.Policy, Name: g.Name}).Ref() }

// WantedBy lists the gates of the policies, in order.
func WantedBy(policies []*events.Policy, pools []*events.NodePool, nodes []*events.Node, claims []*events.NodeClaim) []Gate {
	busy := map[string]bool{}
	for _, claim := range claims {
		busy[claim.Pool] = busy[claim.Pool] || claim.Drift != ""
	}
	for _, node := range nodes {
		busy[node.Pool()] = busy[node.Pool()] || node.Marks.Draining
	}
	var gates []Gate
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(policy.Spec.NodePoolSelector)
		active := slices.ContainsFunc(pools, func(pool *events.NodePool) bool {
			return busy[pool.Name] && (slices.Contains(policy.Spec.NodePools, pool.Name) || err == nil && selector.Matches(labels.Set(pool.Labels)))
		})
		for _, gate := range policy.Spec.Rollout.Gates {
			gates = append(gates, Gate{Policy: policy.Name, Name: gate.Name, Query: gate.Query, Active: active})
		}
	}
	slices.SortStableFunc(gates, func(a, b Gate) int { return cmp.Compare(a.ref().Key, b.ref().Key) })
	return slices.CompactFunc(gates, func(a, b Gate) bool { return a.ref() == b.ref() })
}

// Watcher keeps the results of the wanted gates fresh.
type Watcher struct {
	server  *prometheus
	report  func([]events.Fact)
	results map[events.Ref]*events.GateResult

	wanted chan []Gate
	last   []Gate
	told   bool
}

// New returns a watcher that calls report with all results whenever it has
// asked. With no address, every result is a problem that says so.
func New(address string, known []events.Fact, report func([]events.Fact)) (*Watcher, error) {
	server, err := newPrometheus(address)
	if err != nil {
		return nil, err
	}
	w := &Watcher{server: server, report: report, results: map[events.Ref]*events.GateResult{}, wanted: make(chan []Gate, 1)}
	for _, fact := range known {
		if result, ok := fact.(*events.GateResult); ok {
			w.results[result.Ref()] = result
		}
	}
	return w, nil
}

// Want sets the gates, and has them asked at once if they differ from the last. It never blocks, and is for one goroutine.
func (w *Watcher) Want(gates []Gate) {
	if w.told && slices.Equal(gates, w.last) {
		return
	}
	w.last, w.told = gates, true
	select {
	case <-w.wanted:
	default:
	}
	w.wanted <- gates
}

// Run returns when the context ends.
func (w *Watcher) Run(ctx context.Context) {
	var gates []Gate
	var refresh <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case gates = <-w.wanted:
		case <-refresh:
		}
		refresh = time.After(events.GateRefresh)
		if facts := w.round(ctx, gates); ctx.Err() == nil {
			w.report(facts)
		}
	}
}

// round asks the active gates side by side, so that a slow one does not make the others stale.
func (w *Watcher) round(ctx context.Context, gates []Gate) []events.Fact {
	results := make([]*events.GateResult, len(gates))
	var queries sync.WaitGroup
	for i, gate := range gates {
		if gate.Active {
			queries.Go(func() { results[i] = w.server.ask(ctx, gate) })
		} else if last := w.results[gate.ref()]; last != nil && last.Query == gate.Query {
			results[i] = last
		}
	}
	queries.Wait()
	clear(w.results)
	var facts []events.Fact
	for _, result := range results {
		if result != nil {
			w.results[result.Ref()] = result
			facts = append(facts, result)
		}
	}
	return facts
}
