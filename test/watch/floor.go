package watch

import "math"

// An Amount is CPU, memory and a number of pods, in any fixed units.
type Amount [3]float64

// An Offer is the room that one node has for workload pods, and its price.
type Offer struct {
	Room  Amount
	Price float64
}

// Floor is the price of the cheapest fleet that covers the demand if nodes may
// be bought in fractions. No real fleet costs less.
//
// It solves the dual program: put a price on each resource so that no offer is
// worth more than it costs and the demand is worth the most. The best prices lie
// where three limits meet, and there are few enough to try every three.
func Floor(demand Amount, offers []Offer) float64 {
	// The first three limits say that no price is negative.
	limits := append([]Offer{{Room: Amount{-1, 0, 0}}, {Room: Amount{0, -1, 0}}, {Room: Amount{0, 0, -1}}}, offers...)
	best := 0.0
	for i, a := range limits {
		for j, b := range limits[:i] {
			for _, c := range limits[:j] {
				if prices, ok := meet(a, b, c); ok && within(prices, limits) {
					best = max(best, dot(prices, demand))
				}
			}
		}
	}
	return best
}

// meet finds the prices at which all three offers are worth what they cost.
func meet(a, b, c Offer) (prices Amount, ok bool) {
	bc, ca, ab := cross(b.Room, c.Room), cross(c.Room, a.Room), cross(a.Room, b.Room)
	determinant := dot(a.Room, bc)
	if math.Abs(determinant) < 1e-9 {
		return prices, false
	}
	for i := range prices {
		prices[i] = (a.Price*bc[i] + b.Price*ca[i] + c.Price*ab[i]) / determinant
	}
	return prices, true
}

func within(prices Amount, limits []Offer) bool {
	for _, l := range limits {
		if dot(prices, l.Room) > l.Price+1e-12 {
			return false
		}
	}
	return true
}

func dot(a, b Amount) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

func cross(a, b Amount) Amount {
	return Amount{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}
