package pack

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/stage"
)

// Floor is the price of the cheapest fractional fleet of a pool that covers the
// CPU, memory and pod count of its nodes' workload pods, net of DaemonSets. No
// packing can cost less. Reservations are left out.
func Floor(s *stage.Stage, pool *events.NodePool, nodes []*events.Node) events.Price {
	p := &Packer{
		Problem: Problem{Stage: s, Pool: pool, Tiers: [][]*events.NodePool{{pool}}, Nodes: nodes},
		sources: map[string]*source{}, shelves: map[shelfKey]*shelf{},
	}
	p.readPods()
	p.readMarket()
	demand := p.demand()[:storage]
	var floor big.Rat
	for d, unit := range shadowPrices(p.priced(), demand) {
		floor.Add(&floor, new(big.Rat).Mul(unit, big.NewRat(demand[d], 1)))
	}
	return events.Price(scaled(&floor, 1))
}

func (p *Packer) demand() vector {
	demand := make(vector, p.space.dimensions())
	for _, s := range p.sources {
		for _, m := range s.movers {
			demand.add(m.need, 1)
		}
	}
	return demand
}

// priced lists the offers that set the worth of resources: those of the first tier that has any.
func (p *Packer) priced() []*offer {
	for tier := range p.Tiers {
		var all []*offer
		for _, zone := range p.zones {
			if len(p.Nodes) > 0 {
				all = append(all, p.shelf(tier, zone, p.Nodes[0]).offers...)
			}
		}
		slices.SortStableFunc(all, func(a, b *offer) int { return cmp.Compare(a.Offering.Price, b.Offering.Price) })
		if all = undominated(all, func(o *offer) bool { return o.Offering.Price > 0 }); len(all) > 0 {
			return all
		}
	}
	return nil
}

// evenShare is the percentage of worth that is spread evenly over CPU and
// memory. A resource that is spare in the fleet as a whole has no shadow
// price, yet pods that use much of it must not all be left for last.
const evenShare = 10

// nominalFloor stands in for the floor where nothing can be launched: only ratios matter then.
const nominalFloor = 1_000_000

// appraise sets the worth of each resource, of each pod, and of a full machine.
func (p *Packer) appraise() {
	demand, offers := p.demand(), p.priced()
	p.space.unit = make(vector, len(demand))
	for d, unit := range shadowPrices(offers, demand[:len(demand)-len(p.space.drivers)]) {
		p.space.unit[d] = scaled(unit, unitScale)
	}
	p.shadow = space{unit: slices.Clone(p.space.unit)}
	floor := cmp.Or(p.space.worth(demand), nominalFloor)
	for d := range p.space.unit {
		p.space.unit[d] -= p.space.unit[d] * evenShare / 100
		if d == cpu || d == memory {
			p.space.unit[d] += floor * (unitScale * evenShare / 200) / max(demand[d], 1)
		}
	}
	for _, s := range p.sources {
		for _, m := range s.movers {
			m.worth = max(p.space.worth(m.need), 1)
		}
	}
	p.machine = floor
	var best int64
	for _, o := range offers {
		// Among machines that are about as good, the window is sized for the largest.
		worth := p.prorated(o.size, demand)
		if rate := rate(worth, o.Offering.Price); rate > best-best/100 {
			best, p.machine = max(best, rate), worth
		}
	}
}

// prorated is the worth of as much of a demand as fits in a size with its proportions kept.
func (p *Packer) prorated(size, demand vector) int64 {
	const whole = 1 << 20
	share := int64(whole)
	for d, amount := range demand {
		if amount > size[d] && (d < storage || size[d] > 0) {
			share = min(share, size[d]*whole/amount)
		}
	}
	return p.space.worth(demand) * share / whole
}

// rate is worth for price, in millionths.
func rate(worth int64, price events.Price) int64 { return worth * 1_000_000 / max(int64(price), 1) }

func scaled(r *big.Rat, by int64) int64 {
	n := new(big.Int).Mul(r.Num(), big.NewInt(by))
	return n.Quo(n, r.Denom()).Int64()
}

// maxPivots is far more than the few dimensions ever need.
const maxPivots = 200

// shadowPrices solves the dual of the cheapest fractional fleet exactly: the
// prices of resources that make the demand dearest, while no offer is worth
// more than it costs. It is the simplex method on a dictionary with a row for
// each offer, and the objective as the last row.
func shadowPrices(offers []*offer, demand vector) []*big.Rat {
	n := len(demand)
	rows := make([][]*big.Rat, len(offers)+1)
	// Variables below n are prices. The rest are the offers' slack.
	basic, free := make([]int, len(offers)), make([]int, n)
	objective := make([]*big.Rat, n+1)
	for d := range demand {
		free[d], objective[d] = d, new(big.Rat)
		if slices.ContainsFunc(offers, func(o *offer) bool { return o.size[d] > 0 }) {
			objective[d].SetInt64(demand[d])
		}
	}
	objective[n], rows[len(offers)] = new(big.Rat), objective
	for i, o := range offers {
		basic[i] = n + i
		for d := range demand {
			rows[i] = append(rows[i], big.NewRat(-o.size[d], 1))
		}
		rows[i] = append(rows[i], big.NewRat(int64(o.Offering.Price), 1))
	}
	for range maxPivots {
		column := slices.IndexFunc(objective[:n], func(r *big.Rat) bool { return r.Sign() > 0 })
		if column < 0 {
			break
		}
		row := tightest(rows[:len(offers)], column)
		pivot(rows, row, column)
		basic[row], free[column] = free[column], basic[row]
	}
	prices := make([]*big.Rat, n)
	for d := range prices {
		prices[d] = new(big.Rat)
		if i := slices.Index(basic, d); i >= 0 {
			prices[d] = rows[i][n]
		}
	}
	return prices
}

// tightest finds the row that first stops a column's variable from rising.
func tightest(rows [][]*big.Rat, column int) int {
	found, most := -1, new(big.Rat)
	for i, row := range rows {
		if row[column].Sign() < 0 {
			if bound := new(big.Rat).Quo(row[len(row)-1], row[column]); found < 0 || bound.Cmp(most) > 0 {
				found, most = i, bound
			}
		}
	}
	return found
}

func pivot(rows [][]*big.Rat, at, column int) {
	row := rows[at]
	inverse := new(big.Rat).Inv(row[column])
	for _, cell := range row {
		cell.Neg(cell.Mul(cell, inverse))
	}
	row[column] = inverse
	var product big.Rat
	for i, other := range rows {
		if i == at {
			continue
		}
		factor := other[column]
		other[column] = new(big.Rat)
		for j, cell := range other {
			cell.Add(cell, product.Mul(factor, row[j]))
		}
	}
}
