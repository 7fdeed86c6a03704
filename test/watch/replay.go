package watch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Check replays a history and reports what happened in it.
func Check(h History, rules Rules) Report {
	r := &replay{
		rules:       rules,
		nodes:       map[string]*corev1.Node{},
		claims:      map[string]*karpv1.NodeClaim{},
		pods:        map[string]*corev1.Pod{},
		deployments: map[string]*appsv1.Deployment{},
		pdbs:        map[string]*policyv1.PodDisruptionBudget{},
		slots:       newSlots(),
	}
	for _, o := range h.Initial {
		r.apply(Change{Object: o})
	}
	r.report = Report{Before: r.fleet()} // the starting state is nobody's doing
	for _, c := range h.Changes {
		r.apply(c)
	}
	r.checkPace()
	r.report.After = r.fleet()
	r.report.Leftovers = r.leftovers()
	return r.report
}

// replay is the cluster as of one change. Its maps are by name.
type replay struct {
	rules  Rules
	report Report
	now    time.Time

	nodes       map[string]*corev1.Node
	claims      map[string]*karpv1.NodeClaim
	pods        map[string]*corev1.Pod
	deployments map[string]*appsv1.Deployment
	pdbs        map[string]*policyv1.PodDisruptionBudget

	slots   slots
	deleted []string // claims
}

func (r *replay) apply(c Change) {
	r.now = c.At
	switch o := c.Object.(type) {
	case *corev1.Node:
		r.nodeChanged(store(r.nodes, o, c.Gone))
	case *karpv1.NodeClaim:
		r.claimChanged(store(r.claims, o, c.Gone))
	case *corev1.Pod:
		r.podChanged(store(r.pods, o, c.Gone))
	case *appsv1.Deployment:
		store(r.deployments, o, c.Gone)
	case *policyv1.PodDisruptionBudget:
		store(r.pdbs, o, c.Gone)
	}
}

// store returns the object before and after the change, nil where there is none.
func store[T client.Object](objects map[string]T, o T, gone bool) (before, after T) {
	before = objects[o.GetName()]
	if gone {
		delete(objects, o.GetName())
		return before, after
	}
	objects[o.GetName()] = o
	return before, o
}

func (r *replay) nodeChanged(before, after *corev1.Node) {
	if before != nil && before.DeletionTimestamp == nil && (after == nil || after.DeletionTimestamp != nil) {
		r.checkEmpty("node "+before.Name, before.Name)
	}
	switch {
	case after == nil:
		if before != nil {
			r.slots.gone = append(r.slots.gone, r.now)
			r.tell("node %s is gone", before.Name)
		}
	case draining(after) && !draining(before):
		r.admitted(after.Name)
	case draining(before) && !draining(after):
		r.slots.undone.Insert(after.Name)
		r.tell("node %s loses the drain taint", after.Name)
	case nodeReady(after) && !nodeReady(before):
		r.tell("node %s is Ready", after.Name)
	}
}

func (r *replay) claimChanged(before, after *karpv1.NodeClaim) {
	switch {
	case before == nil && after != nil:
		r.report.Launched = append(r.report.Launched, after.Name)
		r.tell("claim %s is created by command %q", after.Name, after.Annotations[commandAnnotation])
	case before != nil && before.DeletionTimestamp == nil && (after == nil || after.DeletionTimestamp != nil):
		r.deleted = append(r.deleted, before.Name)
		r.tell("claim %s is deleted", before.Name)
		r.checkEmpty("claim "+before.Name, r.nodeOf(before))
	}
}

func (r *replay) podChanged(before, after *corev1.Pod) {
	if alive(before) && !alive(after) {
		r.podStopped(before)
	}
	if !workload(before) && !workload(after) {
		return
	}
	r.trackSuccessors(before, after)
	switch {
	case serving(before) && !serving(after):
		r.checkOutage(before)
	case serving(after) && !serving(before):
		r.tell("pod %s is Ready on %s", after.Name, after.Spec.NodeName)
	}
	if replica(before) && alive(after) && !replica(after) {
		r.tell("pod %s is surged", after.Name)
	}
	if unschedulable(after) && !slices.Contains(r.report.Unschedulable, after.Name) {
		r.report.Unschedulable = append(r.report.Unschedulable, after.Name)
		r.tell("pod %s is unschedulable", after.Name)
	}
}

// podStopped is given the pod as it was just before its deletion began.
func (r *replay) podStopped(p *corev1.Pod) {
	r.checkProtection(p)
	if !workload(p) {
		return
	}
	r.checkPDBs(p)
	if !evicted(p) {
		r.tell("pod %s is deleted from %s", p.Name, p.Spec.NodeName)
		return
	}
	r.tell("pod %s is evicted from %s", p.Name, p.Spec.NodeName)
	r.report.Evicted = append(r.report.Evicted, p.Name)
	r.checkAdmitted(p)
	r.noteEviction(p.Spec.NodeName)
}

// workloadOn lists a node's workload pods by name, terminating ones included.
func (r *replay) workloadOn(node string) []string {
	var names []string
	for name, p := range r.pods {
		if node != "" && p.Spec.NodeName == node && workload(p) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (r *replay) count(s labels.Selector, is func(*corev1.Pod) bool) int {
	n := 0
	for _, p := range r.pods {
		if s.Matches(labels.Set(p.Labels)) && is(p) {
			n++
		}
	}
	return n
}

// deploymentOf goes by labels, because a surged pod has no owner.
func (r *replay) deploymentOf(p *corev1.Pod) *appsv1.Deployment {
	for _, d := range r.deployments {
		if selector(d.Spec.Selector).Matches(labels.Set(p.Labels)) {
			return d
		}
	}
	return nil
}

// nodeOf returns the name of a claim's node, or "" before it has registered.
func (r *replay) nodeOf(c *karpv1.NodeClaim) string {
	for name, n := range r.nodes {
		if n.Spec.ProviderID == c.Status.ProviderID {
			return name
		}
	}
	return ""
}

func (r *replay) claimOf(n *corev1.Node) *karpv1.NodeClaim {
	for _, c := range r.claims {
		if n.Spec.ProviderID == c.Status.ProviderID {
			return c
		}
	}
	return nil
}

func (r *replay) fleet() Fleet {
	f := Fleet{Nodes: slices.Sorted(maps.Keys(r.nodes)), Pods: r.count(labels.Everything(), workload)}
	for _, name := range f.Nodes {
		f.Cost += r.rules.Prices[r.nodes[name].Labels[corev1.LabelInstanceTypeStable]]
	}
	return f
}

func (r *replay) tell(format string, args ...any) {
	r.report.Timeline = append(r.report.Timeline, r.now.Format(clock)+" "+fmt.Sprintf(format, args...))
}

func (r *replay) breach(p Promise, format string, args ...any) {
	b := Breach{At: r.now, Promise: p, Detail: fmt.Sprintf(format, args...)}
	r.report.Breaches = append(r.report.Breaches, b)
	r.tell("BREACH of %s: %s", p, b.Detail)
}
