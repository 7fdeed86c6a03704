package catalog

import (
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/replank/replank/events"
)

// Remember rebuilds the market from the facts of an earlier run, so that a
// restart while AWS is unreachable does not put estimates in place of real
// prices. It knows only the offerings that pools wanted then. It returns that
// market, for a refresh to build on.
func (c *Catalog) Remember(known []events.Fact) *Market {
	market := &Market{Zones: map[string][]string{}, OnDemand: map[string]events.Price{}, Spot: map[string]map[string]events.Price{}}
	var kept []*events.InstanceType
	fetched := false
	for _, fact := range known {
		t, ok := fact.(*events.InstanceType)
		if !ok {
			continue
		}
		fetched = fetched || !t.Estimated && slices.ContainsFunc(t.Offerings, func(o events.Offering) bool { return o.Price > 0 })
		market.remember(t)
		if t.Labels != nil && !slices.ContainsFunc(builtin().Types, func(info ec2types.InstanceTypeInfo) bool { return string(info.InstanceType) == t.Name }) {
			kept = append(kept, t)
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

// fromKept offers remembered types as they were, since there is nothing to resolve them from.
func fromKept(kept []*events.InstanceType, d *demand) []*candidate {
	var candidates []*candidate
	for _, t := range kept {
		if t.Class != d.Class.Fact.Name {
			continue
		}
		c := &candidate{InstanceType: events.InstanceType{Name: t.Name, Labels: t.Labels, Capacity: t.Capacity, Allocatable: t.Allocatable}}
		for _, offering := range t.Offerings {
			offering.Unavailable = offering.Unavailable || !slices.Contains(d.launchZones(), offering.Zone)
			c.offer(offering, t.Estimated)
		}
		candidates = append(candidates, c)
	}
	return candidates
}
