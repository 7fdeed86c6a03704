package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// samples picks one workload pod for each node, shape and owner.
func samples(v *state.View) []*events.Pod {
	type sort struct {
		node, shape string
		owner       events.Ref
		protection  events.Protection
	}
	seen := map[sort]bool{}
	return slices.DeleteFunc(slices.Clone(v.Pods.All()), func(p *events.Pod) bool {
		s := sort{p.Node, p.Shape.ID, p.Owner, p.Protection}
		if seen[s] || !p.IsWorkload() || p.Terminating() {
			return true
		}
		seen[s] = true
		return false
	})
}

// unseen is the key, in its namespace, of the workload that a PDB is supposed to have if the manifests show none.
const unseen = "/unseen:"

// withStandIns copies a view of manifests, and gives each workload a pod and each PDB a workload.
func withStandIns(v *state.View, now time.Time) *state.View {
	v = state.Restore(v.Objects())
	for _, w := range slices.Concat(v.Deployments.All(), v.StatefulSets.All()) {
		if live, _ := v.Count(w.Ref()); live == 0 && w.Replicas > 0 {
			standIn(v, w, now)
		}
	}
	for _, pdb := range v.PDBs.All() {
		if v.Health(pdb).Expected == 0 && pdb.Selector != nil {
			// With so many replicas, only a PDB that forbids everything stays shut.
			standIn(v, &events.Workload{Kind: events.KindStatefulSet, Key: strings.Replace(pdb.Key, "/", unseen, 1), Replicas: 1 << 20, PodLabels: pdb.Selector.MatchLabels}, now)
		}
	}
	return v
}

func standIn(v *state.View, w *events.Workload, now time.Time) {
	namespace, _, _ := strings.Cut(w.Key, "/")
	shape := *cmp.Or(w.Template, &events.Shape{Namespace: namespace, Labels: w.PodLabels})
	pod := &events.Pod{Key: w.Key + ":" + string(w.Kind), UID: w.Ref().String(), Owner: w.Ref(), Ready: true, Protection: w.Protection}
	records := []events.Record{{Time: now, Event: w}}
	if w.Kind == events.KindDeployment {
		hash := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "0"}
		set := &events.Workload{Kind: events.KindReplicaSet, Key: pod.Key, Owner: w.Ref(), Replicas: w.Replicas, Selector: &metav1.LabelSelector{MatchLabels: hash}}
		shape.Labels, pod.Owner = labels.Merge(shape.Labels, hash), set.Ref()
		records = append(records, events.Record{Time: now, Event: set})
	}
	pod.Shape = shape.Seal()
	v.Apply(events.Pack{Seq: v.Seq() + 1, Records: append(records, events.Record{Time: now, Event: pod})})
}

// nameOf names a pod's workload, or the pod if it has none.
func (l *linter) nameOf(p *events.Pod) string {
	workload := cmp.Or(l.v.WorkloadOf(p), p.Ref())
	if strings.Contains(workload.Key, unseen) {
		return "the pods that " + strings.Replace(workload.Key, unseen, "/", 1) + " selects"
	}
	return workload.String()
}

func (l *linter) neverOpens(pdb *events.PDB) bool {
	h := l.v.Health(pdb)
	return h.Expected > 0 && h.Desired >= h.Expected
}

// pdbs finds the PDBs that let no eviction through.
func (l *linter) pdbs() {
	covered, overlaps := map[*events.PDB]*events.Pod{}, map[[2]*events.PDB]map[string]bool{}
	for _, p := range l.samples {
		pdbs := l.v.PDBsOf(p)
		for i, pdb := range pdbs {
			covered[pdb] = cmp.Or(covered[pdb], p)
			if pair := [2]*events.PDB{pdbs[0], pdb}; i > 0 {
				if overlaps[pair] == nil {
					overlaps[pair] = map[string]bool{}
				}
				overlaps[pair][l.nameOf(p)] = true
			}
		}
	}
	for pair, workloads := range overlaps {
		l.add(Warning, state.PDBOverlap, pair[0].Ref(),
			fmt.Sprintf("it and PodDisruptionBudget %s both cover %s, and the Eviction API refuses a pod that has two", pair[1].Key, some(slices.Sorted(maps.Keys(workloads)))),
			"narrow one selector, or delete one")
	}
	for pdb, p := range covered {
		if l.neverOpens(pdb) {
			l.shut(pdb, p)
		}
	}
}

func (l *linter) shut(pdb *events.PDB, p *events.Pod) {
	h, workload := l.v.Health(pdb), l.v.WorkloadOf(p)
	message, fix := fmt.Sprintf("it needs %d of %d pods Ready, so no pod of %s can be evicted", h.Desired, h.Expected, l.nameOf(p)), "use `maxUnavailable: 1`"
	if strings.Contains(workload.Key, unseen) {
		message = "it lets no pod be evicted, however many there are"
	}
	severity := Warning
	if h.Expected == 1 && h.Desired == 1 && l.v.CanSurge(p) {
		message += "; that stops Karpenter, while Replank starts a second copy first"
		if n := l.v.Nodes.Get(p.Node); n != nil && l.v.Authority(n.Pool()).Stop(false) == nil {
			severity = Note
		}
	}
	if n := l.v.Nodes.Get(p.Node); n != nil && n.Pool() == "" && h.Expected == 1 {
		severity = Note // its node is not Karpenter's
	}
	l.add(severity, state.PDBNeverOpens, pdb.Ref(), message, fix)
}
