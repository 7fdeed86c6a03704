package stage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// Phase is how near a seat is to taking pods.
type Phase int

// The phases, nearest first.
const (
	Usable Phase = iota
	Booting
	Planned
	// Lost seats will never take a pod.
	Lost
)

// Seat is a node that pods may move to: present, booting or only planned.
type Seat struct {
	// Claim is as in events.TargetPlanned.
	Claim string
	Phase Phase
	// Node is nil until it has registered.
	Node *events.Node
	// Machine is set unless the seat is Usable.
	Machine *events.Machine

	staged *fit.Node
	// added counts by group the pods seated on the stage.
	added map[string]int
	// present counts those on the node. It is looked up on demand.
	present *state.Census
}

// SeatOn returns the seat of a node.
func (s *Stage) SeatOn(n *events.Node) *Seat {
	if claim := s.View.ClaimOf(n); claim != nil {
		return s.Seat(claim.Name, nil)
	}
	return s.Seat(state.Unclaimed+n.Name, nil)
}

// Seat returns the seat of a claim. If there is no such claim, it is one that a plan means to launch as machine.
func (s *Stage) Seat(name string, machine *events.Machine) *Seat {
	if seat := s.seats[name]; seat != nil {
		return seat
	}
	v := s.View
	claim, launch := v.Claims.Get(name), v.Launches.Get(name)
	seat := &Seat{Claim: name, Phase: Lost, Node: v.NodeOfTarget(name)}
	switch {
	case claim != nil && !claim.Deleted.IsZero(), seat.Node != nil && seat.Node.Deleting:
	case launch != nil && (launch.Withdrawn || launch.Rejected != "" || launch.Seen && claim == nil):
	case launch != nil && s.Unusable(seat.Node) != "":
		seat.Phase, seat.Machine = Booting, &launch.Machine
	case seat.Node != nil && Initialized(seat.Node) && seat.Node.Ready:
		seat.Phase = Usable
	case claim == nil && machine != nil:
		seat.Phase, seat.Machine = Planned, machine
	}
	s.seats[name] = seat
	return seat
}

// Initialized reports whether Karpenter has finished setting a node up. Nodes that are not its own always are.
func Initialized(n *events.Node) bool {
	return n.Pool() == "" || n.Labels[events.LabelInitialized] == "true"
}

// Unusable says what a replacement, which may be nil, still lacks. It is empty if pods can move there.
func (s *Stage) Unusable(n *events.Node) string {
	v := s.View
	switch {
	case n == nil:
		return "its node has not registered"
	case !n.Ready:
		return "its node is not Ready"
	case !Initialized(n):
		return "its node is not initialized"
	}
	for _, d := range state.DaemonsOn(s.Fit.Node(n.Name), s.Daemons) {
		ready := slices.ContainsFunc(v.PodsOn(n.Name), func(p *events.Pod) bool { return p.Owner == d.Owner && p.Ready })
		if !ready && !s.brokenBefore(d.Owner, n) {
			return "its pod of " + d.Owner.String() + " is not Ready"
		}
	}
	for _, driver := range s.poolDrivers(n.Pool()) {
		if csi := v.CSINodes.Get(n.Name); csi == nil || csi.Drivers[driver] == 0 {
			return "its CSI driver " + driver + " has not registered"
		}
	}
	return ""
}

// brokenBefore reports whether a DaemonSet works nowhere, and did not before a node came.
func (s *Stage) brokenBefore(daemonSet events.Ref, n *events.Node) bool {
	if _, ready := s.View.Count(daemonSet); ready > 0 {
		return false
	}
	for p := range s.View.PodsOf(daemonSet) {
		if claim := s.View.ClaimOf(n); claim != nil && p.Created.Before(claim.Created) {
			return true
		}
	}
	return false
}

// poolDrivers lists the CSI drivers that every established node of a pool has.
func (s *Stage) poolDrivers(pool string) []string {
	drivers, known := s.drivers[pool]
	if known {
		return drivers
	}
	v := s.View
	for _, csi := range v.CSINodes.All() {
		n := v.Nodes.Get(csi.Name)
		if n == nil || n.Pool() != pool || !Initialized(n) || v.ClaimOf(n) == nil || v.Launches.Get(v.ClaimOf(n).Name) != nil {
			continue
		}
		if !known {
			drivers, known = slices.Sorted(maps.Keys(csi.Drivers)), true
		}
		drivers = slices.DeleteFunc(drivers, func(driver string) bool { return csi.Drivers[driver] == 0 })
	}
	s.drivers[pool] = drivers
	return drivers
}

// NodeOf returns a seat as the scheduler will see it, or nil if it never will.
// A seat that is not usable yet gets a stand-in, with its DaemonSets' pods.
func (s *Stage) NodeOf(seat *Seat) *fit.Node {
	switch {
	case seat.Phase == Lost:
		return nil
	case seat.Phase == Usable:
		return s.Fit.Node(seat.Node.Name)
	case seat.staged != nil:
		return seat.staged
	}
	option := s.OptionOf(seat)
	if option == nil {
		return nil
	}
	seat.staged = s.Fit.Add(option.Spec("planned:" + seat.Claim))
	s.Fit.OnRollback(func() { seat.staged = nil })
	for _, d := range state.DaemonsOn(option.Node, s.Daemons) {
		s.Fit.Place(d.Pod, seat.staged)
	}
	if seat.Node != nil {
		for _, p := range s.View.Residents(seat.Node.Name) {
			s.Fit.Lift(state.AsIs(p), s.Fit.Node(seat.Node.Name))
			s.Fit.Place(state.AsIs(p), seat.staged)
		}
	}
	return seat.staged
}

// OptionOf is the machine that launched for a seat, or else the one that its plan counts on. It may be nil.
func (s *Stage) OptionOf(seat *Seat) *state.Option {
	launched := cmp.Or(s.View.Claims.Get(seat.Claim), &events.NodeClaim{}).InstanceType
	return s.View.OptionFor(seat.Machine, cmp.Or(launched, seat.Machine.Types[0]))
}

// Holds is how many pods of a group a seat has, or is about to have.
func (s *Stage) Holds(seat *Seat, group string) int {
	if seat.Node == nil {
		return seat.added[group]
	}
	if seat.present == nil {
		seat.present = s.View.Groups(seat.Node.Name)
	}
	return seat.added[group] + seat.present.Pods[group]
}

// has reports whether a seat's node has that many pods of a group already.
func (s *Stage) has(seat *Seat, group string, pods int) bool {
	return s.Holds(seat, group)-seat.added[group] >= pods
}

func (s *Stage) count(seat *Seat, group string) {
	if seat.added == nil {
		seat.added = map[string]int{}
	}
	seat.added[group]++
	s.Fit.OnRollback(func() { seat.added[group]-- })
}

func (s *Stage) seat(seat *Seat, pod fit.Pod, group string) {
	if n := s.NodeOf(seat); n != nil {
		s.Fit.Place(pod, n)
		s.count(seat, group)
	}
}
