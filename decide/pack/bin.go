package pack

import (
	"slices"

	"github.com/replank/replank/state/fit"
)

// bin is one machine being filled. It has an offer or a room.
type bin struct {
	offer      *offer
	room       *room
	node       *fit.Node
	size, free vector
	load       []part
	worth      int64
	// crowded says that some pod of the load has a rule about its neighbours.
	crowded bool
	listed  bool
	// whole says that the load is one source's, which must stay together.
	whole bool
}

// part is some pods of one class.
type part struct {
	class *class
	pods  int
	// kept of them have been taken from the window, and fixed may not be swapped out.
	kept, fixed int
}

func (a *attempt) newBin(o *offer) *bin {
	b := &bin{offer: o, node: o.Node, size: o.size, free: slices.Clone(o.size)}
	if a.Careful {
		b.free[pods] = min(b.free[pods], int64(a.PoolPods+1)/2)
	}
	return b
}

func (b *bin) clone() *bin {
	clone := *b
	clone.free, clone.load = slices.Clone(b.free), slices.Clone(b.load)
	return &clone
}

func (b *bin) part(c *class) *part {
	for i := range b.load {
		if b.load[i].class == c {
			return &b.load[i]
		}
	}
	return nil
}

// add puts in n pods of a class, or takes them out if n is negative.
func (b *bin) add(c *class, n int) {
	if b.part(c) == nil {
		b.load = append(b.load, part{class: c})
	}
	b.part(c).pods += n
	b.free.add(c.need, -n)
	b.worth += int64(n) * c.worth
	b.crowded = b.crowded || len(c.crowds) > 0
}

// tidy drops the parts that have no pods.
func (b *bin) tidy() *bin {
	b.load = slices.DeleteFunc(b.load, func(p part) bool { return p.pods == 0 })
	return b
}

func (b *bin) used() vector {
	used := make(vector, len(b.free))
	for _, p := range b.load {
		used.add(p.class.need, p.pods)
	}
	return used
}

// admits runs the checks that do not depend on the load.
func (b *bin) admits(c *class) bool {
	return c.admitted(b.node) && (b.room == nil || !c.query.Repelled(b.node))
}

// takes reports whether one more pod of an admitted class can join the load.
func (b *bin) takes(c *class) bool {
	if !b.free.holds(c.need) {
		return false
	}
	if c.most > 0 {
		siblings := 0
		for _, p := range b.load {
			if p.class.workload == c.workload {
				siblings += p.pods
			}
		}
		if siblings >= c.most {
			return false
		}
	}
	for _, crowd := range c.crowds {
		if b.overflows(crowd, c) {
			return false
		}
	}
	if !b.crowded {
		return true
	}
	for _, p := range b.load {
		for _, crowd := range p.class.crowds {
			if p.pods > 0 && p.class != c && crowd.Counts(c.next.Shape) && b.overflows(crowd, c) {
				return false
			}
		}
	}
	return true
}

func (b *bin) overflows(crowd fit.Crowd, with *class) bool {
	count := 0
	if crowd.Counts(with.next.Shape) {
		count++
	}
	if b.room != nil {
		count += crowd.On(b.node)
	} else {
		for _, d := range b.offer.daemons {
			if crowd.Counts(d.Pod.Shape) {
				count++
			}
		}
	}
	for _, p := range b.load {
		if p.pods > 0 && crowd.Counts(p.class.next.Shape) {
			count += p.pods
		}
	}
	return count > crowd.Max
}

// swallow adds all of a load, and reports whether it could. The bin is spoilt if not.
func (b *bin) swallow(load []part) bool {
	for _, p := range load {
		if p.pods > 0 && !b.admits(p.class) {
			return false
		}
		for range p.pods {
			if !b.takes(p.class) {
				return false
			}
			b.add(p.class, 1)
		}
	}
	return true
}
