// Package state folds the log into a view of the cluster and of the work in
// flight, and answers the questions that deciding and acting share.
//
// The fold reads no clock. A view is exactly its objects: one restored from
// them answers as the original does, whatever order they arrive in.
package state

import (
	"iter"
	"maps"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// FoldVersion changes when the same log would fold to other objects.
const FoldVersion = 1

// View is the state at one position of the log. It is not safe for concurrent
// use, and the slices that it returns are valid until the next Apply.
type View struct {
	Nodes          Table[events.Node, *events.Node]
	Claims         Table[events.NodeClaim, *events.NodeClaim]
	CSINodes       Table[events.CSINode, *events.CSINode]
	Pools          Table[events.NodePool, *events.NodePool]
	Classes        Table[events.NodeClass, *events.NodeClass]
	Releases       Table[events.ImageRelease, *events.ImageRelease]
	Types          Table[events.InstanceType, *events.InstanceType]
	Policies       Table[events.Policy, *events.Policy]
	Gates          Table[events.GateResult, *events.GateResult]
	Buffers        Table[events.CapacityBuffer, *events.CapacityBuffer]
	Pods           Table[events.Pod, *events.Pod]
	PDBs           Table[events.PDB, *events.PDB]
	Namespaces     Table[events.Namespace, *events.Namespace]
	VolumeClaims   Table[events.VolumeClaim, *events.VolumeClaim]
	Volumes        Table[events.Volume, *events.Volume]
	StorageClasses Table[events.StorageClass, *events.StorageClass]
	Sources        Table[events.Source, *events.Source]

	Deployments, ReplicaSets, StatefulSets, DaemonSets, Jobs Table[events.Workload, *events.Workload]

	Refusals  Table[events.Refusal, *events.Refusal]
	Warnings  Table[events.Warning, *events.Warning]
	Proposals Table[events.WaveProposed, *events.WaveProposed]

	Plans    Table[Plan, *Plan]
	Targets  Table[Target, *Target]
	Launches Table[Launch, *Launch]
	Purposes Table[Purpose, *Purpose]
	Drains   Table[Drain, *Drain]
	Moves    Table[Move, *Move]
	Starts   Table[Start, *Start]
	Holds    Table[Hold, *Hold]
	Backoffs Table[Backoff, *Backoff]
	Rests    Table[Rest, *Rest]
	Rollouts Table[Rollout, *Rollout]
	position Table[Position, *Position]

	tables  map[events.Kind]table
	changed map[events.Ref]struct{} // nil unless tracked
	indexes
	fit      *fit.Cluster // made on demand
	memo     memo
	activity Activity
}

// Activity counts changes since the view was made, so that a worker can tell whether to look again.
type Activity struct {
	// Urgent changes may call for a new command at once. Pod churn and steering are not among them.
	Urgent uint64
	// Outside changes are all but the decider's own.
	Outside, All uint64
}

// NewView returns the state of an empty log.
func NewView() *View {
	v := &View{}
	v.tables = map[events.Kind]table{
		events.KindNode: &v.Nodes, events.KindNodeClaim: &v.Claims, events.KindCSINode: &v.CSINodes,
		events.KindNodePool: &v.Pools, events.KindNodeClass: &v.Classes, events.KindImageRelease: &v.Releases,
		events.KindInstanceType: &v.Types, events.KindPolicy: &v.Policies, events.KindGateResult: &v.Gates,
		events.KindCapacityBuffer: &v.Buffers, events.KindPod: &v.Pods, events.KindPDB: &v.PDBs,
		events.KindNamespace: &v.Namespaces, events.KindVolumeClaim: &v.VolumeClaims, events.KindVolume: &v.Volumes,
		events.KindStorageClass: &v.StorageClasses, events.KindSource: &v.Sources,
		events.KindDeployment: &v.Deployments, events.KindReplicaSet: &v.ReplicaSets, events.KindStatefulSet: &v.StatefulSets,
		events.KindDaemonSet: &v.DaemonSets, events.KindJob: &v.Jobs,
		events.KindRefusal: &v.Refusals, events.KindWarning: &v.Warnings, events.KindWaveProposed: &v.Proposals,
		KindPlan: &v.Plans, KindTarget: &v.Targets, KindLaunch: &v.Launches, KindDrain: &v.Drains, KindMove: &v.Moves,
		KindStart: &v.Starts, KindHold: &v.Holds, KindBackoff: &v.Backoffs, KindRest: &v.Rests, KindRollout: &v.Rollouts,
		KindPurpose: &v.Purposes, KindPosition: &v.position,
	}
	v.watchTables()
	return v
}

var blankView = NewView()

// NewObject returns an empty object to decode into, or nil for a kind that views do not hold.
func NewObject(kind events.Kind) events.Object {
	if t := blankView.tables[kind]; t != nil {
		return t.blank()
	}
	return nil
}

// Restore makes a view from the Objects of another.
func Restore(objects iter.Seq[events.Object]) *View {
	v := NewView()
	for object := range objects {
		v.put(object)
	}
	return v
}

// Get returns nil if there is no such object.
func (v *View) Get(r events.Ref) events.Object {
	if t := v.tables[r.Kind]; t != nil {
		return t.get(r.Key)
	}
	return nil
}

// Objects yields everything in the view, by kind and key.
func (v *View) Objects() iter.Seq[events.Object] {
	return func(yield func(events.Object) bool) {
		for _, kind := range slices.Sorted(maps.Keys(v.tables)) {
			for _, object := range v.tables[kind].objects() {
				if !yield(object) {
					return
				}
			}
		}
	}
}

// Facts returns what ingest has observed, by kind and key.
func (v *View) Facts() []events.Fact {
	var facts []events.Fact
	for object := range v.Objects() {
		switch object.Ref().Kind {
		case events.KindRefusal, events.KindWarning, events.KindWaveProposed:
		case KindPlan, KindTarget, KindLaunch, KindDrain, KindMove, KindHold, KindRollout: // these embed their events
		default:
			if fact, ok := object.(events.Fact); ok {
				facts = append(facts, fact)
			}
		}
	}
	return facts
}

// Track starts the recording of what Changed returns.
func (v *View) Track() { v.changed = map[events.Ref]struct{}{} }

// Changed lists, in no order, the objects set or deleted since the last call.
func (v *View) Changed() []events.Ref {
	refs := slices.Collect(maps.Keys(v.changed))
	if v.changed != nil {
		v.Track()
	}
	return refs
}

func (v *View) at() Position {
	if p := v.position.Get("log"); p != nil {
		return *p
	}
	return Position{}
}

// Seq is the last pack folded.
func (v *View) Seq() events.Seq { return v.at().Seq }

// Last is the last pack folded from a lane: the fence for the next append to it.
func (v *View) Last(lane events.Lane) events.Seq { return v.at().Lanes[lane] }

// Activity returns the present counts.
func (v *View) Activity() Activity { return v.activity }

// Stale says why the view cannot be trusted, and is empty if it can.
func (v *View) Stale() string {
	if source := v.Sources.Get(events.SourceCluster); source != nil {
		return source.Problem
	}
	return "the cluster has not been listed yet"
}

func (v *View) put(object events.Object) { v.set(object.Ref(), object) }

func (v *View) drop(r events.Ref) { v.set(r, nil) }

func (v *View) set(r events.Ref, object events.Object) {
	t := v.tables[r.Kind]
	if t == nil {
		return
	}
	t.set(r.Key, object)
	if v.changed != nil {
		v.changed[r] = struct{}{}
	}
}
