// Package pack chooses the machines that some nodes' pods should end up on.
//
// It fills one machine at a time from a window that slides along the nodes in
// the order in which they will be drained, so that a wave needs only a few
// launches. A machine is judged by the worth of the pods that it takes for its
// price, where the worth of a resource is its shadow price in the cheapest
// fractional fleet. It works on numbers; the caller proves the result on a stage.
//
// All arithmetic is in integers and every search has a fixed bound.
package pack

import (
	"cmp"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// ManyPods is where a problem is so large that one quick attempt is about as good as several thorough ones.
const ManyPods = 3000

// Problem is what stays the same over the attempts for one plan.
type Problem struct {
	Stage *stage.Stage
	Pool  *events.NodePool
	// Tiers are the pools that may launch. A pod uses the first tier that can hold it.
	Tiers [][]*events.NodePool
	// Barred machines are never launched, and Short ones not for now.
	Barred, Short func(*state.Option) bool
	Limits        state.Limits
	// Headroom is the percentage of each node's CPU and memory to leave free.
	Headroom int64
	// Nodes are all that may be sources, and Seats all the room that exists, the best first.
	Nodes []*events.Node
	Seats []*stage.Seat
	// PoolPods is how many workload pods the pool has.
	PoolPods int
}

// Style is one way to attempt a packing.
type Style struct {
	// Window is how many machines' worth of pods to choose from. Zero packs node by node.
	Window int64
	// Careful keeps half of the pool, and all of a workload, from sharing one
	// node, and keeps pods that prefer to be spread over zones in their own.
	Careful bool
	// PinnedFirst gives the room that exists to pods that are tied to a zone, before others can take it.
	PinnedFirst bool
	// Whole names the nodes whose pods stay together, on one machine of their pool.
	Whole func(node string) bool
}

// Bin is a seat, or a machine to launch, and how many pods of each group it gains.
type Bin struct {
	Seat  *stage.Seat
	Gains map[string]int
	bin   *bin
}

// Result is a packing.
type Result struct {
	Bins []Bin
	// Price is that of the machines to launch.
	Price events.Price
	// Stranded has a pod for each node that could not be packed. If there is any, Bins is not to be used.
	Stranded map[string]Stranded
}

// Stranded is a pod with no machine.
type Stranded struct {
	Pod *events.Pod
	// Zone is the one that its topology rules keep it in, if they do.
	Zone string
	// Limited is a pool that has a machine for it, but is at its limits.
	Limited *events.NodePool
	// Short says that its only machines are being avoided.
	Short bool
}

// Packer holds what it has worked out about a Problem.
type Packer struct {
	Problem
	space space
	// shadow values resources at their exact shadow prices.
	shadow  space
	sources map[string]*source
	rooms   []*room
	shelves map[shelfKey]*shelf
	zones   []string
	// observed is the least that real nodes of a pool and type have.
	observed map[[2]string]events.Resources
	// machine is the worth of a full machine of the best sort.
	machine int64
}

// New studies a problem. Its cost is linear in the pods of the problem's nodes.
func New(problem Problem) *Packer {
	p := &Packer{Problem: problem, sources: map[string]*source{}, shelves: map[shelfKey]*shelf{}}
	p.readPods()
	p.readMarket()
	p.appraise()
	for _, seat := range p.Seats {
		if r := p.newRoom(seat); r != nil {
			p.rooms = append(p.rooms, r)
		}
	}
	return p
}

// Worth is about what a node's pods would cost on perfectly filled machines.
func (p *Packer) Worth(node string) events.Price {
	var worth int64
	for _, m := range p.sources[node].movers {
		worth += m.worth
	}
	return events.Price(worth)
}

// Bound is a price below which no packing of some nodes can go. It is zero where lighter pools or reservations could undercut it.
func (p *Packer) Bound(nodes []*events.Node) events.Price {
	need := make(vector, p.space.dimensions())
	leaving := map[*events.Node]bool{}
	for _, n := range nodes {
		leaving[n] = true
		for _, m := range p.sources[n.Name].movers {
			need.add(m.need, 1)
		}
	}
	for _, r := range p.rooms {
		if !leaving[r.seat.Node] {
			need.add(r.free, -1)
		}
	}
	for _, s := range p.shelves {
		if len(p.Tiers) > 1 || len(s.offers) > 0 && s.offers[0].Offering.Price == 0 {
			return 0
		}
	}
	for d := range need {
		need[d] = max(need[d], 0)
	}
	return events.Price(p.shadow.worth(need))
}

// Pods is how many pods some of the problem's nodes have to move.
func (p *Packer) Pods(nodes []*events.Node) int {
	pods := 0
	for _, n := range nodes {
		pods += len(p.sources[n.Name].movers)
	}
	return pods
}

// attempt is one run of the packer.
type attempt struct {
	*Packer
	Style
	queue  []*source
	pins   map[*mover]pins
	seated map[*mover]bool
	limits state.Limits
	// reserved counts the machines taken from each capacity reservation.
	reserved map[string]int

	// hurried says that the problem has over ManyPods.
	hurried bool
	loaded  int // sources in or past the window
	classes map[classKey]*class
	window  []*class
	// existing has a bin for each room; cursor is the first that each sort of pod may still fit.
	existing []*bin
	cursor   map[classKey]int
	bins     []*bin
	stranded map[string]Stranded
}

// Pack finds places for the pods of some of the problem's nodes, to be drained in this order.
func (p *Packer) Pack(nodes []*events.Node, style Style) Result {
	a := &attempt{
		Packer: p, Style: style, limits: p.Limits.Clone(), reserved: map[string]int{},
		classes: map[classKey]*class{}, cursor: map[classKey]int{}, stranded: map[string]Stranded{},
	}
	a.hurried = p.Pods(nodes) > ManyPods
	leaving := map[*events.Node]bool{}
	for _, n := range nodes {
		a.queue, leaving[n] = append(a.queue, p.sources[n.Name]), true
	}
	for _, r := range p.rooms {
		if !leaving[r.seat.Node] {
			a.existing = append(a.existing, &bin{room: r, node: r.node, size: r.size, free: r.free})
		}
	}
	a.pin()
	if style.PinnedFirst {
		a.seatPinned()
	}
	for turn, s := range a.queue {
		if a.whole(s) {
			a.packWhole(s)
		} else {
			a.packSource(turn)
		}
		a.limits.Release(s.node.Pool(), s.node.Capacity)
	}
	if len(a.stranded) == 0 && style.Window > 0 {
		a.improve()
	}
	return a.result()
}

func (a *attempt) whole(s *source) bool { return s.clings || a.Whole != nil && a.Whole(s.node.Name) }

// packSource fills bins until the source whose turn it is has no pod left.
func (a *attempt) packSource(turn int) {
	for {
		a.slide(turn)
		anchor := a.anchor(turn)
		if anchor == nil {
			return
		}
		b := a.fillExisting(anchor, turn)
		if b == nil {
			b = a.fillNew(anchor, turn)
		}
		if b == nil {
			a.strand(a.queue[turn], anchor)
			anchor.take(anchor.due(turn))
			continue
		}
		a.commit(b)
	}
}

// maxClasses bounds the window when pods are all different.
const maxClasses = 160

// slide drops used-up classes from the window and brings in the next sources.
func (a *attempt) slide(turn int) {
	var worth int64
	a.window = slices.DeleteFunc(a.window, func(c *class) bool {
		worth += c.worth * int64(len(c.turns))
		if len(c.turns) == 0 {
			delete(a.classes, c.classKey)
		}
		return len(c.turns) == 0
	})
	for ; a.loaded < len(a.queue) && (a.loaded <= turn || worth < a.Window*a.machine && len(a.window) < maxClasses); a.loaded++ {
		s := a.queue[a.loaded]
		if a.whole(s) {
			continue
		}
		for _, m := range s.movers {
			if a.seated[m] {
				continue
			}
			c := a.classes[a.keyOf(m)]
			if c == nil {
				c = a.newClass(m)
				a.classes[c.classKey], a.window = c, append(a.window, c)
			}
			c.turns = append(c.turns, a.loaded)
			worth += c.worth
		}
	}
}

// anchor is the largest pod that the source whose turn it is has left.
func (a *attempt) anchor(turn int) *class {
	var largest *class
	for _, c := range a.window {
		if c.due(turn) > 0 && (largest == nil || c.worth > largest.worth) {
			largest = c
		}
	}
	return largest
}

// commit takes a trial bin's pods out of the window.
func (a *attempt) commit(b *bin) {
	for i, part := range b.load {
		part.class.take(part.pods - part.kept)
		b.load[i].kept = part.pods
	}
	if b.room == nil {
		a.limits.Take(b.offer.Pool.Name, b.offer.Type.Capacity)
		a.reserved[b.offer.reservation()]++
	}
	if !b.listed {
		a.bins, b.listed = append(a.bins, b), true
	}
}

func (a *attempt) result() Result {
	r := Result{Stranded: a.stranded}
	for _, b := range a.bins {
		out := Bin{Gains: map[string]int{}, bin: b}
		for _, part := range b.load {
			out.Gains[part.class.group] += part.pods
		}
		if b.room != nil {
			out.Seat = b.room.seat
		} else {
			r.Price += b.offer.Offering.Price
		}
		r.Bins = append(r.Bins, out)
	}
	return r
}

// Launches is how many machines the result needs.
func (r Result) Launches() int {
	launches := 0
	for _, b := range r.Bins {
		if b.Seat == nil {
			launches++
		}
	}
	return launches
}

// Compare orders results by price, and then prefers fewer machines, so that a fleet never slides toward small ones.
func (r Result) Compare(o Result) int {
	return cmp.Or(cmp.Compare(len(r.Stranded), len(o.Stranded)), cmp.Compare(r.Price, o.Price), cmp.Compare(r.Launches(), o.Launches()))
}
