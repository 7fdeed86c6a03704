package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// launchTimeout is how long a claim may go without a machine. While it does,
// Karpenter provisions nothing at all, and it would wait five minutes itself.
const launchTimeout = time.Minute

// superviseLaunches closes the launches that are in use, and withdraws those that have failed.
func (d *decider) superviseLaunches() {
	receiving := map[string]bool{}
	for _, drain := range d.v.Drains.All() {
		for _, m := range d.v.MovesOf(drain.Command) {
			receiving[m.Target] = receiving[m.Target] || drain.Settled.IsZero()
		}
	}
	for _, l := range d.v.Launches.All() {
		if l.Withdrawn {
			continue
		}
		claim := d.v.Claims.Get(l.Claim)
		n, p := d.v.NodeOf(claim), d.byPool[l.Machine.Pool]
		lacks := d.stage.Unusable(n)
		overdue := func() bool {
			return lacks != "" && p != nil && !l.Created.IsZero() && d.passed(l.Created.Add(p.Spec.NodeStartTimeout()))
		}
		if n != nil && (d.v.Occupied(n.Name) || receiving[n.Name]) {
			// Until its first wave has settled it does not count toward a percentage.
			if !receiving[n.Name] && len(d.v.Residents(n.Name)) > 0 && (lacks == "" || overdue()) {
				d.emit(&events.LaunchEnded{Claim: l.Claim, Used: true})
				d.closed[l.Claim] = true
			}
			continue
		}
		failure, message := d.launchFailure(l, claim)
		if message == "" && overdue() {
			failure, message = events.NeverInitialized, fmt.Sprintf("%s was not usable after %s: %s", l.Claim, p.Spec.NodeStartTimeout(), lacks)
		}
		if message = cmp.Or(message, d.void(l, p)); message != "" {
			d.withdraw(l, failure, message)
		}
	}
}

func (d *decider) launchFailure(l *state.Launch, claim *events.NodeClaim) (events.Failure, string) {
	m := l.Machine
	what := fmt.Sprintf("%s (%s %s in %s)", l.Claim, m.CapacityType, m.Types[0], m.Zone)
	switch {
	case l.Rejected != "":
		return events.Rejected, l.Claim + " could not be created: " + l.Rejected
	case claim == nil && l.Seen, claim != nil && !claim.Launched && !claim.Deleted.IsZero():
		return events.NoCapacity, "Karpenter gave up on " + what
	case claim != nil && !claim.Deleted.IsZero() && claim.Initialized.IsZero():
		return events.NeverInitialized, what + " was deleted before it initialized"
	case claim != nil && !claim.Deleted.IsZero():
		return "", what + " was deleted"
	case !l.Created.IsZero() && (claim == nil || !claim.Launched) && d.passed(l.Created.Add(launchTimeout)):
		message := fmt.Sprintf("%s got no machine in %s", what, launchTimeout)
		if claim != nil && claim.Problem != "" {
			message += ": " + claim.Problem
		}
		return events.NoCapacity, message
	}
	return "", ""
}

// void says why a healthy launch is no longer wanted, whatever the plans say.
func (d *decider) void(l *state.Launch, p *pool) string {
	switch {
	case p == nil:
		return "its NodePool is gone"
	case p.Abort != nil:
		return state.Describe("aborted", p.Abort)
	case !p.acts && !d.merelyPaused(p):
		return cmp.Or(p.Stop(d.Assumed), p.stop).Message
	case l.Revision != p.revision:
		return "the pool has moved on to another revision"
	case p.bar != nil && l.Reason != policy.Expiring:
		return p.bar.Message
	}
	return ""
}

// merelyPaused reports whether a pool will go on from where it is once it is resumed.
func (d *decider) merelyPaused(p *pool) bool {
	return p.Abort == nil && p.Paused != nil && p.Stop(d.Assumed) == p.Paused
}

func (d *decider) withdraw(l *state.Launch, failure events.Failure, message string) {
	d.emit(&events.LaunchWithdrawn{Claim: l.Claim, Failure: failure, Message: message})
	d.closed[l.Claim] = true
	d.stage.Seat(l.Claim, nil).Phase = stage.Lost
	if plan := d.v.Plans.Get(l.Plan); failure != "" && plan != nil && d.byPool[plan.Pool] != nil {
		d.byPool[plan.Pool].unsettled = true
	}
}

// secondThoughts is the least life of a launch that is merely unneeded.
const secondThoughts = 30 * time.Second

// withdrawUnneeded removes the replacements that no plan has a use for.
func (d *decider) withdrawUnneeded() {
	for _, l := range d.v.Launches.All() {
		if l.Withdrawn || d.closed[l.Claim] || d.reserved[l.Claim] != "" {
			continue
		}
		// A pending pod that will take the room would take the next replacement's too. And
		// a moment's grace bounds how fast any other change of mind can launch and withdraw.
		if d.stage.Coveted(d.stage.Seat(l.Claim, nil)) || !d.passed(l.Ordered.Add(secondThoughts)) {
			continue
		}
		if n := d.v.NodeOfTarget(l.Claim); n == nil || !d.v.Occupied(n.Name) && !d.stage.Expects(n.Name) {
			d.withdraw(l, "", "no plan needs it")
		}
	}
}

// leftOfLimits is what each pool has left of its spec.limits. A claim with no machine yet may get its largest type.
func (d *decider) leftOfLimits() state.Limits {
	left := state.Limits{}
	for _, p := range d.pools {
		if len(p.Limits) > 0 {
			left[p.Name] = p.Limits
		}
	}
	if len(left) == 0 {
		return left
	}
	left = left.Clone()
	for _, c := range d.v.Claims.All() {
		if c.Launched || d.v.Launches.Get(c.Name) == nil {
			left.Take(c.Pool, d.capacityOf(c))
		}
	}
	for _, l := range d.v.Launches.All() {
		if c := d.v.Claims.Get(l.Claim); c == nil || !c.Launched {
			left.Take(l.Machine.Pool, d.largest(&l.Machine))
		}
	}
	for _, e := range d.Events {
		if l, isLaunch := e.(*events.LaunchOrdered); isLaunch {
			left.Take(l.Machine.Pool, d.largest(&l.Machine))
		}
	}
	return left
}

func (d *decider) capacityOf(c *events.NodeClaim) events.Resources {
	if n := d.v.NodeOf(c); n != nil {
		return c.Capacity.Max(n.Capacity)
	}
	return c.Capacity
}

func (d *decider) largest(m *events.Machine) (capacity events.Resources) {
	for _, name := range m.Types {
		if t := d.v.TypeOf(m.Pool, name); t != nil {
			capacity = capacity.Max(t.Capacity)
		}
	}
	return capacity
}

// cannotLaunch says why a pool cannot launch for a plan of a reason, or returns nil.
func (d *decider) cannotLaunch(p *pool, reason events.Reason) *state.Obstacle {
	class := d.v.Classes.Get(p.Class)
	classRef := events.Ref{Kind: events.KindNodeClass, Key: p.Class}
	switch {
	case p.NotReady != "":
		return state.Obstruct(state.PoolNotReady, p.Ref(), "NodePool %s cannot launch: %s", p.Name, p.NotReady)
	case class == nil:
		return state.Obstruct(state.PoolNotReady, classRef, "node class %s does not exist", p.Class)
	case class.NotReady != "":
		return state.Obstruct(state.PoolNotReady, classRef, "node class %s cannot launch: %s", p.Class, class.NotReady)
	case p.bar != nil && (reason != policy.Expiring || !p.lastMoment):
		return p.bar
	case reason == policy.Underutilized && p.unproven():
		return state.Obstruct(state.Canary, p.Ref(), "the pool's new revision has not passed its canary")
	}
	for _, failure := range []events.Failure{events.Rejected, events.NeverInitialized} {
		if b := d.backoff(state.PoolKey(p.Name, failure)); b != nil {
			return state.Obstruct(state.LaunchFailing, p.Ref(), "launches fail: %s", b.Message).Lasting(b.Until)
		}
	}
	return nil
}

// backoff returns one that is in force, or nil.
func (d *decider) backoff(key string) *state.Backoff {
	if b := d.v.Backoffs.Get(key); b != nil && !d.passed(b.Until) {
		return b
	}
	return nil
}

// shortage returns the back-off that rules out an offering of a pool, or nil.
func (d *decider) shortage(pool, instanceType, zone, capacityType string) *state.Backoff {
	if d.v.Backoffs.Len() == 0 {
		return nil
	}
	return cmp.Or(d.backoff(state.OfferingKey(instanceType, zone, capacityType)), d.backoff(state.ZoneKey(pool, zone)))
}

// impaired says that a node's zone has no capacity for its pool, in which case its capacity is worth keeping.
func (d *decider) impaired(n *node) *state.Obstacle {
	if d.v.Backoffs.Len() == 0 {
		return nil
	}
	var b *state.Backoff
	for _, o := range d.v.Options(n.pool.NodePool, n.Zone(), n.Labels) {
		if b = d.shortage(n.Pool(), o.Type.Name, n.Zone(), o.Offering.CapacityType); b == nil {
			return nil
		}
	}
	if b == nil {
		return nil
	}
	return state.Obstruct(state.ZoneImpaired, n.pool.Ref(), "launches fail in %s: %s", n.Zone(), b.Message).Lasting(b.Until)
}

// tiers orders the pools that may launch for a pool's pods: by weight, and at
// equal weight its own first. Only consolidation shops among equals.
func (d *decider) tiers(own *pool, reason events.Reason) [][]*events.NodePool {
	pools := slices.DeleteFunc(slices.Clone(d.pools), func(p *pool) bool {
		foreign := p != own && (d.canary(own, reason) || p.stop != nil || own.acts && !p.acts || p.unproven())
		return foreign || d.cannotLaunch(p, reason) != nil
	})
	if !slices.Contains(pools, own) {
		return nil // its pods do not change pool because their own is held or unwell
	}
	aside := func(p *pool) int { return rank(p != own && reason != policy.Underutilized) }
	slices.SortStableFunc(pools, func(a, b *pool) int { return cmp.Or(b.Weight-a.Weight, rank(a != own)-rank(b != own)) })
	var tiers [][]*events.NodePool
	for i, p := range pools {
		if i == 0 || p.Weight != pools[i-1].Weight || aside(p) != aside(pools[i-1]) {
			tiers = append(tiers, nil)
		}
		tiers[len(tiers)-1] = append(tiers[len(tiers)-1], p.NodePool)
	}
	return tiers
}
