package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// LoggedStarts lists, in order of time, the drains of a pool that count against
// one of a policy's paces: those in the log, and those that only the policy's status still knows.
func (v *View) LoggedStarts(pool string, p *events.Policy, now time.Time) []policy.Start {
	var starts []policy.Start
	add := func(s policy.Start) {
		counts := func(pace policy.Pace) bool {
			return pace.Covers(s.Reason) && (s.At.Add(pace.Per.Or(0)).After(now) || v.Drains.Get(s.Command) != nil)
		}
		if slices.ContainsFunc(p.Spec.Pace, counts) {
			starts = append(starts, s)
		}
	}
	for _, s := range v.Starts.All() {
		if s.Pool == pool {
			add(s.Start)
		}
	}
	for _, s := range PoolStatus(p, pool).Starts {
		if v.Starts.Get(s.Command) == nil {
			add(s)
		}
	}
	slices.SortFunc(starts, byTime)
	return starts
}

func byTime(a, b policy.Start) int {
	return cmp.Or(a.At.Compare(b.At.Time), cmp.Compare(a.Command, b.Command))
}

// RecentStarts is LoggedStarts, with each drain that has yet to evict counted as starting now.
func (v *View) RecentStarts(pool string, p *events.Policy, now time.Time) []policy.Start {
	starts := v.LoggedStarts(pool, p, now)
	for i, s := range starts {
		if d := v.Drains.Get(s.Command); d != nil && (d.Cordoned.IsZero() || d.Evicted == 0 && !d.Vacant) && now.After(s.At.Time) {
			starts[i].At.Time = now
		}
	}
	slices.SortFunc(starts, byTime)
	return starts
}

// PoolStatus is what a policy, which may be nil, last reported about a pool.
func PoolStatus(p *events.Policy, pool string) policy.PoolStatus {
	if p != nil {
		for _, status := range p.Status.Pools {
			if status.Name == pool {
				return status
			}
		}
	}
	return policy.PoolStatus{}
}
