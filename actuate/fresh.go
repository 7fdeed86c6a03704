package actuate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// poolCheck is what a step knows of a pool: the view's word, and one fresh read that its tasks share.
type poolCheck struct {
	state.Authority
	// acts says that, by the view, commands may be carried out here.
	acts bool

	name    string
	worker  *Worker
	once    sync.Once
	fresh   state.Authority
	current string
	err     error
}

func (a *agenda) pool(name string) *poolCheck {
	p := a.pools[name]
	if p == nil {
		p = &poolCheck{Authority: a.v.Authority(name), name: name, worker: a.Worker}
		p.acts = p.Stop(a.Assumed) == nil
		a.pools[name] = p
	}
	return p
}

// confirm asks the API server whether the pool is still handed over, enforced and not paused.
func (p *poolCheck) confirm(ctx context.Context) error {
	p.once.Do(func() {
		pool, class, policies, err := p.worker.cluster.ReadPool(ctx, p.name)
		if err != nil {
			p.err = fmt.Errorf("read NodePool %s: %w", p.name, err)
			return
		}
		p.fresh = state.Authorize(p.name, pool, policies)
		if stop := p.fresh.Stop(p.worker.Assumed); stop != nil {
			p.err = fmt.Errorf("%w: %s", ErrChanged, stop.Message)
			return
		}
		p.current, _ = state.Revision(pool, class)
	})
	return p.err
}

// targetCheck is one fresh read of a round's target, which the round's tasks share.
type targetCheck struct {
	worker *Worker
	name   string
	// known are the pods that the round has reckoned with.
	known []*events.Pod
	once  sync.Once
	err   error
}

func (a *agenda) checkTarget(name string) *targetCheck {
	return &targetCheck{worker: a.Worker, name: name, known: slices.Clone(a.v.PodsOn(name))}
}

// confirm asks the API server whether the target is still open, and whether its room is still there.
func (t *targetCheck) confirm(ctx context.Context) error {
	t.once.Do(func() {
		node, pods, _, err := t.worker.readNode(ctx, t.name)
		stranger := func(p *events.Pod) bool {
			return !slices.ContainsFunc(t.known, func(known *events.Pod) bool { return known.UID == p.UID })
		}
		switch {
		case err != nil:
			t.err = err
		case node == nil || !node.Ready || node.Deleting || node.Marks.Draining || node.Marks.Steering != "" || slices.ContainsFunc(pods, stranger):
			t.err = fmt.Errorf("%w: target %s is not as the log shows it", ErrChanged, t.name)
		}
	})
	return t.err
}

// stillReady asks the API server about a replica that an eviction relies on.
func (w *Worker) stillReady(ctx context.Context, witness *events.Pod) error {
	pods, _, err := w.cluster.ReadPods(ctx, witness.Node)
	if err != nil {
		return fmt.Errorf("list the pods of node %s: %w", witness.Node, err)
	}
	if !slices.ContainsFunc(pods, func(p *events.Pod) bool { return p.UID == witness.UID && p.Ready && !p.Terminating() }) {
		return fmt.Errorf("%w: pod %s, the only other replica, is not Ready", ErrChanged, witness.Key)
	}
	return nil
}
