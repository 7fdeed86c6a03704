package actuate

import (
	"context"
	"fmt"
	"sync"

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
