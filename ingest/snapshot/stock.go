package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/trim"
)

// DumpCommand prints everything that Replank reads from a cluster on AWS, apart from policies and capacity buffers.
const DumpCommand = "kubectl get -A -o json nodepools,nodeclaims,ec2nodeclasses,nodes,csinodes,namespaces," +
	"pods,pdb,deployments,replicasets,statefulsets,daemonsets,jobs,pvc,pv,storageclasses"

// stock says which kinds the files hold, and which kinds those objects refer to.
type stock struct {
	has, needs map[events.Kind]bool
	// namespaces are those of the pods.
	namespaces map[string]bool
}

func takeStock(objects []trim.Object) *stock {
	s := &stock{has: map[events.Kind]bool{}, needs: map[events.Kind]bool{}, namespaces: map[string]bool{}}
	need := func(kind events.Kind, needed bool) {
		if needed {
			s.needs[kind] = true
		}
	}
	for _, object := range objects {
		s.has[object.Kind.Fact] = true
		switch fact := object.Fact.(type) {
		case *events.Node:
			need(events.KindPod, true)
			need(events.KindNodeClaim, fact.Pool() != "")
			need(events.KindNodePool, fact.Pool() != "")
		case *events.NodePool:
			need(events.KindPolicy, policy.Handover(fact.Budgets) >= 0)
		case *events.NodeClaim:
			need(events.KindNode, fact.Node != "")
			need(events.KindNodePool, fact.Pool != "")
		case *events.Pod:
			s.namespaces[fact.Shape.Namespace] = true
			need(events.KindNode, fact.Node != "" && !fact.Started.IsZero())
			need(fact.Owner.Kind, true)
			need(events.KindVolumeClaim, len(fact.Claims) > 0)
			need(events.KindStorageClass, len(fact.Shape.Ephemeral) > 0)
			need(events.KindNamespace, selectsNamespaces(fact.Shape.Affinity))
		case *events.Workload:
			need(fact.Owner.Kind, true)
		case *events.VolumeClaim:
			need(events.KindVolume, fact.Volume != "")
		case *events.Volume:
			need(events.KindCSINode, fact.Driver != "")
		}
	}
	return s
}

func selectsNamespaces(affinity *corev1.Affinity) bool {
	if affinity == nil {
		return false
	}
	var terms []corev1.PodAffinityTerm
	if a := affinity.PodAffinity; a != nil {
		terms = a.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a := affinity.PodAntiAffinity; a != nil {
		terms = slices.Concat(terms, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.NamespaceSelector.Size() > 0 })
}

func (s *stock) lacks(kind *trim.Kind) bool { return s.needs[kind.Fact] && !s.has[kind.Fact] }

// check refuses a dump that would give a confident wrong answer, such as that every node is empty.
func (s *stock) check() error {
	if len(s.has) == 0 {
		return errors.New("the input has no object of a kind that Replank reads; take a dump with `" + DumpCommand + "`")
	}
	var missing []string
	for _, kind := range []*trim.Kind{trim.Nodes, trim.NodeClaims, trim.NodePools, trim.Pods} {
		if s.lacks(kind) {
			missing = append(missing, kind.Resource.Resource)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the dump has no %s; add the output of `kubectl get %s -A -o json` with another -f",
		strings.Join(missing, " and no "), strings.Join(missing, ","))
}

// consequences says what goes wrong without a kind that other objects refer to.
var consequences = []struct {
	kind   *trim.Kind
	effect string
}{
	{trim.Policies, "a pool that has been handed over gets the default policy"},
	{trim.DaemonSets, "the room that they take on new nodes may be missed"},
	{trim.Deployments, "no pod is known to allow a surge"},
	{trim.ReplicaSets, "the size and the next pod of their workloads are unknown"},
	{trim.StatefulSets, "the size and the next pod of those workloads are unknown"},
	{trim.Jobs, "the next pod of those workloads is unknown"},
	{trim.VolumeClaims, "it is unknown where pods with volumes can go"},
	{trim.Volumes, "it is unknown where pods with volumes can go"},
	{trim.StorageClasses, "it is unknown where ephemeral volumes can be made"},
	{trim.CSINodes, "attach limits are unknown"},
	{trim.Namespaces, "affinity terms that select namespaces by label match none"},
}

func (s *stock) notes(skipped []string, noForecast bool) []string {
	var notes []string
	if len(skipped) > 0 {
		notes = append(notes, "Skipped what is not a Kubernetes object in "+some(skipped)+".")
	}
	if !s.has[events.KindNode] && noForecast {
		return notes
	}
	if !s.has[events.KindNode] {
		return append(notes, "The files have no nodes, so there is nothing to disrupt. For a forecast, take a dump with `"+DumpCommand+"`.")
	}
	absent := func(kind *trim.Kind, effect string) {
		notes = append(notes, fmt.Sprintf("The files have no %[1]s, so %[2]s. Add any with `kubectl get %[1]s -A -o json`.", kind.Resource.Resource, effect))
	}
	if !s.has[events.KindPDB] {
		absent(trim.PDBs, "none holds a node")
	}
	for _, c := range consequences {
		if s.lacks(c.kind) {
			absent(c.kind, c.effect)
		}
	}
	if len(s.namespaces) == 1 {
		notes = append(notes, "All pods are in one namespace. If the dump was taken without -A, nodes look emptier than they are.")
	}
	return notes
}

// some lists the first few names.
func some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
