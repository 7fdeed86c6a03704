package actuate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// departure is one pod's way off its node.
type departure struct {
	pod *events.Pod
	way state.Way
	// target is the node that its successor is steered to, if it needs one.
	target *targetCheck
	// witness is the only other Ready replica, if there is just one.
	witness *events.Pod
	// overrides is the protection that the policy's deadline sets aside, if any.
	overrides string
}

func (a *agenda) departure(d *state.Drain, p *events.Pod, way state.Way, pdb *state.Obstacle) departure {
	dep := departure{pod: p, way: way}
	if o := cmp.Or(state.Protected(p, d.Reason, a.now), pdb); o != nil {
		dep.overrides = o.Message
	}
	return dep
}

// depart moves some pods of one node, after a fresh look at the pool, the node and all its pods.
func (a *agenda) depart(d *state.Drain, departures []departure) task {
	pool, known := a.pool(d.Pool), protections(a.v.PodsOn(d.Node))
	return func(ctx context.Context) (outcomes []events.Event, failure error) {
		versions, blocked := a.inspect(ctx, d, pool, known)
		for _, dep := range departures {
			p, err, sent := dep.pod, blocked, false
			if err == nil && dep.overrides != "" && pool.fresh.Spec.Deadline == nil {
				err = fmt.Errorf("%w: the policy no longer has a deadline", ErrChanged)
			}
			if err == nil && dep.target != nil {
				err = dep.target.confirm(ctx)
			}
			if err == nil && dep.witness != nil {
				err = a.stillReady(ctx, dep.witness)
			}
			if err == nil && a.Now().Sub(a.now) >= intentWait {
				err = fmt.Errorf("%w: the move is too old to be trusted", ErrChanged)
			}
			if err == nil {
				sent = true
				err = a.send(ctx, dep, versions)
			}
			switch {
			case err == nil && dep.way != state.Surge:
				outcomes = append(outcomes, &events.PodEvicted{Command: d.Command, Pod: p.Key, UID: p.UID, Overrode: dep.overrides})
			case err == nil, p.Surged && (errors.Is(err, ErrChanged) || errors.Is(err, ErrRefused)):
			case errors.Is(err, errGone):
				outcomes = append(outcomes, &events.PodEvicted{Command: d.Command, Pod: p.Key, UID: p.UID})
			case errors.Is(err, ErrChanged), errors.Is(err, ErrRefused), !sent && !p.Surged:
				outcomes = append(outcomes, &events.MoveRefused{Command: d.Command, Pod: p.Key, UID: p.UID, Attempt: a.now, Message: err.Error()})
			default:
				// The call may have taken effect. The view will show.
				failure = fmt.Errorf("move pod %s: %w", p.Key, err)
			}
		}
		return outcomes, cmp.Or(blocked, failure)
	}
}

// inspect returns the versions of a node's live pods, if its drain may go on.
func (w *Worker) inspect(ctx context.Context, d *state.Drain, pool *poolCheck, known map[string]events.Protection) (map[string]string, error) {
	if err := pool.confirm(ctx); err != nil {
		return nil, err
	}
	node, pods, versions, err := w.readNode(ctx, d.Node)
	switch {
	case err != nil:
		return nil, err
	case node == nil || node.UID != d.NodeUID || node.Marks.Command != d.Command || !node.Marks.Draining:
		return nil, fmt.Errorf("%w: node %s is not marked for this drain", ErrChanged, d.Node)
	case node.DoNotDisrupt || newlyProtected(pods, known):
		return nil, fmt.Errorf("%w: something on node %s has become protected", ErrChanged, d.Node)
	}
	for _, p := range pods {
		if p.Terminating() {
			delete(versions, p.UID)
		}
	}
	return versions, nil
}

// errGone means that a pod is on its way already. It has a successor like any other, so it counts as moved.
var errGone = errors.New("the pod has gone")

func (w *Worker) send(ctx context.Context, dep departure, versions map[string]string) error {
	version, live := versions[dep.pod.UID]
	if !live {
		return errGone
	}
	pod := Exact{Key: dep.pod.Key, UID: dep.pod.UID, Version: version}
	switch dep.way {
	case state.Surge:
		return w.cluster.Surge(ctx, pod)
	case state.Override:
		return w.cluster.DeletePod(ctx, pod)
	}
	return w.cluster.Evict(ctx, pod)
}

// intentWait is how long a move may go without an outcome before its actuator is taken to have died.
const intentWait = 10 * time.Second

// reconcileMoves settles the moves of a drain that have an intent and no outcome.
func (a *agenda) reconcileMoves(d *state.Drain) {
	var ready []departure
	for _, m := range a.v.MovesOf(d.Command) {
		if !m.Evicted.IsZero() || !m.Refused.IsZero() {
			continue
		}
		switch p := a.v.Pod(m.Pod, m.UID); {
		case p == nil || p.Terminating():
			a.note(&events.PodEvicted{Command: d.Command, Pod: m.Pod, UID: m.UID})
		case !p.Surged:
			if a.passed(m.Started.Add(intentWait)) {
				a.attempt("resolve "+m.UID, a.resolve(d, m))
			}
		case d.Active() && a.pool(d.Pool).acts:
			// On a canary the old pod serves until the soak is over, so a bad image causes no outage.
			next := a.v.Pod(m.Successor, m.SuccessorUID)
			relieved := !d.Kept() && next != nil && next.Ready && !next.Terminating()
			if !relieved && !a.unwanted(p) {
				continue
			}
			if way, pdb := a.v.Availability(a.now).Now(p, a.rules(d).Forced, true); way != state.Wait {
				dep := a.departure(d, p, way, pdb)
				if relieved {
					dep.witness = next
				}
				ready = append(ready, dep)
			} else if !relieved {
				a.restore(p) // its ReplicaSet will delete it
			}
		}
	}
	if len(ready) > 0 && a.v.Immovable(a.v.PodsOn(d.Node), a.rules(d)) == nil {
		a.attempt("evict surged "+d.Command, a.depart(d, ready))
	}
}

// resolve finds out what became of a move whose actuator never said. That one
// may only be paused, so the pod is touched first: its late eviction will then fail.
func (w *Worker) resolve(d *state.Drain, m *state.Move) task {
	return func(ctx context.Context) ([]events.Event, error) {
		pods, versions, err := w.cluster.ReadPods(ctx, d.Node)
		if err != nil {
			return nil, fmt.Errorf("list the pods of node %s: %w", d.Node, err)
		}
		i := slices.IndexFunc(pods, func(p *events.Pod) bool { return p.UID == m.UID && !p.Terminating() })
		if i < 0 {
			return outcome(&events.PodEvicted{Command: d.Command, Pod: m.Pod, UID: m.UID})
		}
		if pods[i].Surged {
			return nil, nil
		}
		if err := w.cluster.Touch(ctx, Exact{Key: m.Pod, UID: m.UID, Version: versions[m.UID]}); err != nil {
			return nil, err
		}
		return outcome(&events.MoveRefused{Command: d.Command, Pod: m.Pod, UID: m.UID, Attempt: m.Started, Message: "the move was interrupted or undone"})
	}
}

// restoreSurged gives back to its ReplicaSet any released pod that no drain is going to evict.
func (a *agenda) restoreSurged() {
	for _, p := range a.v.Surged() {
		if m := a.v.Moves.Get(p.UID); m != nil && m.Refused.IsZero() {
			if d := a.v.Drains.Get(m.Command); d != nil && d.Cancelled.IsZero() {
				continue
			}
		}
		a.restore(p)
	}
}

// unwanted reports whether a released pod's ReplicaSet has been scaled to zero or deleted, which would have ended the pod.
func (a *agenda) unwanted(p *events.Pod) bool {
	owner := a.v.Workload(p.Owner)
	return owner == nil || owner.Replicas == 0
}

func (a *agenda) restore(p *events.Pod) {
	a.attempt("restore "+p.UID, func(ctx context.Context) ([]events.Event, error) {
		pods, versions, err := a.cluster.ReadPods(ctx, p.Node)
		if err == nil && slices.ContainsFunc(pods, func(fresh *events.Pod) bool { return fresh.UID == p.UID && fresh.Surged }) {
			err = a.cluster.Unsurge(ctx, Exact{Key: p.Key, UID: p.UID, Version: versions[p.UID]})
		}
		if err != nil {
			return nil, fmt.Errorf("give pod %s back to its ReplicaSet: %w", p.Key, err)
		}
		return nil, nil
	})
}
