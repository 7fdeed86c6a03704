package pack

import (
	"cmp"
	"slices"

	"github.com/replank/replank/events"
)

// fillExisting fills the first room that takes the anchor, or returns nil.
func (a *attempt) fillExisting(anchor *class, turn int) *bin {
	i := a.cursor[anchor.classKey]
	for i < len(a.existing) && (!a.existing[i].free.holds(anchor.need) || !a.existing[i].admits(anchor) || !a.existing[i].takes(anchor)) {
		i++
	}
	if a.cursor[anchor.classKey] = i; i == len(a.existing) {
		return nil
	}
	b := a.existing[i]
	for j := range b.load {
		b.load[j].fixed = b.load[j].pods
	}
	trial := a.fillFor(b.clone(), anchor, turn, true)
	if loose := a.fillFor(b.clone(), anchor, turn, false); loose.worth > trial.worth+trial.worth/looseGain {
		trial = loose
	}
	*b = *trial
	return b
}

// seatPinned puts each pod that is tied to a zone into the first room that takes it.
func (a *attempt) seatPinned() {
	a.seated = map[*mover]bool{}
	for _, s := range a.queue {
		for _, m := range s.movers {
			if a.whole(s) || a.pins[m].zone == "" && len(m.next.Claims) == 0 {
				continue
			}
			c := a.newClass(m)
			c.turns = []int{0}
			if i := slices.IndexFunc(a.existing, func(b *bin) bool { return b.free.holds(c.need) && b.admits(c) && b.takes(c) }); i >= 0 {
				a.existing[i].add(c, 1)
				a.commit(a.existing[i])
				a.seated[m] = true
			}
		}
	}
}

// looseGain: a bin leaves out pods whose turn it is only if that makes it better by one part in this many.
// Scattering a node's pods means more launches before it can be drained.
const looseGain = 100

// fillFor fills a bin around the anchor. With eager, all pods whose turn it is come first.
func (a *attempt) fillFor(b *bin, anchor *class, turn int, eager bool) *bin {
	f := newFiller(b, a.window, turn)
	f.fix(anchor, 1)
	if eager {
		due := slices.DeleteFunc(slices.Clone(a.window), func(c *class) bool { return c.due(turn) == 0 })
		slices.SortStableFunc(due, func(x, y *class) int { return cmp.Compare(y.worth, x.worth) })
		for _, c := range due {
			f.fix(c, c.due(turn))
		}
	}
	return f.fill(a.space.worth)
}

// fillNew chooses and fills a machine for the anchor, or returns nil if none takes it.
func (a *attempt) fillNew(anchor *class, turn int) *bin {
	from := a.queue[turn].node
	for tier := range a.Tiers {
		var best *bin
		var bestRate int64
		for i, zone := range a.zonesFor(anchor, from) {
			// A pod leaves its zone only for a clearly better machine, and looks far only if it must.
			if i > 1 && best != nil {
				break
			}
			for _, o := range a.shortlist(a.shelf(tier, zone, from), anchor) {
				for _, eager := range []bool{true, false} {
					if a.hurried && bestRate >= fineRate {
						return best
					}
					b := a.downsize(a.fillFor(a.newBin(o), anchor, turn, eager))
					r := a.rate(b, anchor)
					if !eager {
						r -= r / looseGain
					}
					if r -= r / 50 * int64(min(i, 1)); b.part(anchor) != nil && (best == nil || r > bestRate || r == bestRate && b.worth > best.worth) {
						best, bestRate = b, r
					}
				}
			}
			if bestRate >= goodRate {
				break
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// goodRate is a machine so well used that another zone is not tried.
const goodRate = 960_000

// fineRate is a machine so well used that a large problem tries no other.
const fineRate = 975_000

// rate judges a filled bin. A preferred node affinity of the anchor is worth a little.
func (a *attempt) rate(b *bin, anchor *class) int64 {
	r := rate(b.worth, b.offer.Offering.Price)
	return r + r/20*int64(min(anchor.query.Likes(b.node), 1))
}

// zonesFor orders the zones for a pod: its own, then the one that the window has reached, then the rest.
func (a *attempt) zonesFor(c *class, from *events.Node) []string {
	if c.pins.zone != "" {
		return []string{c.pins.zone}
	}
	zones := []string{from.Zone()}
	if a.loaded > 0 {
		zones = append(zones, a.queue[a.loaded-1].node.Zone())
	}
	for _, zone := range a.zones {
		if !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	if len(zones) > 1 && zones[0] == zones[1] {
		zones[1] = ""
	}
	return zones
}

// allowed reports whether the pool's limits and the offer's reservation leave room for one more.
func (a *attempt) allowed(o *offer) bool {
	if id := o.reservation(); id != "" {
		remaining := 1 // where the count is unknown, one is tried at a time
		if o.Offering.Remaining != nil {
			remaining = *o.Offering.Remaining
		}
		if a.reserved[id] >= remaining {
			return false
		}
	}
	return a.limits.Allows(o.Pool.Name, o.Type.Capacity)
}

// shortlisted is how many offers each of the two estimates puts forward.
const shortlisted = 3

// shortlist picks the offers worth filling: the best if the window's pods came
// in their present proportions, and the best if they could be picked at will.
func (a *attempt) shortlist(s *shelf, anchor *class) []*offer {
	offers := slices.DeleteFunc(slices.Clone(s.frontier(anchor)), func(o *offer) bool { return !o.size.holds(anchor.need) || !a.allowed(o) })
	if len(offers) <= 2*shortlisted {
		return offers
	}
	demand := make(vector, a.space.dimensions())
	for _, c := range a.window {
		if c.admitted(offers[0].Node) {
			demand.add(c.need, c.atMost())
		}
	}
	estimates := []func(*offer) int64{
		func(o *offer) int64 { return a.prorated(a.newBin(o).free, demand) },
		func(o *offer) int64 {
			size := a.newBin(o).free
			for d := range size {
				size[d] = min(size[d], demand[d])
			}
			return min(a.space.worth(size), a.prorated(size, demand)*5/4)
		},
	}
	var list []*offer
	for _, estimate := range estimates {
		rates := make(map[*offer]int64, len(offers))
		for _, o := range offers {
			rates[o] = rate(estimate(o), o.Offering.Price)
		}
		slices.SortStableFunc(offers, func(x, y *offer) int { return cmp.Compare(rates[y], rates[x]) })
		list, offers = append(list, offers[:shortlisted]...), offers[shortlisted:]
	}
	return list
}

// atMost is how many of the class's pods one node could take, were it large enough.
func (c *class) atMost() int {
	n := len(c.turns)
	for _, crowd := range c.crowds {
		if crowd.Counts(c.next.Shape) {
			n = min(n, crowd.Max)
		}
	}
	return n
}

// downsize moves a bin's load to the cheapest offer of its shelf that takes it.
func (a *attempt) downsize(b *bin) *bin {
	return cmp.Or(a.cheapest(b.offer.shelf, b.load, b.offer.Offering.Price), b)
}

// noBound is above any machine's price.
const noBound events.Price = 1 << 60

// cheapest returns a bin with the load on the cheapest offer that costs less than a bound, or nil.
func (a *attempt) cheapest(s *shelf, load []part, bound events.Price) *bin {
	need := (&bin{load: load, free: make(vector, a.space.dimensions())}).used()
	for _, o := range s.offers {
		if o.Offering.Price >= bound {
			break
		}
		if !o.size.holds(need) || !a.allowed(o) {
			continue
		}
		if b := a.newBin(o); b.swallow(load) && o.diverse(s.alike(o, need, nil)) {
			return b
		}
	}
	return nil
}

// packWhole gives all of a source's pods one machine, in its own pool and zone if it can.
func (a *attempt) packWhole(s *source) {
	var load []part
	for _, m := range s.movers {
		c := &class{classKey: a.keyOf(m), from: s.node, turns: []int{0}}
		load = append(load, part{class: c, pods: 1})
	}
	if len(load) == 0 {
		return
	}
	for _, b := range a.existing {
		if trial := b.clone(); b.free.holds(load[0].class.need) && trial.swallow(load) {
			*b = *trial
			b.whole = true
			a.commit(b)
			return
		}
	}
	own := slices.IndexFunc(a.Tiers, func(pools []*events.NodePool) bool { return slices.Contains(pools, a.Pool) })
	for i := -1; i < len(a.Tiers); i++ {
		tier := i
		if i < 0 {
			tier = max(own, 0)
		}
		for _, zone := range slices.Concat([]string{s.node.Zone()}, a.zones) {
			if tier == len(a.Tiers) {
				break
			}
			if b := a.cheapest(a.shelf(tier, zone, s.node), load, noBound); b != nil {
				b.whole = true
				a.commit(b)
				return
			}
		}
	}
	a.strand(s, slices.MaxFunc(load, func(x, y part) int { return cmp.Compare(x.class.worth, y.class.worth) }).class)
}

// strand records that a source cannot be packed, and what would have helped.
func (a *attempt) strand(s *source, c *class) {
	if _, known := a.stranded[s.node.Name]; known {
		return
	}
	why := Stranded{Pod: c.example, Zone: c.pins.zone}
	if i := slices.IndexFunc(s.movers, func(m *mover) bool { return m.sort == c.sort }); i >= 0 {
		why.Pod = s.movers[i].pod
	}
	holds := func(o *offer) bool { return o.size.holds(c.need) && c.admitted(o.Node) }
	for tier := range a.Tiers {
		for _, zone := range a.zones {
			shelf := a.shelf(tier, zone, s.node)
			why.Short = why.Short || slices.ContainsFunc(shelf.short, holds)
			for _, o := range shelf.offers {
				if holds(o) && !a.limits.Allows(o.Pool.Name, o.Type.Capacity) {
					why.Limited = cmp.Or(why.Limited, o.Pool)
				}
			}
		}
	}
	a.stranded[s.node.Name] = why
}
