package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
)

// measure brings the lanes and series up to date with some changed objects.
func (b *Builder) measure(changed []events.Ref) {
	slices.SortFunc(changed, func(x, y events.Ref) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Key, y.Key)) })
	for _, r := range changed {
		switch r.Kind {
		case events.KindNodeClaim, state.KindLaunch:
			b.measureLane(r.Key)
		case events.KindNode:
			if l := b.laneOf[r.Key]; l != nil {
				b.measureLane(l.Claim)
			} else if n := b.v.Nodes.Get(r.Key); n != nil && b.v.ClaimOf(n) != nil {
				b.measureLane(b.v.ClaimOf(n).Name)
			}
		case events.KindPod:
			b.measurePod(r.Key)
		case events.KindDeployment, events.KindStatefulSet, events.KindReplicaSet:
			b.measureWorkload(r)
		}
	}
	var slots, budget int
	for _, d := range b.v.Drains.All() {
		if b.covers(d.Pool) && !d.Vacant && d.Settled.IsZero() {
			slots++
		}
	}
	for _, nodes := range b.budgets {
		budget += nodes
	}
	b.Budget.set(b.Length, float64(slots), float64(budget))
	b.Ready.set(b.Length, float64(b.ready), float64(b.wanted))
	b.Cost.set(b.Length, math.Round(b.cost*1000)/1000, float64(b.nodes))
}

func (b *Builder) measureLane(name string) {
	claim, launch, l := b.v.Claims.Get(name), b.v.Launches.Get(name), b.lanes[name]
	if l == nil {
		if (claim == nil || !b.covers(claim.Pool)) && (launch == nil || !b.covers(launch.Machine.Pool)) {
			return
		}
		l = &lane{Name: name, Claim: name}
		b.lanes[name], b.Lanes = l, append(b.Lanes, l)
	}
	node := b.v.NodeOf(claim)
	if node != nil {
		l.Name, l.Info, b.laneOf[node.Name] = node.Name, history.DescribeNode(b.v, node), l
	} else if launch != nil && l.Info == "" {
		l.Info = history.DescribeMachine(launch.Machine)
	}
	b.bill(l, node)
	now := b.phase(claim, launch, node)
	if n := len(l.Phases); n > 0 && l.Phases[n-1].From == b.Length {
		l.Phases = l.Phases[:n-1]
	}
	if n := len(l.Phases); n == 0 || l.Phases[n-1].Phase != now {
		l.Phases = append(l.Phases, span{b.Length, now})
	}
}

// bill counts a machine for as long as it has a node.
func (b *Builder) bill(l *lane, node *events.Node) {
	if l.exists {
		b.cost, b.nodes = b.cost-l.price, b.nodes-1
	}
	if l.exists = node != nil; l.exists {
		price, _ := b.v.PriceOf(node)
		l.price = price.Dollars()
		b.cost, b.nodes = b.cost+l.price, b.nodes+1
	}
}

func (b *Builder) phase(claim *events.NodeClaim, launch *state.Launch, node *events.Node) phase {
	switch {
	case claim == nil && launch == nil:
		return gone
	case claim == nil:
		return booting
	case !claim.Deleted.IsZero():
		return leaving
	case node == nil || claim.Initialized.IsZero():
		return booting
	}
	switch d := b.v.DrainOn(node.Name); {
	case d != nil && d.Cancelled.IsZero() && d.Settled.IsZero():
		return draining
	case d != nil && d.Cancelled.IsZero():
		return emptied
	case !node.Ready:
		return notReady
	case claim.Drift != "":
		return drifted
	case claim.Command != "":
		return replaced
	}
	return running
}

// measurePod follows every workload that has had a pod in the pool.
func (b *Builder) measurePod(key string) {
	owner, p := b.ownerOf[key], b.v.Pods.Get(key)
	if p == nil {
		delete(b.ownerOf, key)
	} else if owner = b.v.WorkloadOf(p); p.IsWorkload() && !owner.IsZero() && owner.Kind != events.KindJob {
		b.ownerOf[key] = owner
		if n := b.v.Nodes.Get(p.Node); b.workloads[owner] == nil && n != nil && b.covers(n.Pool()) {
			w := &workload{Name: owner.String()}
			b.workloads[owner], b.Workloads = w, append(b.Workloads, w)
		}
	}
	b.measureWorkload(owner)
}

func (b *Builder) measureWorkload(r events.Ref) {
	w := b.workloads[r]
	if w == nil {
		return
	}
	_, ready := b.v.Count(r)
	wanted := b.v.Wanted(r)
	b.ready, b.wanted = b.ready+ready-w.ready, b.wanted+wanted-w.wanted
	w.ready, w.wanted = ready, wanted
	w.Ready.set(b.Length, float64(ready), float64(wanted))
}
