package decide

import (
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// pool is a NodePool as one decision sees it.
type pool struct {
	*events.NodePool
	state.Authority
	// stop is why nothing is decided here, and acts says that decisions are carried out.
	stop *state.Obstacle
	acts bool

	nodes    []*node
	drains   []*state.Drain
	revision string
	images   []events.Image
	rollout  *state.Rollout
	// admitted counts the drains, of nodes in use, that this decision admits or has launched for.
	admitted int
	// outdated counts the nodes on another revision, whether or not Karpenter has marked them yet.
	outdated int
	// bar is why the present image may not be launched, and hold is why a rollout for drift may not go on.
	bar, hold *state.Obstacle
	// unsettled says that this decision has recorded a failure which the next must see before it plans.
	unsettled bool
	limits    *limits
	// note explains a plan, made by this decision, that raises the bill.
	note string
	// lastMoment says that expiry can wait no longer for the bar to lift or a canary to pass.
	lastMoment bool
}

// node is a Node as one decision sees it.
type node struct {
	*events.Node
	claim *events.NodeClaim
	// pool is nil for a node that Replank can never remove.
	pool     *pool
	drain    *state.Drain
	occupied bool
	expiring bool
	// wants is the first reason for which it would go, and why is what keeps it.
	wants events.Reason
	why   *state.Obstacle
	// taken says that a drain or a plan has it, so no other reason may.
	taken bool
	// source says that a plan or a drain means to empty it.
	source bool
	// going says that this decision admits its drain.
	going bool
	// forced says that the policy's deadline has overridden its pods' protection.
	forced bool
}

func (n *node) drifted() bool { return n.claim != nil && n.claim.Drift != "" }

// keep records why a node stays. The most urgent reason's obstacle is the one reported.
func (n *node) keep(reason events.Reason, why *state.Obstacle) {
	if n.why == nil {
		n.wants, n.why = reason, why
	}
}

func (d *decider) survey() {
	v := d.v
	for _, np := range v.Pools.All() {
		p := &pool{NodePool: np, Authority: v.Authority(np.Name), rollout: v.Rollouts.Get(np.Name)}
		p.stop, p.acts = p.Stop(true), p.Stop(d.Assumed) == nil
		if buffers := v.Buffers.All(); p.stop == nil && len(buffers) > 0 {
			p.stop = state.Obstruct(state.Unsupported, buffers[0].Ref(), "Karpenter keeps the room of CapacityBuffer %s in its memory only, so Replank cannot leave it free", buffers[0].Key)
			p.acts = false
		}
		p.revision, p.images = v.Revision(np)
		d.pools, d.byPool[np.Name] = append(d.pools, p), p
	}
	// What is only observed must not take room from what is enforced.
	slices.SortStableFunc(d.pools, func(a, b *pool) int { return rank(b.acts) - rank(a.acts) })
	for _, drain := range v.Drains.All() {
		if p := d.byPool[drain.Pool]; p != nil {
			p.drains = append(p.drains, drain)
		}
	}
	all := make([]node, v.Nodes.Len())
	for i, fact := range v.Nodes.All() {
		n := &all[i]
		*n = node{Node: fact, claim: v.ClaimOf(fact), drain: v.DrainOn(fact.Name), occupied: v.Occupied(fact.Name)}
		d.nodes, d.byNode[n.Name] = append(d.nodes, n), n
		if n.claim != nil && d.byPool[n.Pool()] != nil {
			n.pool = d.byPool[n.Pool()]
			n.pool.nodes = append(n.pool.nodes, n)
		}
		n.why = d.outOfPlay(n)
		n.taken = n.why != nil || n.drain != nil
	}
	for _, p := range d.pools {
		p.limits = d.newLimits(p)
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// outOfPlay says why a node is no candidate for any reason, or returns nil.
func (d *decider) outOfPlay(n *node) *state.Obstacle {
	switch {
	case n.Pool() == "":
		return state.Obstruct(state.NotManaged, n.Ref(), "the node belongs to no NodePool")
	case d.v.Deleting(n.Node):
		return state.Obstruct(state.Deleting, n.Ref(), "the node is already being deleted")
	case n.claim == nil:
		return state.Obstruct(state.NotManaged, n.Ref(), "the node has no NodeClaim")
	case n.pool == nil:
		return d.v.Authority(n.Pool()).Fault
	case d.v.Launches.Get(n.claim.Name) != nil:
		return state.Obstruct(state.Replacement, n.claim.Ref(), "the node is a replacement that is being put to use")
	case !stage.Initialized(n.Node):
		return state.Obstruct(state.NotInitialized, n.claim.Ref(), "Karpenter has not initialized the node")
	}
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earliest takes a zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
