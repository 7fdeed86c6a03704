package state

import (
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Protected says why a pod's own annotations forbid moving it now for a reason, or returns nil.
func Protected(p *events.Pod, reason events.Reason, now time.Time) *Obstacle {
	marks := p.Protection
	if marks == (events.Protection{}) || p.Terminating() {
		return nil
	}
	if marks.DoNotDisrupt == "true" {
		return Obstruct(DoNotDisrupt, p.Ref(), "pod %s has %s: \"true\"", p.Key, events.AnnotationDoNotDisrupt)
	}
	// As in Karpenter, a value that is neither "true" nor a duration protects nothing.
	if span, err := time.ParseDuration(marks.DoNotDisrupt); err == nil && span > 0 {
		o := Obstruct(DoNotDisrupt, p.Ref(), "pod %s has %s for %s from its start", p.Key, events.AnnotationDoNotDisrupt, span)
		if p.Started.IsZero() {
			return o
		}
		if until := p.Started.Add(span); now.Before(until) {
			return o.Lasting(until)
		}
	}
	for word := range strings.FieldsFuncSeq(marks.Refuse, func(r rune) bool { return r == ',' || r == ' ' }) {
		known := slices.ContainsFunc(policy.Reasons, func(r events.Reason) bool { return strings.EqualFold(word, string(r)) })
		if !known {
			return Obstruct(DoNotDisrupt, p.Ref(), "pod %s has %s: %q, which is not one of %v", p.Key, events.AnnotationRefuse, word, policy.Reasons)
		}
		if strings.EqualFold(word, string(reason)) {
			return Obstruct(DoNotDisrupt, p.Ref(), "pod %s has %s: %s", p.Key, events.AnnotationRefuse, reason)
		}
	}
	if marks.Window == "" {
		return nil
	}
	window, err := policy.ParsePodWindow(marks.Window)
	if err != nil {
		return Obstruct(PodWindow, p.Ref(), "pod %s has a bad %s annotation: %v", p.Key, events.AnnotationWindow, err)
	}
	if open, until := window.At(now); !open {
		return Obstruct(PodWindow, p.Ref(), "pod %s moves only in its window %q", p.Key, marks.Window).Lasting(until)
	}
	return nil
}

// Rules are the terms on which a node is to be drained.
type Rules struct {
	Reason events.Reason
	Spec   *policy.Spec
	Now    time.Time
	// Forced says that the policy's deadline has passed.
	Forced bool
}

// Immovable says why one of a node's pods must not or cannot be moved, or returns nil.
// The pods may come from a fresh read. PDBs are left to Guarded.
func (v *View) Immovable(pods []*events.Pod, r Rules) *Obstacle {
	empty := !slices.ContainsFunc(pods, (*events.Pod).IsWorkload)
	var found *Obstacle
	for _, p := range pods {
		if p.Terminating() {
			continue
		}
		o := v.stuck(p, r)
		if o == nil && !r.Forced && (!empty || !v.protectedEverywhere(p)) {
			o = Protected(p, r.Reason, r.Now)
		}
		if o != nil && o.Until.IsZero() {
			return o
		}
		if o != nil && (found == nil || o.Until.After(found.Until)) {
			found = o
		}
	}
	return found
}

// protectedEverywhere reports whether a pod has only the protection that its
// DaemonSet gives to all its pods. That says nothing about this node, and
// would keep every empty node for ever.
func (v *View) protectedEverywhere(p *events.Pod) bool {
	owner := v.Workload(p.Owner)
	return owner != nil && owner.Kind == events.KindDaemonSet && owner.Protection == p.Protection
}

func (v *View) stuck(p *events.Pod, r Rules) *Obstacle {
	if !p.IsWorkload() {
		return nil
	}
	if p.Owner.IsZero() && r.Spec.Drain.OwnerlessPods != policy.Evict {
		return Obstruct(OwnerlessPod, p.Ref(), "pod %s has no controller to recreate it; delete it, or set the policy's spec.drain.ownerlessPods to Evict", p.Key)
	}
	if why := v.Successor(p).Shape.Unsupported; why != "" {
		return Obstruct(Unsupported, p.Ref(), "pod %s: %s", p.Key, why)
	}
	for _, claim := range p.Claims {
		switch mount := v.Mount(claim); {
		case mount.Local:
			return Obstruct(LocalVolume, p.Ref(), "pod %s keeps data on this machine, in PersistentVolumeClaim %s", p.Key, claim)
		case mount.Unknown:
			return Obstruct(NoRoom, p.Ref(), "pod %s needs PersistentVolumeClaim %s, which is missing, unbound or being deleted", p.Key, claim)
		}
	}
	return nil
}
