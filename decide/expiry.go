package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

const (
	// maxMargin is how long before its forced deletion a node should be gone; a tenth of its life if that is less.
	maxMargin = 6 * time.Hour
	// lastMargin takes its place while the image is barred.
	lastMargin = 15 * time.Minute
	// drainTime is what a forecast allows for one wave, after its boot.
	drainTime = 3 * time.Minute
	// expiryNotice is how far ahead a node that something holds is warned about.
	expiryNotice = 7 * 24 * time.Hour
)

func (n *node) life() time.Duration { return n.claim.Expires.Sub(n.claim.Created) }

// aboutToExpire reports whether there is no time left for anything but a plain replacement.
func (n *node) aboutToExpire(now time.Time) bool {
	return !n.claim.Expires.IsZero() && n.claim.Expires.Sub(now) < min(2*lastMargin, n.life()/10)
}

// findExpiring marks the nodes that cannot wait any longer: if nothing were
// done until the next look, the limits would leave one of them too little time.
func (d *decider) findExpiring(p *pool) {
	var mortal []*node
	look := time.Hour
	for _, n := range p.nodes {
		p.lastMoment = p.lastMoment || n.drain != nil && n.drain.Reason == policy.Expiring && n.aboutToExpire(d.now)
		if !n.taken && !n.claim.Expires.IsZero() {
			mortal, look = append(mortal, n), min(look, max(n.life()/50, 10*time.Second))
		}
	}
	if len(mortal) == 0 || p.Fault != nil {
		return
	}
	slices.SortStableFunc(mortal, func(a, b *node) int { return a.claim.Expires.Compare(b.claim.Expires) })
	margin := maxMargin
	if p.bar != nil {
		margin, look = lastMargin, min(look, lastMargin/3)
	}
	// The next look is on a fixed grid, so that decisions in between agree.
	next := d.now.Truncate(look).Add(look)
	d.wake(next)

	due := 0
	for i, done := range p.limits.forecast(next, mortal) {
		if n := mortal[i]; done.IsZero() || done.After(n.claim.Expires.Add(-min(margin, n.life()/10))) {
			due = i + 1
		}
	}
	planned := sourcesOf(d.v.Plans.Get(events.PlanKey(p.Name, policy.Expiring)))
	for i, n := range mortal {
		// Replacing a node that has only just come would gain nothing.
		young := d.now.Sub(n.claim.Created) < n.life()/10
		n.expiring = i < due && !young || planned[n.Name] && (p.bar == nil || n.aboutToExpire(d.now))
		p.lastMoment = p.lastMoment || n.expiring && (p.bar != nil || n.aboutToExpire(d.now))
	}
	if p.unproven() {
		d.wake(mortal[0].claim.Expires.Add(-min(2*lastMargin, mortal[0].life()/10) + time.Second))
	}
	if p.bar != nil && p.lastMoment {
		d.warn(p.Ref(), WarnBarredImage, "nodes are about to expire, so they are replaced although "+p.bar.Message)
	}
	d.warnOfExpiry(p, mortal)
}

// forecast is when each of some nodes would be replaced, at the limits' full
// speed from a time on. It is zero for those that would not be in time for any deadline.
func (l *limits) forecast(at time.Time, nodes []*node) []time.Time {
	done := make([]time.Time, len(nodes))
	starts := slices.Clone(l.starts)
	last := nodes[len(nodes)-1].claim.Expires
	for i := 0; i < len(nodes); {
		if at = l.opens(policy.Expiring, at, starts, nil); at.IsZero() || at.After(last) {
			break
		}
		wave := min(l.paced(policy.Expiring, at, starts).nodes, max(l.budget(policy.Expiring, at).nodes-len(l.disturbed), 1), len(nodes)-i)
		start := policy.Start{Reason: policy.Expiring}
		start.At.Time = at
		at = at.Add(l.boot + drainTime)
		for range wave {
			done[i], starts = at, append(starts, start)
			i++
		}
	}
	return done
}

// warnOfExpiry names the nodes that Karpenter is going to delete by force.
func (d *decider) warnOfExpiry(p *pool, mortal []*node) {
	warn := func(n *node, why string) {
		d.warn(n.Ref(), WarnExpiry, fmt.Sprintf("Karpenter will delete the node by force at %s: %s", stamp(n.claim.Expires), why))
	}
	movable := slices.DeleteFunc(slices.Clone(mortal), func(n *node) bool {
		if !n.occupied || n.claim.Expires.Sub(d.now) > min(expiryNotice, n.life()/2) {
			return !n.occupied
		}
		o := cmp.Or(p.stop, d.held(n, policy.Expiring))
		held := o != nil && (o.Until.IsZero() || o.Until.After(n.claim.Expires))
		if held {
			warn(n, o.Message)
		}
		return held
	})
	if len(movable) == 0 {
		return
	}
	for i, done := range p.limits.forecast(d.now, movable) {
		if done.IsZero() || done.After(movable[i].claim.Expires) {
			warn(movable[i], "the budget, pace and windows leave too little time to replace it")
		}
	}
}
