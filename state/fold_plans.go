package state

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func (v *View) planMade(at time.Time, e *events.PlanMade) {
	plan := &Plan{PlanMade: *e, Predicted: e.Removes - e.Adds, Began: at}
	if before := v.Plans.Get(plan.Key()); before != nil && e.Repair {
		plan.Predicted, plan.Saved, plan.Bought, plan.Began = before.Predicted, before.Saved, before.Bought, before.Began
	}
	v.dropTargets(plan.Key())
	v.put(plan)
}

func (v *View) dropTargets(plan string) {
	for _, t := range slices.Backward(v.targetsOf[plan]) {
		v.drop(t.Ref())
	}
}

func (v *View) planEnded(at time.Time, e *events.PlanEnded) {
	plan := v.Plans.Get(e.Plan)
	if plan == nil {
		return
	}
	if plan.Reason == policy.Underutilized && e.Saved <= 0 {
		for _, r := range v.Rests.All() {
			if r.Plan == e.Plan && !r.Last.Before(plan.Began) {
				edit(v, r, func(r *Rest) { r.Futile = at })
			}
		}
	}
	for _, purpose := range v.Purposes.All() {
		if purpose.Plan == e.Plan {
			v.fulfil(purpose)
		}
	}
	v.dropTargets(e.Plan)
	v.drop(plan.Ref())
}

// fulfil notes what a plan has put on a node.
func (v *View) fulfil(purpose *Purpose) {
	edit(v, purpose, func(purpose *Purpose) {
		purpose.Plan = ""
		if n := v.NodeOfTarget(purpose.Claim); n != nil {
			for _, p := range v.PodsOn(n.Name) {
				purpose.Requests = purpose.Requests.Plus(p.Shape.Requests, 1)
			}
		}
	})
}

// The first back-off of each sort. Each further failure doubles it, up to maxBackoff.
const (
	offeringBackoff = 5 * time.Minute
	zoneBackoff     = 5 * time.Minute
	poolBackoff     = time.Minute
	maxBackoff      = time.Hour
	// zoneFailures is how many shortages in a row make a zone count as impaired.
	zoneFailures = 3
)

// OfferingKey names the Backoff of one way to buy a type.
func OfferingKey(instanceType, zone, capacityType string) string {
	return "offering/" + instanceType + "/" + zone + "/" + capacityType
}

// ZoneKey names the Backoff of a pool in a zone.
func ZoneKey(pool, zone string) string { return "zone/" + pool + "/" + zone }

// PoolKey names the Backoff of a pool for one way to fail.
func PoolKey(pool string, failure events.Failure) string {
	return "pool/" + pool + "/" + string(failure)
}

// backOff counts a failure. The first grace failures cause no wait, and
// those that come during a wait do not lengthen it: they were already under way.
func (v *View) backOff(at time.Time, key string, first time.Duration, grace int, message string) {
	b := Backoff{Key: key, Until: at}
	if before := v.Backoffs.Get(key); before != nil {
		b = *before
	}
	b.Failures++
	b.Message = message
	if n := b.Failures - grace; n > 0 && !b.Until.After(at) {
		b.Until = at.Add(min(first<<min(n-1, 10), maxBackoff))
	}
	v.put(&b)
}

func (v *View) launchWithdrawn(at time.Time, e *events.LaunchWithdrawn) {
	l := v.Launches.Get(e.Claim)
	if l == nil || l.Withdrawn {
		return
	}
	edit(v, l, func(l *Launch) { l.Withdrawn = true })
	m := l.Machine
	switch e.Failure {
	case "":
	case events.NoCapacity:
		if b := v.Backoffs.Get(OfferingKey(m.Types[0], m.Zone, m.CapacityType)); m.CapacityType == events.OnDemand && (b == nil || !b.Until.After(at)) {
			v.backOff(at, ZoneKey(m.Pool, m.Zone), zoneBackoff, zoneFailures-1, e.Message)
		}
		for _, name := range m.Types {
			v.backOff(at, OfferingKey(name, m.Zone, m.CapacityType), offeringBackoff, 0, e.Message)
		}
	default:
		v.backOff(at, PoolKey(m.Pool, e.Failure), poolBackoff, 0, e.Message)
	}
}

func (v *View) launchEnded(at time.Time, e *events.LaunchEnded) {
	l := v.Launches.Get(e.Claim)
	if l == nil {
		return
	}
	v.drop(l.Ref())
	if !e.Used {
		return
	}
	m := l.Machine
	if v.Claims.Get(l.Claim) != nil {
		purpose := &Purpose{Claim: l.Claim, Revision: l.Revision, Type: m.Types[0], Plan: l.Plan}
		if v.put(purpose); v.Plans.Get(l.Plan) == nil {
			v.fulfil(purpose)
		}
	}
	edit(v, v.Plans.Get(l.Plan), func(p *Plan) { p.Saved -= v.PriceOfLaunch(l) })
	v.drop(ref(KindBackoff, ZoneKey(m.Pool, m.Zone)))
	v.forgive(m.Pool)
	if c := v.Claims.Get(l.Claim); c != nil && m.CapacityType == events.OnDemand {
		// EC2 takes the cheapest type that it has, so those before the one that came are short.
		for _, name := range m.Types[:max(slices.Index(m.Types, c.InstanceType), 0)] {
			if price, _ := v.price(m.Pool, name, m.Zone, m.CapacityType); price < v.PriceOfLaunch(l) {
				v.backOff(at, OfferingKey(name, m.Zone, m.CapacityType), offeringBackoff, 0, c.InstanceType+" launched instead")
			}
		}
	}
}

// forgive forgets a pool's failed launches.
func (v *View) forgive(pool string) {
	for _, failure := range []events.Failure{events.Rejected, events.NeverInitialized, events.BornDrifted} {
		if key := PoolKey(pool, failure); v.Backoffs.Get(key) != nil {
			v.drop(ref(KindBackoff, key))
		}
	}
}

// NextRollout is the rollout that e starts after another, which may be nil.
func NextRollout(before *Rollout, e *events.RolloutStarted, at time.Time) *Rollout {
	next := &Rollout{RolloutStarted: *e, Began: at}
	if before == nil || !before.Finished.IsZero() && before.Halt == nil {
		return next
	}
	next.Follows, next.Bad = true, slices.Clone(before.Bad)
	if before.Halt != nil {
		for _, image := range before.Images {
			next.Bad = append(next.Bad, image.ID)
		}
	}
	return next
}

func (v *View) rolloutHalted(at time.Time, e *events.RolloutHalted) {
	edit(v, v.Rollouts.Get(e.Pool), func(r *Rollout) {
		r.Halt = &policy.Halt{Revision: e.Revision, At: metav1.NewTime(at.Truncate(time.Second).UTC()), Reason: e.Reason, Message: e.Message}
		if pool := v.Pools.Get(e.Pool); pool != nil {
			r.Resume = pool.Resume
		}
	})
	v.forgive(e.Pool)
}

func (v *View) rolloutResumed(at time.Time, e *events.RolloutResumed) {
	edit(v, v.Rollouts.Get(e.Pool), func(r *Rollout) {
		r.Halt, r.Began, r.Promoted, r.Replaced = nil, at, time.Time{}, 0
	})
}

func (v *View) rolloutFinished(at time.Time, e *events.RolloutFinished) {
	edit(v, v.Rollouts.Get(e.Pool), func(r *Rollout) { once(&r.Finished, at) })
	dropWhere(v, v.Moves.All(), func(m *Move) bool { return m.Pool == e.Pool && v.Drains.Get(m.Command) == nil })
}
