package pack

import (
	"slices"

	"github.com/replank/replank/events"
)

// How many types a claim lists. Spot needs a wide choice to be worth having.
const (
	maxTypes  = 20
	SpotTypes = 15
)

// Choice bounds the price of a claim's other types, as a percentage of its first.
type Choice struct {
	Percent int64
	// SpotPercent applies until a spot claim has SpotTypes.
	SpotPercent int64
}

// Machine describes the launch for a bin. Its other types each hold the same
// pods. They are within the choice, unless the pool's minValues asks for more.
func (p *Packer) Machine(b Bin, choice Choice) *events.Machine {
	o := b.bin.offer
	m := &events.Machine{
		Pool: o.Pool.Name, Zone: o.Offering.Zone, CapacityType: o.Offering.CapacityType, Reservation: o.reservation(),
		Types: []string{o.Type.Name}, Labels: o.Custom, Requests: o.overhead, Price: o.Offering.Price,
	}
	for _, part := range b.bin.load {
		m.Requests = m.Requests.Plus(part.class.next.Shape.Requests, int64(part.pods))
	}
	listed := []*offer{o}
	takes := func(other *offer) bool {
		trial := &bin{offer: other, node: other.Node, free: slices.Clone(other.size)}
		return other != o && other.Offering.Price >= m.Price && trial.swallow(b.bin.load) && p.Limits.Holds(other.Pool.Name, other.Type.Capacity, o.Type.Capacity)
	}
	for other := range o.shelf.alike(o, b.bin.used(), takes) {
		within := func(percent int64) bool { return int64(other.Offering.Price)*100 <= int64(m.Price)*percent }
		wanted := within(choice.Percent) && len(listed) < maxTypes
		wide := m.CapacityType == events.Spot && within(choice.SpotPercent) && len(listed) < SpotTypes
		if !wanted && !wide && o.diverse(slices.Values(listed)) {
			break
		}
		listed, m.Types = append(listed, other), append(m.Types, other.Type.Name)
	}
	return m
}
