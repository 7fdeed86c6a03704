package pack

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
	"github.com/replank/replank/state/stage"
)

// offer is a machine that could be launched, net of its DaemonSets.
type offer struct {
	*state.Option
	daemons  []state.Daemon
	overhead events.Resources
	size     vector
	shelf    *shelf
}

func (o *offer) reservation() string { return o.Offering.Labels[events.LabelReservation] }

// shelf is the offers of one tier in one zone, cheapest first.
type shelf struct {
	offers []*offer
	// short are those left out for now, for want of capacity.
	short     []*offer
	frontiers map[frontierKey][]*offer
}

type shelfKey struct {
	tier         int
	zone, custom string
}

type frontierKey struct{ rule, pins string }

func (p *Packer) readMarket() {
	v := p.Stage.View
	for _, pool := range slices.Concat(p.Tiers...) {
		p.zones = append(p.zones, v.Zones(pool)...)
	}
	slices.Sort(p.zones)
	p.zones = slices.Compact(p.zones)

	p.observed = map[[2]string]events.Resources{}
	for _, n := range v.Nodes.All() {
		if key := [2]string{n.Pool(), n.Labels[corev1.LabelInstanceTypeStable]}; n.Ready && stage.Initialized(n) {
			least, seen := p.observed[key]
			if !seen {
				least = n.Allocatable
			}
			p.observed[key] = lesser(least, n.Allocatable)
		}
	}
}

// lesser lowers the CPU, memory and pods of a to those of b.
func lesser(a, b events.Resources) events.Resources {
	a.MilliCPU, a.Memory, a.Pods = min(a.MilliCPU, b.MilliCPU), min(a.Memory, b.Memory), min(a.Pods, b.Pods)
	return a
}

// shelf lists a tier's offers in a zone, with custom labels like those of a node.
func (p *Packer) shelf(tier int, zone string, like *events.Node) *shelf {
	v := p.Stage.View
	key := shelfKey{tier: tier, zone: zone}
	for _, pool := range p.Tiers[tier] {
		key.custom += state.CustomKey(pool, like.Labels)
	}
	if s := p.shelves[key]; s != nil {
		return s
	}
	s := &shelf{frontiers: map[frontierKey][]*offer{}}
	for _, pool := range p.Tiers[tier] {
		for _, option := range v.Options(pool, zone, like.Labels) {
			if p.Barred != nil && p.Barred(option) {
				continue
			}
			if o := p.newOffer(option, s); p.Short != nil && p.Short(option) {
				s.short = append(s.short, o)
			} else {
				s.offers = append(s.offers, o)
			}
		}
	}
	slices.SortStableFunc(s.offers, func(a, b *offer) int { return cmp.Compare(a.Offering.Price, b.Offering.Price) })
	p.shelves[key] = s
	return s
}

func (p *Packer) newOffer(option *state.Option, s *shelf) *offer {
	o := &offer{Option: option, shelf: s, daemons: state.DaemonsOn(option.Node, p.Stage.Daemons)}
	for _, d := range o.daemons {
		o.overhead = o.overhead.Plus(d.Pod.Shape.Requests, 1)
	}
	allocatable := option.Type.Allocatable
	if least, seen := p.observed[[2]string{option.Pool.Name, option.Type.Name}]; seen {
		allocatable = lesser(allocatable, least)
	}
	if allocatable.Holds(&o.overhead) {
		o.size = p.usable(allocatable.Plus(o.overhead, -1), allocatable, option.Node)
	} else {
		o.size = make(vector, p.space.dimensions())
	}
	return o
}

// usable is free room less the headroom.
func (p *Packer) usable(free, allocatable events.Resources, n *fit.Node) vector {
	free.MilliCPU -= (allocatable.MilliCPU*p.Headroom + 99) / 100
	free.Memory -= (allocatable.Memory*p.Headroom + 99) / 100
	return p.space.vector(free, false, func(driver string) int { return p.Stage.Fit.FreeAttachments(n, driver) })
}

// frontier lists the offers that admit a class and that no cheaper one beats in every dimension.
func (s *shelf) frontier(c *class) []*offer {
	if c.pins.zone != "" && len(s.offers) > 0 && s.offers[0].Offering.Zone != c.pins.zone {
		return nil
	}
	key := frontierKey{c.rule, c.pins.others}
	frontier, known := s.frontiers[key]
	if !known {
		frontier = undominated(s.offers, func(o *offer) bool { return c.admitted(o.Node) && o.diverse(s.alike(o, o.size, nil)) })
		s.frontiers[key] = frontier
	}
	return frontier
}

func undominated(offers []*offer, eligible func(*offer) bool) []*offer {
	var frontier []*offer
	for _, o := range offers {
		// A reservation runs out, so it does not make another offer needless.
		beats := func(cheaper *offer) bool { return cheaper.reservation() == "" && cheaper.size.holds(o.size) }
		if !slices.ContainsFunc(frontier, beats) && eligible(o) {
			frontier = append(frontier, o)
		}
	}
	return frontier
}

// alike yields, cheapest first, the offers that could stand in the same claim as o and that hold a need.
func (s *shelf) alike(o *offer, need vector, takes func(*offer) bool) iter.Seq[*offer] {
	return func(yield func(*offer) bool) {
		for _, other := range s.offers {
			same := other.Pool == o.Pool && other.Offering.CapacityType == o.Offering.CapacityType && other.reservation() == o.reservation()
			if same && other.size.holds(need) && (takes == nil || takes(other)) && !yield(other) {
				return
			}
		}
	}
}

// diverse reports whether some offers meet the minValues of o's pool.
func (o *offer) diverse(offers iter.Seq[*offer]) bool {
	for _, r := range o.Pool.Requirements {
		// Zone and capacity type are the plan's choice; minValues is about types.
		if _, typed := o.Type.Labels[r.Key]; r.MinValues < 2 || o.reservation() != "" || !typed && r.Key != corev1.LabelInstanceTypeStable {
			continue
		}
		values := map[string]bool{}
		for other := range offers {
			if values[other.Node.Labels[r.Key]] = true; len(values) == r.MinValues {
				break
			}
		}
		if len(values) < r.MinValues {
			return false
		}
	}
	return true
}

// room is a seat with something free.
type room struct {
	seat       *stage.Seat
	node       *fit.Node
	size, free vector
}

func (p *Packer) newRoom(seat *stage.Seat) *room {
	n := p.Stage.NodeOf(seat)
	if n == nil {
		return nil
	}
	r := &room{seat: seat, node: n, free: p.usable(n.Free, n.Allocatable, n)}
	r.size = p.usable(n.Allocatable, n.Allocatable, n)
	if r.free[pods] == 0 {
		return nil
	}
	return r
}
