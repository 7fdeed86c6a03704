package actuate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// taintWait lets a binding that the scheduler began before a taint land before the node is read.
const taintWait = time.Second

func inOrder(x, y *state.Drain) int { return x.Order - y.Order }

// drains takes each drain one step on, apart from its evictions, which go in rounds.
func (a *agenda) drains() {
	for _, d := range slices.SortedFunc(slices.Values(a.v.Drains.All()), inOrder) {
		n := a.v.Nodes.Get(d.Node)
		if n != nil && n.UID != d.NodeUID {
			n = nil
		}
		going := n == nil || a.v.Deleting(n)
		a.reconcileMoves(d)
		settled := a.settle(d, going)
		switch {
		case going && d.Active() && !d.Excluded.IsZero():
			a.note(&events.ClaimDeleted{Command: d.Command}) // the record of it was lost, or someone was quicker
		case going || !d.Deleted.IsZero():
			if settled && going {
				a.note(&events.DrainEnded{Command: d.Command})
			}
		case !d.Cancelled.IsZero():
			// Steering takes the marks off any node that no command owns. A taint that
			// was never recorded may still be on its way until the admission lapses.
			if n.Marks.Command != d.Command && (settled || a.over(d, false)) && (!d.Cordoned.IsZero() || a.passed(d.StartBy)) {
				a.attempt("reopen "+d.Command, a.confirmUndone(d))
			}
		default:
			a.advance(d, n, settled)
		}
	}
}

// settle frees a drain's slot once its pods are Ready elsewhere, and reports
// whether that was recorded before. An undone drain keeps it until its taint is known to be off.
func (a *agenda) settle(d *state.Drain, going bool) bool {
	if d.Settled.IsZero() && (going || d.Cancelled.IsZero()) && a.over(d, going) {
		a.note(&events.DrainSettled{Command: d.Command})
	}
	return !d.Settled.IsZero()
}

// confirmUndone ends a cancelled drain if the API server agrees that its marks are off.
func (w *Worker) confirmUndone(d *state.Drain) task {
	return func(ctx context.Context) ([]events.Event, error) {
		node, _, err := w.cluster.ReadNode(ctx, d.Node)
		if err != nil {
			return nil, fmt.Errorf("read node %s: %w", d.Node, err)
		}
		if node != nil && node.Marks.Command == d.Command {
			return nil, nil
		}
		return []events.Event{&events.DrainSettled{Command: d.Command}, &events.DrainEnded{Command: d.Command, Undone: true}}, nil
	}
}

// over reports whether a drain disturbs no pod any longer.
func (a *agenda) over(d *state.Drain, going bool) bool {
	seen := *d
	if going {
		seen.Deleted = a.now
	}
	arrived, recheck := stage.Arrived(a.v, &seen, a.now)
	a.passed(recheck)
	surging := slices.ContainsFunc(a.v.MovesOf(d.Command), func(m *state.Move) bool { return m.Evicted.IsZero() && m.Refused.IsZero() })
	// A drain that is over does not keep its slot for a pod that will never be Ready.
	return !surging && (arrived || !seen.Active() && a.passed(d.Progress.Add(a.pool(d.Pool).Spec.PodStartTimeout())))
}

func (a *agenda) advance(d *state.Drain, n *events.Node, settled bool) {
	pool := a.pool(d.Pool)
	want := events.Marks{Command: d.Command, Draining: true, Excluded: !d.Cordoned.IsZero() && !a.v.Occupied(n.Name) && !d.Kept()}
	switch {
	case d.Cordoned.IsZero() && n.Marks.Command == d.Command:
		a.note(&events.NodeCordoned{Command: d.Command})
	case !pool.acts:
	case d.Cordoned.IsZero():
		if !a.now.After(d.StartBy) && a.mirrored(d, pool) {
			a.attempt("cordon "+d.Command, a.cordon(d, pool))
		}
	case n.Marks.Command != d.Command:
		// The view is behind, or someone has taken our marks off. Only an admission puts them on.
	case n.Marks != want:
		a.mark(n, want)
	case !want.Excluded:
	case d.Excluded.IsZero():
		a.note(&events.NodeExcluded{Command: d.Command})
	case settled && a.passed(d.Excluded.Add(max(pool.Spec.LoadBalancerDelay(), taintWait))):
		a.attempt("delete "+d.Command, a.finish(d, pool, want, a.v.PodsOn(n.Name)))
	}
}

// mirrored reports whether the policy's status knows of a drain that a pace counts, so that a lost log cannot forget it.
func (a *agenda) mirrored(d *state.Drain, pool *poolCheck) bool {
	if d.Rollback || !slices.ContainsFunc(pool.Spec.Pace, func(p policy.Pace) bool { return p.Covers(d.Reason) }) {
		return true
	}
	return slices.ContainsFunc(state.PoolStatus(pool.Policy, d.Pool).Starts, func(s policy.Start) bool { return s.Command == d.Command })
}

func (a *agenda) cordon(d *state.Drain, pool *poolCheck) task {
	marks := events.Marks{Command: d.Command, Draining: true}
	a.written[d.Node] = writtenMarks{marks, a.now}
	return func(ctx context.Context) ([]events.Event, error) {
		if err := pool.confirm(ctx); err != nil {
			return nil, err
		}
		node, version, err := a.cluster.ReadNode(ctx, d.Node)
		if err != nil {
			return nil, fmt.Errorf("read node %s: %w", d.Node, err)
		}
		if node == nil || node.UID != d.NodeUID || node.DoNotDisrupt || a.Now().After(d.StartBy) {
			return nil, nil
		}
		if d.Vacant { // it was admitted without a slot
			if pods, _, err := a.cluster.ReadPods(ctx, d.Node); err != nil || slices.ContainsFunc(pods, (*events.Pod).IsWorkload) {
				return nil, err
			}
		}
		if err := a.cluster.SetMarks(ctx, Exact{Key: d.Node, UID: node.UID, Version: version}, marks); err != nil {
			return nil, fmt.Errorf("taint node %s: %w", d.Node, err)
		}
		return outcome(&events.NodeCordoned{Command: d.Command})
	}
}

// finish deletes an emptied node's claim. The decider has judged the protection
// of the pods in the view, so any that is new or has changed holds the node.
func (a *agenda) finish(d *state.Drain, pool *poolCheck, marks events.Marks, judged []*events.Pod) task {
	rules := a.rules(d)
	if a.v.Immovable(judged, rules) != nil {
		return func(context.Context) ([]events.Event, error) { return nil, nil }
	}
	known := protections(judged)
	return func(ctx context.Context) ([]events.Event, error) {
		if err := pool.confirm(ctx); err != nil {
			return nil, err
		}
		meant := func(c *events.NodeClaim) bool { return c.UID == d.ClaimUID }
		held := func(n *events.Node, pods []*events.Pod) bool { return n.DoNotDisrupt || newlyProtected(pods, known) }
		if err := a.deleteClaim(ctx, d.Claim, meant, marks, held); err != nil {
			return nil, err
		}
		return outcome(&events.ClaimDeleted{Command: d.Command})
	}
}

func (a *agenda) rules(d *state.Drain) state.Rules {
	spec := a.pool(d.Pool).Spec
	return state.Rules{Reason: d.Reason, Spec: spec, Now: a.now, Forced: d.Forced && spec.Deadline != nil}
}

func protections(pods []*events.Pod) map[string]events.Protection {
	known := map[string]events.Protection{}
	for _, p := range pods {
		if p.Protection != (events.Protection{}) {
			known[p.UID] = p.Protection
		}
	}
	return known
}

func newlyProtected(pods []*events.Pod, known map[string]events.Protection) bool {
	return slices.ContainsFunc(pods, func(p *events.Pod) bool { return !p.Terminating() && p.Protection != known[p.UID] })
}
