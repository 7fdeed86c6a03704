package state

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/replank/replank/events"
)

// Availability says which pods can move without breaking a PDB or taking a
// workload down. It serves for one look at the view.
type Availability struct {
	v      *View
	now    time.Time
	health map[*events.PDB]Health
	// leaving counts, by workload, Ready pods that are about to be evicted.
	leaving map[events.Ref]int
	lasting map[cohortKey]*Obstacle
}

// Availability starts a look at the view. Evictions that it does not show yet are counted.
func (v *View) Availability(now time.Time) *Availability {
	a := &Availability{v: v, now: now, health: map[*events.PDB]Health{}, leaving: map[events.Ref]int{}, lasting: map[cohortKey]*Obstacle{}}
	for _, m := range v.Underway() {
		if p := v.Pod(m.Pod, m.UID); p != nil && !p.Terminating() && (!m.Surge || !m.Evicted.IsZero()) {
			a.Take(p)
		}
	}
	return a
}

func (a *Availability) healthOf(pdb *events.PDB) Health {
	h, known := a.health[pdb]
	if !known {
		h = a.v.Health(pdb)
		a.health[pdb] = h
	}
	return h
}

// Take counts a pod as evicted.
func (a *Availability) Take(p *events.Pod) {
	if !p.Ready {
		return
	}
	a.leaving[a.v.WorkloadOf(p)]++
	for _, pdb := range a.v.PDBsOf(p) {
		h := a.healthOf(pdb)
		h.Healthy--
		a.health[pdb] = h
	}
}

// Witness returns the one replica that will still be Ready once the pods taken so far have gone, or nil if there are more, or none.
func (a *Availability) Witness(p *events.Pod, taken func(*events.Pod) bool) *events.Pod {
	workload := a.v.WorkloadOf(p)
	if _, ready := a.v.Count(workload); !p.Ready || ready-a.leaving[workload] != 1 {
		return nil
	}
	for sibling := range a.v.PodsOf(workload) {
		if sibling.Ready && sibling != p && !taken(sibling) && !a.v.Moving(sibling) {
			return sibling
		}
	}
	return nil
}

// CanSurge reports whether a pod's successor may be started while the pod still runs.
func (v *View) CanSurge(p *events.Pod) bool {
	deployment := v.Workload(v.WorkloadOf(p))
	if deployment == nil || !deployment.Surges || deployment.Deploying || p.Owner.Kind != events.KindReplicaSet {
		return false
	}
	// Taking the label off releases the pod only if the ReplicaSet selects by it.
	selector := v.ReplicaSets.Get(p.Owner.Key).Selector
	if selector == nil || selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] == "" {
		return false
	}
	return !slices.ContainsFunc(p.Claims, func(claim string) bool { return !v.Mount(claim).Shared }) &&
		!slices.ContainsFunc(v.PDBsOf(p), meansNever)
}

// meansNever recognises the PDBs that people write to forbid every eviction.
func meansNever(pdb *events.PDB) bool {
	return pdb.MaxUnavailable != nil && slices.Contains([]string{"0", "0%"}, pdb.MaxUnavailable.String()) ||
		pdb.MinAvailable != nil && pdb.MinAvailable.String() == "100%"
}

// Sole reports whether a pod is all that its workload has to serve with, and will stay so.
func (v *View) Sole(p *events.Pod) bool {
	if !p.Ready || p.Owner.IsZero() || p.Owner.Kind == events.KindJob {
		return false
	}
	workload := v.WorkloadOf(p)
	_, ready := v.Count(workload)
	return ready == 1 && (v.Wanted(workload) <= 1 || !v.recovering(workload))
}

// lastOld reports whether a pod on a canary is the last Ready replica that is
// not on trial, once some number of others have left.
func (v *View) lastOld(p *events.Pod, leaving int) bool {
	if d := v.DrainOn(p.Node); !p.Ready || d == nil || !d.Kept() {
		return false
	}
	old := 0
	for sibling := range v.PodsOf(v.WorkloadOf(p)) {
		if m := v.MoveTo(sibling); sibling.Ready && (m == nil || v.Drains.Get(m.Command) == nil) {
			old++
		}
	}
	return old-leaving <= 1
}

// NeedsSurge reports whether a pod's successor should be started while the pod still runs.
func (v *View) NeedsSurge(p *events.Pod) bool {
	return (v.Sole(p) || v.lastOld(p, 0) || v.trapped(p)) && v.CanSurge(p)
}

// trapped reports whether a pod has failed since a rollout moved it, and its PDB will let it go only once another is Ready.
func (v *View) trapped(p *events.Pod) bool {
	if m := v.MoveTo(p); p.Ready || m == nil || !m.Steady {
		return false
	}
	pdbs := v.PDBsOf(p)
	return len(pdbs) == 1 && !v.Health(pdbs[0]).MayEvict(pdbs[0], p)
}

// recovering reports whether a workload has a move under way whose successor is not Ready yet.
func (v *View) recovering(workload events.Ref) bool {
	live, _ := v.Count(workload)
	for p := range v.PodsOf(workload) {
		if m := v.MoveTo(p); !p.Ready && m != nil && m.Ready.IsZero() && v.Drains.Get(m.Command) != nil {
			return true
		}
	}
	return live < v.Wanted(workload)
}

// Way is how a pod can leave its node.
type Way int

// The ways.
const (
	Wait Way = iota
	Evict
	// Surge starts the successor first.
	Surge
	// Override deletes the pod past its PDB, under the policy's deadline.
	Override
)

// Now says how a pod can leave at this moment, and if it must wait, for what.
// Where the successor could not be placed beside the pod, noSurge is set.
func (a *Availability) Now(p *events.Pod, forced, noSurge bool) (Way, *Obstacle) {
	v := a.v
	workload := v.WorkloadOf(p)
	closed := a.closed(p)
	if !noSurge && !p.Surged && a.leaving[workload] == 0 && v.NeedsSurge(p) && (!p.Ready || a.opensBySurge(p)) {
		return Surge, nil
	}
	if a.leaving[workload] > 0 && v.lastOld(p, a.leaving[workload]) && v.CanSurge(p) {
		return Wait, Obstruct(LastReplica, workload, "pod %s is the last of %s that is not on trial", p.Key, workload)
	}
	if p.Ready && !workload.IsZero() && workload.Kind != events.KindJob {
		_, ready := v.Count(workload)
		wanted, left := v.Wanted(workload), ready-a.leaving[workload]-1
		// With no PDB to say otherwise, half of the replicas stay while the others move.
		halfGone := len(v.PDBsOf(p)) == 0 && left < wanted/2 && (a.leaving[workload] > 0 || v.recovering(workload))
		if wanted > 1 && (left < 1 || halfGone) {
			return Wait, Obstruct(LastReplica, workload, "%s has %d of %d replicas Ready, so pod %s waits for more", workload, left+1, wanted, p.Key)
		}
	}
	switch {
	case closed == nil:
		return Evict, nil
	case forced && a.leaving[workload] == 0 && !v.recovering(workload):
		return Override, closed
	}
	return Wait, closed
}

func (a *Availability) opensBySurge(p *events.Pod) bool {
	pdbs := a.v.PDBsOf(p)
	return len(pdbs) == 0 || len(pdbs) == 1 && a.healthOf(pdbs[0]).Healthy >= a.healthOf(pdbs[0]).Desired
}

// closed says why the Eviction API would refuse a pod now.
func (a *Availability) closed(p *events.Pod) *Obstacle {
	switch pdbs := a.v.PDBsOf(p); len(pdbs) {
	case 0:
		return nil
	case 1:
		h := a.healthOf(pdbs[0])
		if h.MayEvict(pdbs[0], p) {
			return nil
		}
		if h.Desired >= h.Expected {
			return Obstruct(PDBNeverOpens, pdbs[0].Ref(), "PodDisruptionBudget %s needs %d of %d pods Ready, so pod %s can never be evicted", pdbs[0].Key, h.Desired, h.Expected, p.Key)
		}
		return Obstruct(PDBClosed, pdbs[0].Ref(), "PodDisruptionBudget %s needs %d pods Ready and has %d, so pod %s cannot be evicted", pdbs[0].Key, h.Desired, h.Healthy, p.Key)
	default:
		return Obstruct(PDBOverlap, pdbs[0].Ref(), "PodDisruptionBudgets %s and %s both cover pod %s, which the Eviction API refuses", pdbs[0].Key, pdbs[1].Key, p.Key)
	}
}

// passing is how long a pod may be unready and still be expected back.
const passing = 5 * time.Minute

// Guarded says why a pod cannot be expected to leave during a drain, or
// returns nil. A PDB that is closed for a moment is no such reason.
func (a *Availability) Guarded(p *events.Pod, forced bool) *Obstacle {
	key := cohortKey{p.Shape.ID, p.Owner}
	if o, known := a.lasting[key]; known && o == nil && p.Ready {
		return nil
	}
	way, o := a.Now(p, forced, false)
	switch {
	case way != Wait:
		o = nil
	case o.Code == PDBClosed:
		o = a.unlessPassing(o, a.healthOf(a.v.PDBsOf(p)[0]).workloads...)
	case o.Code == LastReplica:
		if closed := a.closed(p); closed != nil && closed.Code != PDBClosed && !forced {
			return closed
		}
		o = a.unlessPassing(o, o.Object)
	case forced:
		o = nil
	}
	if p.Ready && !forced {
		a.lasting[key] = o
	}
	return o
}

func (a *Availability) unlessPassing(o *Obstacle, workloads ...events.Ref) *Obstacle {
	since := a.v.ailingSince(workloads...)
	if !since.IsZero() && a.now.Sub(since) > passing {
		return o
	}
	// Replicas may be missing altogether, and then only a move of ours promises them.
	ours := func(w events.Ref) bool { return a.leaving[w] > 0 || a.v.awaits(w) }
	if since.IsZero() && !slices.ContainsFunc(workloads, ours) {
		return o
	}
	return nil
}

func (v *View) awaits(workload events.Ref) bool {
	return len(v.awaiting[workload]) > 0 ||
		slices.ContainsFunc(v.children[workload], func(rs *events.Workload) bool { return len(v.awaiting[rs.Ref()]) > 0 })
}
