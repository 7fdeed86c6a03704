package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/match"
)

// guards links PDBs with the pods that they cover.
type guards struct {
	index  *match.Index[*guard, *cohort]
	byKey  map[string]*guard
	cohort map[cohortKey]*cohort
}

type guard struct {
	pdb     *events.PDB
	cohorts []*cohort
}

// cohort is the pods of one shape and owner.
type cohort struct {
	cohortKey
	pods, live, ready int
	guards            []*guard // by key
}

type cohortKey struct {
	shape string
	owner events.Ref
}

func newGuards() guards {
	return guards{match.NewIndex[*guard, *cohort](), map[string]*guard{}, map[cohortKey]*cohort{}}
}

func link(g *guard, c *cohort) {
	g.cohorts = append(g.cohorts, c)
	c.guards = append(c.guards, g)
	slices.SortFunc(c.guards, func(a, b *guard) int { return cmp.Compare(a.pdb.Key, b.pdb.Key) })
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(all, func(other T) bool { return other == one })
}

func (gs guards) pdbChanged(before, after *events.PDB) {
	if before != nil {
		g := gs.byKey[before.Key]
		for _, c := range g.cohorts {
			c.guards = without(c.guards, g)
		}
		gs.index.RemoveSelector(g)
		delete(gs.byKey, before.Key)
	}
	if after == nil {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(after.Selector)
	if err != nil {
		selector = labels.Everything() // when unsure, protect
	}
	g := &guard{pdb: after}
	gs.byKey[after.Key] = g
	namespace, _, _ := strings.Cut(after.Key, "/")
	for _, c := range gs.index.AddSelector(g, match.Selector{Namespace: namespace, Labels: selector}) {
		link(g, c)
	}
}

func (gs guards) podChanged(before, after *events.Pod) {
	// Adding first keeps a cohort alive across an update of its only pod.
	gs.count(after, 1)
	gs.count(before, -1)
}

func (gs guards) count(p *events.Pod, sign int) {
	if p == nil {
		return
	}
	key := cohortKey{p.Shape.ID, p.Owner}
	c := gs.cohort[key]
	if c == nil {
		c = &cohort{cohortKey: key}
		gs.cohort[key] = c
		for _, g := range gs.index.AddThing(c, p.Shape.Namespace, p.Shape.Labels) {
			link(g, c)
		}
	}
	c.pods += sign
	if !p.Terminating() {
		c.live += sign
		if p.Ready {
			c.ready += sign
		}
	}
	if c.pods == 0 {
		for _, g := range c.guards {
			g.cohorts = without(g.cohorts, c)
		}
		gs.index.RemoveThing(c)
		delete(gs.cohort, key)
	}
}

// PDBsOf returns the PDBs that cover a pod of the view, by key.
func (v *View) PDBsOf(p *events.Pod) []*events.PDB {
	var pdbs []*events.PDB
	if c := v.guards.cohort[cohortKey{p.Shape.ID, p.Owner}]; c != nil {
		for _, g := range c.guards {
			pdbs = append(pdbs, g.pdb)
		}
	}
	return pdbs
}

// Health is a PDB's status, worked out as Kubernetes' disruption controller does.
type Health struct {
	// Expected pods should exist, Desired of them must be Ready, and Healthy are.
	Expected, Desired, Healthy int
	workloads                  []events.Ref
}

// Allowed is how many Ready pods may be evicted now.
func (h Health) Allowed() int {
	if h.Expected == 0 {
		return 0
	}
	return max(h.Healthy-h.Desired, 0)
}

// Health works out a PDB's status from the pods, so that it is never behind them.
func (v *View) Health(pdb *events.PDB) Health {
	var h Health
	unwatched := false
	for _, c := range v.guards.byKey[pdb.Key].cohorts {
		h.Healthy += c.ready
		workload := v.WorkloadOf(&events.Pod{Owner: c.owner})
		if workload.IsZero() {
			h.Expected += c.live
		} else if !slices.Contains(h.workloads, workload) {
			h.workloads = append(h.workloads, workload)
			h.Expected += v.Wanted(workload)
			unwatched = unwatched || v.Workload(workload) == nil
		}
	}
	if unwatched {
		h.Expected = max(h.Expected, pdb.Expected)
	}
	// A value that cannot be read protects every pod.
	h.Desired = max(h.Expected, h.Healthy)
	if n, err := intstr.GetScaledValueFromIntOrPercent(pdb.MaxUnavailable, h.Expected, true); err == nil {
		h.Desired = max(h.Expected-n, 0)
	} else if n, err := intstr.GetScaledValueFromIntOrPercent(pdb.MinAvailable, h.Expected, true); err == nil {
		h.Desired = n
	}
	return h
}

// MayEvict predicts the Eviction API's answer for a pod that one PDB covers.
func (h Health) MayEvict(pdb *events.PDB, p *events.Pod) bool {
	if !p.Ready && (p.Started.IsZero() || pdb.AlwaysAllow || h.Healthy >= h.Desired && h.Desired > 0) {
		return true
	}
	return h.Allowed() > 0
}

// ailingSince is the earliest time since which a pod of these workloads has not been Ready. It is zero if all are.
func (v *View) ailingSince(workloads ...events.Ref) (since time.Time) {
	for _, workload := range workloads {
		for p := range v.PodsOf(workload) {
			if p.Ready {
				continue
			}
			// A crash loop renews the Ready condition's time, but is not news.
			from := p.Created
			if p.Restarts < crashingRestarts && p.ReadyChanged.After(from) {
				from = p.ReadyChanged
			}
			if from = cmp.Or(from, time.Unix(0, 0)); since.IsZero() || from.Before(since) {
				since = from
			}
		}
	}
	return since
}
