package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
)

func (p purchase) matches(o events.Offering) bool {
	return o.Zone == p.Zone && o.CapacityType == p.CapacityType &&
		(p.Reservation == "" || p.Reservation == o.Labels[events.LabelReservation])
}

func (d *demand) offerReservations(c *candidate) {
	for _, r := range d.Class.Status.Reservations {
		if r.InstanceType != c.Name {
			continue
		}
		c.offer(events.Offering{
			Zone: r.Zone, CapacityType: events.Reserved,
			Unavailable: r.State == "expiring" || !slices.Contains(d.launchZones(), r.Zone),
			Labels: merged(d.labelsIn(r.Zone), map[string]string{
				events.LabelReservation:       r.ID,
				labelReservationType:          cmp.Or(r.Type, "default"),
				labelReservationInterruptible: strconv.FormatBool(r.Interruptible),
			}),
		}, false)
	}
}

// priceRunning adds an offering, never to be launched, for each node that has
// none: it costs what the type costs at most elsewhere. It reports whether every node has a price.
func (d *demand) priceRunning(c *candidate) bool {
	priced := true
	for _, p := range d.Running[c.Name] {
		i := slices.IndexFunc(c.Offerings, p.matches)
		if i < 0 {
			offering := events.Offering{Zone: p.Zone, CapacityType: p.CapacityType, Labels: d.labelsIn(p.Zone), Unavailable: true}
			if p.Reservation != "" {
				offering.Labels = merged(offering.Labels, map[string]string{events.LabelReservation: p.Reservation})
			}
			if p.CapacityType != events.Reserved {
				offering.Price = cmp.Or(c.dearest(p.CapacityType), c.dearest(events.OnDemand))
			}
			i = len(c.Offerings)
			c.offer(offering, p.CapacityType != events.Reserved && (offering.Price == 0 || slices.Contains(c.estimated, true)))
		}
		priced = priced && (c.Offerings[i].Price > 0 || p.CapacityType == events.Reserved)
	}
	return priced
}

func (c *candidate) dearest(capacityType string) (price events.Price) {
	for _, o := range c.Offerings {
		if o.CapacityType == capacityType {
			price = max(price, o.Price)
		}
	}
	return price
}

// narrow keeps the offerings that a pool could launch or that a node runs on. It returns nil if there are none.
func (d *demand) narrow(c *candidate) *events.InstanceType {
	fact := c.InstanceType
	fact.Class, fact.Offerings = d.Class.Fact.Name, nil
	for _, image := range d.Class.Status.Images {
		if c.Labels != nil && allows(image.Requirements, c.Labels) {
			fact.Image = image.ID
			break
		}
	}
	boots := fact.Image != "" || len(d.Class.Status.Images) == 0
	pools := slices.DeleteFunc(slices.Clone(d.Pools), func(a admission) bool { return !allows(a.Type, c.Labels) })
	labels := map[string]string{}
	for i, offering := range c.Offerings {
		offering.Unavailable = offering.Unavailable || !boots
		clear(labels)
		maps.Copy(labels, offering.Labels)
		labels[corev1.LabelTopologyZone], labels[events.LabelCapacityType] = offering.Zone, offering.CapacityType
		wanted := !offering.Unavailable && slices.ContainsFunc(pools, func(a admission) bool { return allows(a.Offering, labels) })
		if wanted || slices.ContainsFunc(d.Running[c.Name], func(p purchase) bool { return p.matches(offering) }) {
			fact.Offerings = append(fact.Offerings, offering)
			fact.Estimated = fact.Estimated || c.estimated[i]
		}
	}
	if len(fact.Offerings) == 0 {
		return nil
	}
	slices.SortStableFunc(fact.Offerings, func(a, b events.Offering) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.CapacityType, b.CapacityType))
	})
	return &fact
}
