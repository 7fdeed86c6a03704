package state

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func (v *View) drainAdmitted(at time.Time, e *events.DrainAdmitted) {
	v.put(&Drain{DrainAdmitted: *e, Admitted: at, Order: v.nextOrder(), Progress: at})
	if !e.Rollback {
		v.put(&Start{Pool: e.Pool, Start: policy.Start{Command: e.Command, Reason: e.Reason, At: metav1.NewTime(ceilSecond(at))}})
	}
}

func (v *View) nodeCordoned(at time.Time, e *events.NodeCordoned) {
	if d := v.Drains.Get(e.Command); d != nil && d.Cordoned.IsZero() {
		edit(v, d, func(d *Drain) { d.Cordoned = at })
		v.restart(d, at)
	}
}

// restart moves the time from which a pace counts a drain.
func (v *View) restart(d *Drain, at time.Time) {
	edit(v, v.Starts.Get(d.Command), func(s *Start) { s.At = metav1.NewTime(ceilSecond(at)) })
}

// ceilSecond rounds up, because the API's times have no fractions and a pace must not come early.
func ceilSecond(t time.Time) time.Time {
	return t.Add(time.Second - 1).Truncate(time.Second).UTC()
}

// A pod that has restarted this often, and has been Ready only this briefly, is not held against a new image.
const (
	crashingRestarts = 3
	steadyAfter      = 10 * time.Minute
)

func (v *View) moveStarted(at time.Time, e *events.MoveStarted) {
	d, p := v.Drains.Get(e.Command), v.Pod(e.Pod, e.UID)
	if d == nil || p == nil {
		return
	}
	v.put(&Move{
		MoveStarted: *e, Pool: d.Pool, Group: v.Group(p), Workload: v.WorkloadOf(p), Owner: p.Owner,
		Shape: v.Successor(p).Shape, Claims: p.Claims, Started: at,
		Steady: p.Ready && (p.Restarts < crashingRestarts || at.Sub(p.ReadyChanged) > steadyAfter),
	})
}

func (v *View) podEvicted(at time.Time, e *events.PodEvicted) {
	d, m := v.Drains.Get(e.Command), v.Moves.Get(e.UID)
	if d == nil || m == nil || !m.Evicted.IsZero() {
		return
	}
	edit(v, m, func(m *Move) { m.Evicted, m.Refused, m.Message = at, time.Time{}, "" })
	edit(v, d, func(d *Drain) { d.Progress = at; d.Evicted++ })
	if d.Evicted == 0 {
		v.restart(d, at)
	}
	if m.Workload.IsZero() {
		return
	}
	rest := Rest{Workload: m.Workload}
	if before := v.Rests.Get(m.Workload.String()); before != nil {
		rest = *before
	}
	if at.Sub(rest.Last) > v.Authority(d.Pool).Spec.Cooldown() {
		rest.Evictions = 0
	}
	rest.Evictions++
	rest.Last, rest.Plan = at, events.PlanKey(d.Pool, d.Reason)
	v.put(&rest)
}

func (v *View) moveRefused(at time.Time, e *events.MoveRefused) {
	if m := v.Moves.Get(e.UID); m != nil && m.Evicted.IsZero() && m.Started.Equal(e.Attempt) {
		edit(v, m, func(m *Move) {
			m.Refused, m.Message = at, e.Message
			m.Successor, m.SuccessorUID, m.Landed, m.Ready = "", "", "", time.Time{}
		})
	}
}

func (v *View) podObserved(at time.Time, p *events.Pod) {
	if p.Shape == nil {
		return
	}
	before := v.Pods.Get(p.Key)
	isNew := before == nil || before.UID != p.UID
	if isNew {
		v.podEnded(at, before)
	}
	v.put(p)
	m := v.MoveTo(p)
	if m == nil && isNew && !p.Terminating() {
		m = v.predecessor(p)
	}
	if m == nil || m.SuccessorUID != "" && m.Landed == p.Node && (!p.Ready || !m.Ready.IsZero()) {
		return
	}
	v.chargeForNode(m, v.Nodes.Get(p.Node))
	edit(v, m, func(m *Move) {
		m.Successor, m.SuccessorUID, m.Landed = p.Key, p.UID, p.Node
		if p.Ready {
			once(&m.Ready, at)
			edit(v, v.Drains.Get(m.Command), func(d *Drain) { d.Progress = at })
		}
	})
}

// chargeForNode takes off a plan's saving the price of a node that Karpenter had to launch for one of its pods.
func (v *View) chargeForNode(m *Move, n *events.Node) {
	d := v.Drains.Get(m.Command)
	if n == nil || d == nil {
		return
	}
	claim, plan := v.ClaimOf(n), v.Plans.Get(events.PlanKey(d.Pool, d.Reason))
	if claim == nil || plan == nil || claim.Command != "" || claim.Created.Before(m.Started.Truncate(time.Second)) || slices.Contains(plan.Bought, n.Name) {
		return
	}
	price, _ := v.PriceOf(n)
	edit(v, plan, func(p *Plan) { p.Saved, p.Bought = p.Saved-price, append(slices.Clip(p.Bought), n.Name) })
}

// predecessor finds the move that a new pod answers. Replicas are alike, so any
// of the owner's will do. The best guess has let its pod go already, is aimed
// at the new pod's node, and is the oldest.
func (v *View) predecessor(p *events.Pod) *Move {
	doubt := func(m *Move) (doubt int) {
		if old := v.Pod(m.Pod, m.UID); old != nil && !old.Terminating() && !old.Surged {
			doubt += 2
		}
		if m.Target != p.Node {
			doubt++
		}
		return doubt
	}
	var found *Move
	for _, m := range v.awaiting[p.Owner] {
		if p.Owner.Kind == events.KindStatefulSet && m.Pod != p.Key {
			continue
		}
		if found == nil || cmp.Or(doubt(m)-doubt(found), m.Started.Compare(found.Started)) < 0 {
			found = m
		}
	}
	return found
}

func (v *View) podEnded(at time.Time, p *events.Pod) {
	if p == nil {
		return
	}
	edit(v, v.Moves.Get(p.UID), func(m *Move) { once(&m.Gone, at) })
	switch m := v.MoveTo(p); {
	case m == nil:
	case v.Drains.Get(m.Command) == nil:
		v.drop(m.Ref())
	default: // its controller may make another
		edit(v, m, func(m *Move) {
			m.Successor, m.SuccessorUID, m.Landed, m.Ready = "", "", "", time.Time{}
			if !m.Gone.IsZero() {
				m.Gone = at
			}
		})
	}
}

func (v *View) drainSettled(at time.Time, e *events.DrainSettled) {
	d := v.Drains.Get(e.Command)
	if d == nil || !d.Settled.IsZero() {
		return
	}
	edit(v, d, func(d *Drain) { d.Settled = at })
	if d.Reason != policy.Underutilized && d.Evicted > 0 && d.Cancelled.IsZero() && !d.Rollback {
		edit(v, v.Rollouts.Get(d.Pool), func(r *Rollout) { r.Replaced++ })
	}
}

func (v *View) claimDeleted(at time.Time, e *events.ClaimDeleted) {
	d := v.Drains.Get(e.Command)
	if d == nil || !d.Deleted.IsZero() {
		return
	}
	edit(v, d, func(d *Drain) { d.Deleted = at })
	edit(v, v.Plans.Get(events.PlanKey(d.Pool, d.Reason)), func(p *Plan) { p.Saved += d.Price })
}

func (v *View) drainCancelled(at time.Time, e *events.DrainCancelled) {
	d := v.Drains.Get(e.Command)
	if d == nil || !d.Active() {
		return
	}
	edit(v, d, func(d *Drain) { d.Cancelled = at })
	if !e.Why.Until.IsZero() && v.Nodes.Get(d.Node) != nil {
		hold := &Hold{Refusal: e.Why, Attempts: 1}
		if before := v.Holds.Get(d.Node); before != nil {
			hold.Attempts += before.Attempts
		}
		v.put(hold)
	}
}

func (v *View) drainEnded(e *events.DrainEnded) {
	d := v.Drains.Get(e.Command)
	if d == nil {
		return
	}
	rollout := v.Rollouts.Get(d.Pool)
	watched := d.Reason != policy.Underutilized && !d.Rollback && rollout != nil && rollout.Finished.IsZero()
	dropWhere(v, v.movesOf[d.Command], func(m *Move) bool { return !watched || m.Landed == "" || m.Evicted.IsZero() })
	for _, m := range v.movesOf[d.Command] {
		edit(v, m, func(m *Move) { m.Shape, m.Claims = nil, nil })
	}
	v.drop(d.Ref())
}
