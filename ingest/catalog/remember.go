package catalog

import (
	"slices"

	"github.com/replank/replank/events"
)

// Remember rebuilds the market from the facts of an earlier run, so that a
// restart while AWS is unreachable does not put estimates in place of real
// prices. It knows only the offerings that pools wanted then. It returns that
// market, for a refresh to build on.
func (c *Catalog) Remember(known []events.Fact) *Market {
	market := &Market{Zones: map[string][]string{}, OnDemand: map[string]events.Price{}, Spot: map[string]map[string]events.Price{}}
	kept := map[string]keptClass{}
	fetched := false
	for _, fact := range known {
		switch fact := fact.(type) {
		case *events.NodeClass:
			kept[fact.Name] = keptClass{fact.Hash, kept[fact.Name].types}
		case *events.InstanceType:
			fetched = fetched || !fact.Estimated && slices.ContainsFunc(fact.Offerings, func(o events.Offering) bool { return o.Price > 0 })
			market.remember(fact)
			kept[fact.Class] = keptClass{kept[fact.Class].hash, append(kept[fact.Class].types, fact)}
		}
	}
	if fetched {
		c.market, c.kept, c.cache = market, kept, nil
	}
	return c.market
}

func (m *Market) remember(t *events.InstanceType) {
	for _, o := range t.Offerings {
		if !o.Unavailable && o.CapacityType != events.Reserved && !slices.Contains(m.Zones[t.Name], o.Zone) {
			m.Zones[t.Name] = append(m.Zones[t.Name], o.Zone)
		}
		switch {
		case o.CapacityType == events.OnDemand && (!t.Estimated || o.Price != builtin().OnDemand[t.Name]):
			m.OnDemand[t.Name] = o.Price
		case o.CapacityType == events.Spot && (!t.Estimated || !o.Unavailable):
			if m.Spot[t.Name] == nil {
				m.Spot[t.Name] = map[string]events.Price{}
			}
			m.Spot[t.Name][o.Zone] = o.Price
		}
	}
}

type keptClass struct {
	hash  string
	types []*events.InstanceType
}

// restore prefers what EC2 said of a type to what the built-in catalog says,
// or lacks. After a change to the class, the old sizes may be wrong and are dropped.
func (k keptClass) restore(candidates []*candidate, d *demand) []*candidate {
	if k.hash != d.Class.Fact.Hash {
		return candidates
	}
	for _, t := range k.types {
		if t.Labels == nil {
			continue // nothing was known of it then either
		}
		machine := events.InstanceType{Name: t.Name, Labels: t.Labels, Capacity: t.Capacity, Allocatable: t.Allocatable}
		if i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.Name == t.Name }); i >= 0 {
			machine.Offerings = candidates[i].Offerings
			candidates[i].InstanceType = machine
			continue
		}
		c := &candidate{InstanceType: machine}
		for _, offering := range t.Offerings {
			offering.Unavailable = offering.Unavailable || !slices.Contains(d.launchZones(), offering.Zone)
			c.offer(offering, t.Estimated)
		}
		candidates = append(candidates, c)
	}
	return candidates
}
