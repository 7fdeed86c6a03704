package pack

import (
	"cmp"
	"slices"

	"github.com/replank/replank/events"
)

// Bounds on the search for a better end: how many of the most wasteful machines are looked at, and how often.
const (
	wasteful       = 6
	maxImprovement = 8
	maxPairOffers  = 24
)

// improve mends what filling one machine at a time leaves at the ends: it
// empties machines into the gaps of others, and packs pairs of them afresh.
func (a *attempt) improve() {
	for range maxImprovement {
		worst := slices.DeleteFunc(slices.Clone(a.bins), func(b *bin) bool { return b.room != nil || b.whole || b.offer.reservation() != "" })
		waste := func(b *bin) int64 { return int64(b.offer.Offering.Price) - b.worth }
		slices.SortStableFunc(worst, func(x, y *bin) int { return cmp.Compare(waste(y), waste(x)) })
		worst = worst[:min(len(worst), wasteful)]
		if !slices.ContainsFunc(worst, a.dissolve) && !a.repackPairs(worst) {
			return
		}
	}
}

// dissolve moves pods from a bin into gaps elsewhere, if that lets it go or become cheaper.
func (a *attempt) dissolve(b *bin) bool {
	others := slices.DeleteFunc(slices.Concat(a.bins, a.existing), func(o *bin) bool { return o == b })
	trials := map[*bin]*bin{}
	var order []*bin
	rest := b.clone()
	slices.SortStableFunc(rest.load, func(x, y part) int { return cmp.Compare(y.class.worth, x.class.worth) })
	for i := range rest.load {
		p := &rest.load[i]
		for _, other := range others {
			for p.pods > 0 && other.free.holds(p.class.need) && other.admits(p.class) && cmp.Or(trials[other], other).takes(p.class) {
				if trials[other] == nil {
					trials[other], order = other.clone(), append(order, other)
				}
				trials[other].add(p.class, 1)
				p.pods--
			}
		}
	}
	var smaller *bin
	if len(rest.tidy().load) > 0 {
		if smaller = a.cheapest(b.offer.shelf, rest.load, b.offer.Offering.Price); smaller == nil || smaller.offer.reservation() != "" {
			return false
		}
	}
	for _, other := range order {
		if *other = *trials[other]; !other.listed {
			a.bins, other.listed = append(a.bins, other), true
		}
	}
	a.replace(b, smaller)
	return true
}

// replace puts one bin in the place of another, or drops the other for nil.
func (a *attempt) replace(old, with *bin) {
	if with == nil {
		a.bins = slices.DeleteFunc(a.bins, func(b *bin) bool { return b == old })
		return
	}
	*old = *with
	old.listed = true
}

func (a *attempt) repackPairs(worst []*bin) bool {
	for i, x := range worst {
		for _, y := range worst[i+1:] {
			if x.offer.Pool == y.offer.Pool && (a.repack(x, y) || x.offer.shelf != y.offer.shelf && a.repack(y, x)) {
				return true
			}
		}
	}
	return false
}

// repack tries each machine of x's shelf for the pods of x and y, with what is
// left on one of y's. One machine beats two at the same price.
func (a *attempt) repack(x, y *bin) bool {
	var window []*class
	for _, p := range slices.Concat(x.load, y.load) {
		c := *p.class
		c.turns = make([]int, p.pods)
		window = append(window, &c)
	}
	bound := x.offer.Offering.Price + y.offer.Offering.Price
	var first, second *bin
	if first = a.cheapest(x.offer.shelf, slices.Concat(x.load, y.load), bound+1); first != nil {
		bound = first.offer.Offering.Price
	}
	offers := slices.DeleteFunc(slices.Clone(x.offer.shelf.frontier(x.load[0].class)), func(o *offer) bool {
		return o.Offering.Price >= bound || o.reservation() != "" || !a.allowed(o)
	})
	for _, o := range offers[max(len(offers)-maxPairOffers, 0):] {
		f := newFiller(a.newBin(o), window, 0)
		for _, c := range window {
			if !c.admitted(y.node) {
				f.fix(c, len(c.turns))
			}
		}
		b := f.fill(a.space.worth)
		if len(b.load) == 0 || events.Price(x.worth+y.worth-b.worth)*9/10 >= bound-o.Offering.Price {
			continue
		}
		if rest := a.cheapest(y.offer.shelf, remainder(window, b), bound-o.Offering.Price); rest != nil && len(rest.load) > 0 {
			first, second, bound = b, rest, o.Offering.Price+rest.offer.Offering.Price
		}
	}
	if first == nil || first.offer.reservation() != "" || second != nil && second.offer.reservation() != "" {
		return false
	}
	a.replace(x, first)
	a.replace(y, second)
	return true
}

func remainder(window []*class, b *bin) []part {
	var rest []part
	for _, c := range window {
		if left := len(c.turns) - cmp.Or(b.part(c), &part{}).pods; left > 0 {
			rest = append(rest, part{class: c, pods: left})
		}
	}
	return rest
}
