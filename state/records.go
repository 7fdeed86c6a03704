package state

import (
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// The objects that the fold derives from commands and outcomes. Like facts,
// they are never changed in place.

// Their kinds.
const (
	KindPosition events.Kind = "Position"
	KindPlan     events.Kind = "Plan"
	KindTarget   events.Kind = "Target"
	KindLaunch   events.Kind = "Launch"
	KindDrain    events.Kind = "Drain"
	KindMove     events.Kind = "Move"
	KindStart    events.Kind = "Start"
	KindHold     events.Kind = "Hold"
	KindBackoff  events.Kind = "Backoff"
	KindRest     events.Kind = "Rest"
	KindPurpose  events.Kind = "Purpose"
	KindRollout  events.Kind = "Rollout"
)

// Position is how far the view has read.
type Position struct {
	Seq   events.Seq                 `json:"seq"`
	Lanes map[events.Lane]events.Seq `json:"lanes,omitempty"`
	// Commands counts the launches and drains so far.
	Commands int `json:"commands,omitzero"`
	// Swept is when expired objects were last dropped.
	Swept time.Time `json:"swept,omitzero"`
}

// Plan is the future of some nodes of a pool. Its targets say where their pods go.
type Plan struct {
	events.PlanMade
	// Predicted is the saving that the plan promised when it was first made.
	Predicted events.Price `json:"predicted"`
	// Saved is the price of what it has deleted, less that of what it has put to use.
	Saved events.Price `json:"saved"`
	// Bought lists the nodes that Karpenter launched for pods that the plan moved. Saved is net of them.
	Bought []string `json:"bought,omitempty"`
	// Began is when it was first made.
	Began time.Time `json:"began"`
}

// Key names the plan.
func (p *Plan) Key() string { return events.PlanKey(p.Pool, p.Reason) }

// Target is room that a plan has reserved.
type Target struct {
	events.TargetPlanned
	// Order is its place in the plan. Earlier targets fill first.
	Order int `json:"order"`
}

// Launch is a replacement from its order until it is in use or gone.
type Launch struct {
	events.LaunchOrdered
	Ordered time.Time `json:"ordered"`
	// Order is its place among all commands.
	Order   int       `json:"order"`
	Created time.Time `json:"created,omitzero"`
	// Seen says that the claim has been observed, so its absence means that it was deleted.
	Seen      bool   `json:"seen,omitzero"`
	Rejected  string `json:"rejected,omitempty"`
	Withdrawn bool   `json:"withdrawn,omitzero"`
	// Excluded is when the node of a withdrawn launch left its load balancers.
	Excluded time.Time `json:"excluded,omitzero"`
}

// Purpose is what a node that is in use was launched for.
type Purpose struct {
	Claim    string `json:"claim"`
	Revision string `json:"revision"`
	Type     string `json:"type"`
	// Requests is what the node held when its plan ended. Plan names that plan until then.
	Requests events.Resources `json:"requests,omitzero"`
	Plan     string           `json:"plan,omitempty"`
}

// Drain is the removal of a node, from admission until it is done or undone.
type Drain struct {
	events.DrainAdmitted
	Admitted time.Time `json:"admitted"`
	// Order is its place among all commands.
	Order    int       `json:"order"`
	Cordoned time.Time `json:"cordoned,omitzero"`
	// Progress is the last time that a pod was evicted or a successor turned Ready.
	Progress time.Time `json:"progress"`
	Evicted  int       `json:"evicted,omitzero"`
	Settled  time.Time `json:"settled,omitzero"`
	Excluded time.Time `json:"excluded,omitzero"`
	Deleted  time.Time `json:"deleted,omitzero"`
	// Released says that a canary's node need not be kept any longer.
	Released  bool      `json:"released,omitzero"`
	Cancelled time.Time `json:"cancelled,omitzero"`
}

// Active reports whether the drain still means to remove its node.
func (d *Drain) Active() bool { return d.Cancelled.IsZero() && d.Deleted.IsZero() }

// Kept reports whether the node waits for its rollout's soak.
func (d *Drain) Kept() bool { return d.Canary && !d.Released && d.Active() }

// Move follows one pod from its eviction to its successor. Moves during a rollout
// outlive their drain, as evidence of how it is going.
type Move struct {
	events.MoveStarted
	Pool     string     `json:"pool"`
	Group    string     `json:"group"`
	Workload events.Ref `json:"workload,omitzero"`
	// Owner is the controller that makes the successor.
	Owner events.Ref `json:"owner,omitzero"`
	// Shape and Claims are the successor's, kept until it is bound.
	Shape  *events.Shape `json:"shape,omitempty"`
	Claims []string      `json:"claims,omitempty"`
	// Steady says that the pod was Ready and not crashing, so its successor should be too.
	Steady  bool      `json:"steady,omitzero"`
	Started time.Time `json:"started"`
	Evicted time.Time `json:"evicted,omitzero"`
	// Refused is when the move last failed to begin. Such a move is not in flight.
	Refused time.Time `json:"refused,omitzero"`
	Message string    `json:"message,omitempty"`
	// Gone is when the pod was seen to have ended.
	Gone time.Time `json:"gone,omitzero"`

	Successor    string `json:"successor,omitempty"`
	SuccessorUID string `json:"successorUID,omitempty"`
	// Landed is the successor's node, and Ready the first time that it was Ready.
	Landed string    `json:"landed,omitempty"`
	Ready  time.Time `json:"ready,omitzero"`
}

// Start is a drain as a pace counts it.
type Start struct {
	policy.Start
	Pool string `json:"pool"`
}

// Hold keeps a node from being drained again for a while.
type Hold struct {
	events.Refusal
	Attempts int `json:"attempts"`
}

// Backoff remembers failed launches in a pool, a zone of a pool, or an offering.
type Backoff struct {
	Key string `json:"key"`
	// Failures counts those since the last success.
	Failures int       `json:"failures"`
	Until    time.Time `json:"until"`
	Message  string    `json:"message"`
}

// Rest counts a workload's recent evictions.
type Rest struct {
	Workload events.Ref `json:"workload"`
	// Evictions have come with no pause longer than a cooldown. Last is the latest.
	Evictions int       `json:"evictions"`
	Last      time.Time `json:"last"`
	// Plan is the latest one that moved it.
	Plan string `json:"plan"`
	// Futile is when a consolidation that moved it turned out to save nothing.
	Futile time.Time `json:"futile,omitzero"`
}

// Rollout is the replacement of a pool's drifted nodes by one revision.
type Rollout struct {
	events.RolloutStarted
	// Began is its start, or its latest resumption. Older evidence does not count.
	Began    time.Time    `json:"began"`
	Promoted time.Time    `json:"promoted,omitzero"`
	Replaced int          `json:"replaced,omitzero"`
	Halt     *policy.Halt `json:"halt,omitempty"`
	Finished time.Time    `json:"finished,omitzero"`
	// Resume is the pool's resume request as it stood at the halt. Only a newer one lifts it.
	Resume *events.Request `json:"resume,omitempty"`
	// Follows says that it took over from a rollout that had not finished.
	Follows bool `json:"follows,omitzero"`
	// Bad lists the images of the halted rollouts that this one follows.
	Bad []string `json:"bad,omitempty"`
}

// Unproven reports whether the rollout still waits for its canary.
func (r *Rollout) Unproven() bool { return !r.Proven && r.Promoted.IsZero() && r.Finished.IsZero() }

func ref(kind events.Kind, key string) events.Ref { return events.Ref{Kind: kind, Key: key} }

func (*Position) Ref() events.Ref  { return ref(KindPosition, "log") }
func (p *Plan) Ref() events.Ref    { return ref(KindPlan, p.Key()) }
func (t *Target) Ref() events.Ref  { return ref(KindTarget, t.Plan+"/"+t.Claim) }
func (l *Launch) Ref() events.Ref  { return ref(KindLaunch, l.Claim) }
func (p *Purpose) Ref() events.Ref { return ref(KindPurpose, p.Claim) }
func (d *Drain) Ref() events.Ref   { return ref(KindDrain, d.Command) }
func (m *Move) Ref() events.Ref    { return ref(KindMove, m.UID) }
func (s *Start) Ref() events.Ref   { return ref(KindStart, s.Command) }
func (h *Hold) Ref() events.Ref    { return ref(KindHold, h.Node) }
func (b *Backoff) Ref() events.Ref { return ref(KindBackoff, b.Key) }
func (r *Rest) Ref() events.Ref    { return ref(KindRest, r.Workload.String()) }
func (r *Rollout) Ref() events.Ref { return ref(KindRollout, r.Pool) }
