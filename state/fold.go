package state

import (
	"maps"
	"reflect"
	"time"

	"github.com/replank/replank/events"
)

// Apply folds the next pack. Late, repeated and missing observations are ordinary input.
func (v *View) Apply(pack events.Pack) {
	if v.fit != nil && v.fit.Cluttered() || v.memo.cluttered(v.Pods.Len()) {
		v.fit, v.memo = nil, memo{}
	}
	for _, r := range pack.Records {
		if v.activity.All++; pack.Lane != events.LaneControl {
			v.activity.Outside++
		}
		if v.urgent(r.Event) {
			v.activity.Urgent++
		}
		v.fold(r.Time, r.Event)
	}
	at := v.at()
	lanes := map[events.Lane]events.Seq{}
	maps.Copy(lanes, at.Lanes)
	if pack.Lane != "" {
		lanes[pack.Lane] = pack.Seq
	}
	v.put(&Position{Seq: pack.Seq, Lanes: lanes, Commands: at.Commands, Swept: at.Swept})
}

func (v *View) urgent(event events.Event) bool {
	switch e := event.(type) {
	case *events.Pod:
		// A replacement becomes usable with its DaemonSet pods, and a drain may have to stop for a pod that stays.
		return e.Owner.Kind == events.KindDaemonSet && e.Ready || !e.Terminating() && v.DrainOn(e.Node) != nil
	case *events.Node:
		before := v.Nodes.Get(e.Name)
		if before == nil {
			return true
		}
		remarked := *before
		remarked.Marks = e.Marks
		return !reflect.DeepEqual(&remarked, e)
	case *events.NodeClaim:
		before := v.Claims.Get(e.Name)
		if before == nil {
			return true
		}
		touched := *before
		touched.LastPodEvent = e.LastPodEvent
		return !reflect.DeepEqual(&touched, e)
	case *events.ObjectDeleted:
		return e.Object.Kind != events.KindPod && e.Object.Kind != events.KindRefusal
	case *events.Workload, *events.MoveStarted, *events.PodEvicted, *events.MoveRefused, *events.NodeExcluded,
		*events.DecisionMade, *events.Refusal, *events.Warning, *events.WaveProposed:
		return false
	}
	return true
}

func (v *View) fold(at time.Time, event events.Event) {
	switch e := event.(type) {
	case *events.Pod:
		v.podObserved(at, e)
	case *events.NodeClaim:
		v.put(e)
		if l := v.Launches.Get(e.Name); l != nil && !l.Seen {
			edit(v, l, func(l *Launch) { l.Seen = true })
		}
	case events.Fact:
		v.put(e)
	case *events.ObjectDeleted:
		v.objectDeleted(at, e.Object)
	case *events.DecisionMade:
		v.sweep(at)

	case *events.PlanMade:
		v.planMade(at, e)
	case *events.TargetPlanned:
		v.put(&Target{TargetPlanned: *e, Order: len(v.targetsOf[e.Plan])})
	case *events.PlanEnded:
		v.planEnded(at, e)

	case *events.LaunchOrdered:
		v.put(&Launch{LaunchOrdered: *e, Ordered: at, Order: v.nextOrder()})
	case *events.ClaimCreated:
		edit(v, v.Launches.Get(e.Claim), func(l *Launch) { once(&l.Created, at) })
	case *events.ClaimRejected:
		edit(v, v.Launches.Get(e.Claim), func(l *Launch) { l.Rejected = e.Message })
	case *events.LaunchWithdrawn:
		v.launchWithdrawn(at, e)
	case *events.LaunchEnded:
		v.launchEnded(at, e)

	case *events.DrainAdmitted:
		v.drainAdmitted(at, e)
	case *events.NodeCordoned:
		v.nodeCordoned(at, e)
	case *events.MoveStarted:
		v.moveStarted(at, e)
	case *events.PodEvicted:
		v.podEvicted(at, e)
	case *events.MoveRefused:
		v.moveRefused(at, e)
	case *events.DrainSettled:
		v.drainSettled(at, e)
	case *events.CanaryReleased:
		edit(v, v.Drains.Get(e.Command), func(d *Drain) { d.Released, d.Progress = true, at })
	case *events.NodeExcluded:
		edit(v, v.Drains.Get(e.Command), func(d *Drain) { once(&d.Excluded, at) })
		edit(v, v.Launches.Get(e.Command), func(l *Launch) { once(&l.Excluded, at) })
	case *events.ClaimDeleted:
		v.claimDeleted(at, e)
	case *events.DrainCancelled:
		v.drainCancelled(at, e)
	case *events.DrainEnded:
		v.drainEnded(e)

	case *events.RolloutStarted:
		v.put(NextRollout(v.Rollouts.Get(e.Pool), e, at))
		v.forgive(e.Pool)
	case *events.RolloutPromoted:
		edit(v, v.Rollouts.Get(e.Pool), func(r *Rollout) { once(&r.Promoted, at) })
	case *events.RolloutHalted:
		v.rolloutHalted(at, e)
	case *events.RolloutResumed:
		v.rolloutResumed(at, e)
	case *events.RolloutFinished:
		v.rolloutFinished(at, e)
	}
}

// edit replaces an object, if there is one, by a changed copy.
func edit[T any, P stored[T]](v *View, object P, change func(P)) {
	if object != nil {
		changed := *object
		change(&changed)
		v.put(P(&changed))
	}
}

func (v *View) nextOrder() int {
	position := v.at()
	position.Commands++
	v.put(&position)
	return position.Commands
}

// once keeps the first of repeated reports.
func once(field *time.Time, at time.Time) {
	if field.IsZero() {
		*field = at
	}
}

func (v *View) objectDeleted(at time.Time, r events.Ref) {
	switch r.Kind {
	case events.KindPod:
		v.podEnded(at, v.Pods.Get(r.Key))
	case events.KindNode:
		v.drop(ref(KindHold, r.Key))
	case events.KindNodeClaim:
		v.drop(ref(KindPurpose, r.Key))
	case events.KindNodePool:
		v.drop(ref(KindRollout, r.Key))
	}
	v.drop(r)
}

// How long the fold remembers what only limits need.
const (
	sweepEvery = time.Hour
	// startMemory lets a pace that is added later see the drains before it.
	startMemory = 32 * 24 * time.Hour
	restMemory  = 8 * 24 * time.Hour
	// backoffMemory is how long after its end a back-off still lengthens the next.
	backoffMemory = 24 * time.Hour
)

func (v *View) sweep(at time.Time) {
	position := v.at()
	if at.Sub(position.Swept) < sweepEvery {
		return
	}
	position.Swept = at
	v.put(&position)
	starts, rests := startMemory, restMemory
	for _, p := range v.Policies.All() {
		rests = max(rests, p.Spec.Cooldown())
		for _, pace := range p.Spec.Pace {
			starts = max(starts, pace.Per.Or(0))
		}
	}
	dropWhere(v, v.Starts.All(), func(s *Start) bool { return at.Sub(s.At.Time) > starts })
	dropWhere(v, v.Rests.All(), func(r *Rest) bool { return at.Sub(r.Last) > rests })
	dropWhere(v, v.Backoffs.All(), func(b *Backoff) bool { return at.Sub(b.Until) > backoffMemory })
}

// dropWhere may be given a slice that dropping changes.
func dropWhere[P events.Object](v *View, objects []P, expired func(P) bool) {
	var refs []events.Ref
	for _, object := range objects {
		if expired(object) {
			refs = append(refs, object.Ref())
		}
	}
	for _, r := range refs {
		v.drop(r)
	}
}
