package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

// Fork is the first moment when other policies would have led to other actions.
type Fork struct {
	Basis events.Seq `json:"basis"`
	Time  time.Time  `json:"time"`
	// Recorded and Changed are the actions that only the log's policies, and only the others, lead to.
	Recorded []string `json:"recorded"`
	Changed  []string `json:"changed"`
	// View is the state then, with the other policies in force.
	View    *state.View `json:"-"`
	Assumed bool        `json:"-"`
}

// lookEvery is how long a change waits for a look when the log records no decision on it.
const lookEvery = 30 * time.Second

// WhatIf puts policies in force from a point on. It returns nil if they change no action up to another point.
// Both sides are computed by this build, so a change of version does not pass for an effect of the policy.
func WhatIf(ctx context.Context, log past.Log, after, to past.Point, policies []*events.Policy) (*Fork, error) {
	ahead, err := past.Open(ctx, log, after)
	if err != nil {
		return nil, err
	}
	defer ahead.Close()
	behind, err := past.Open(ctx, log, after)
	if err != nil {
		return nil, err
	}
	defer behind.Close()
	s := &search{Reader: behind, policies: policies, assumed: log.Origin().Simulated}
	for d := range decisions(ahead, to) {
		if s.assumed = d.Assumed; d.Basis < s.View.Seq() {
			continue
		}
		if s.advance(past.Point{Seq: d.Basis}) || s.awaitWake(d.Time) || s.look(d.Time) {
			return s.fork, nil
		}
	}
	if ahead.Err() != nil {
		return nil, ahead.Err()
	}
	if !s.advance(to) && s.Err() == nil {
		s.look(s.Time)
	}
	return s.fork, s.Err()
}

type search struct {
	*past.Reader
	policies []*events.Policy
	assumed  bool
	// looked is the time of the last look, and wake when time alone may change what it found.
	looked, wake time.Time
	fork         *Fork
}

// advance folds up to a point, and looks wherever a decider with the other policies would have.
// Like its callees, it reports whether it has found the fork.
func (s *search) advance(to past.Point) bool {
	for {
		next := s.Peek()
		if next == nil || !to.Covers(next.Seq, past.TimeOf(*next)) {
			return false
		}
		// In the middle of a decision or of one instant, the view is one that no decider saw.
		if at := past.TimeOf(*next); next.Lane != events.LaneControl && at.After(s.Time) {
			if s.Time.Sub(s.looked) >= lookEvery && s.look(s.Time) || s.awaitWake(at) {
				return true
			}
		}
		if s.Seek(past.Point{Seq: next.Seq}) != nil {
			return false
		}
	}
}

func (s *search) awaitWake(before time.Time) bool {
	for !s.wake.IsZero() && s.wake.Before(before) {
		if s.look(s.wake) {
			return true
		}
	}
	return false
}

func (s *search) look(now time.Time) bool {
	v, options := s.View, decide.Options{Assumed: s.assumed}
	recorded := actions(v, decide.Decide(v, now, options))
	own := slices.Clone(v.Policies.All())
	setPolicies(v, replace(v, own, s.policies))
	decision := decide.Decide(v, now, options)
	s.looked, s.wake = now, decision.Wake
	if changed := actions(v, decision); !slices.Equal(recorded, changed) {
		s.fork = &Fork{Basis: v.Seq(), Time: now, Recorded: without(recorded, changed), Changed: without(changed, recorded), View: v, Assumed: s.assumed}
		return true
	}
	setPolicies(v, own)
	return false
}

// replace puts other policies in the place of those that have their names or choose their pools.
func replace(v *state.View, own, others []*events.Policy) []*events.Policy {
	all := slices.Clone(own)
	for _, other := range others {
		next := *other
		all = slices.DeleteFunc(all, func(p *events.Policy) bool {
			rival := p.Name == other.Name || slices.ContainsFunc(v.Pools.All(), func(pool *events.NodePool) bool {
				return state.Chooses(p, pool) && state.Chooses(other, pool)
			})
			if rival = rival && slices.Contains(own, p); rival {
				next.UID, next.Generation, next.Status = p.UID, p.Generation, p.Status // it remembers drains and halts
			}
			return rival
		})
		all = append(all, &next)
	}
	return all
}

// setPolicies changes a view without moving its position.
func setPolicies(v *state.View, policies []*events.Policy) {
	var changes []events.Event
	for _, p := range v.Policies.All() {
		changes = append(changes, &events.ObjectDeleted{Object: p.Ref()})
	}
	for _, p := range policies {
		changes = append(changes, p)
	}
	v.Apply(events.Pack{Seq: v.Seq(), Records: events.Stamp(time.Time{}, changes...)})
}

// actions puts in words, sorted, what a decision does to the cluster. Names of commands and texts of limits do not count.
func actions(v *state.View, d decide.Decision) []string {
	var all []string
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	for _, event := range d.Events {
		switch e := event.(type) {
		case *events.LaunchOrdered:
			add("launch %s", history.DescribeMachine(e.Machine))
		case *events.LaunchWithdrawn:
			add("withdraw %s", e.Claim)
		case *events.DrainAdmitted:
			add("drain %s (%s)", e.Node, history.DescribeDrain(e))
		case *events.DrainCancelled:
			add("cancel the drain of %s (%s)", v.Drains.Get(e.Command).Node, e.Why.Reason)
		case *events.CanaryReleased:
			add("delete the canary's old node %s", v.Drains.Get(e.Command).Node)
		case *events.RolloutHalted:
			add("halt the rollout of %s (%s)", e.Pool, e.Reason)
		}
	}
	slices.Sort(all)
	return all
}

// without takes each of some texts once from a list.
func without(all, some []string) []string {
	left := append([]string{}, all...)
	for _, text := range some {
		if i := slices.Index(left, text); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}
