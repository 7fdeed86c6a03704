//go:build e2e

package oracle

import (
	"bytes"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// observe takes the API server's objects the way that the product does: trimmed, written to the log, read and folded.
func observe(t *testing.T, api server) *state.View {
	var facts []events.Event
	for _, source := range []struct {
		kind *trim.Kind
		list client.ObjectList
	}{
		{trim.Namespaces, &corev1.NamespaceList{}},
		{trim.StorageClasses, &storagev1.StorageClassList{}},
		{trim.Volumes, &corev1.PersistentVolumeList{}},
		{trim.VolumeClaims, &corev1.PersistentVolumeClaimList{}},
		{trim.CSINodes, &storagev1.CSINodeList{}},
		{trim.Nodes, &corev1.NodeList{}},
		{trim.Pods, &corev1.PodList{}},
	} {
		must(t, api.List(t.Context(), source.list))
		must(t, meta.EachListItem(source.list, func(item runtime.Object) error {
			object, err := source.kind.FromTyped(item)
			if object.Fact != nil {
				facts = append(facts, object.Fact)
			}
			return err
		}))
	}
	view := state.NewView()
	view.Apply(events.Pack{Seq: 1, Records: throughLog(t, facts...)})
	return view
}

// throughLog matters because a codec can lose the difference between an empty selector and none.
func throughLog(t *testing.T, facts ...events.Event) []events.Record {
	var log bytes.Buffer
	for _, fact := range facts {
		must(t, events.WriteRecord(&log, events.Record{Event: fact}))
	}
	records, err := events.NewDecoder().Records(log.Bytes())
	must(t, err)
	return records
}

// A prediction is the product's answer for one pod.
type prediction struct {
	misfits map[string]fit.Misfit // by node
	query   *fit.Query
	cluster *fit.Cluster
}

func predict(t *testing.T, view *state.View, pod *corev1.Pod) prediction {
	fact := throughLog(t, trim.Pod(pod))[0].Event.(*events.Pod)
	p := prediction{misfits: map[string]fit.Misfit{}, cluster: view.Fit()}
	p.query = p.cluster.Ask(fit.Pod{Shape: fact.Shape, Claims: fact.Claims})
	for _, n := range p.cluster.Nodes() {
		p.misfits[n.Name] = p.query.Misfit(n)
	}
	return p
}

// best returns those of the nodes that score highest among them.
func (p prediction) best(names []string) []string {
	var nodes []*fit.Node
	for _, name := range names {
		nodes = append(nodes, p.cluster.Node(name))
	}
	scores := p.query.Scores(nodes)
	var best []string
	for i, score := range scores {
		if score == slices.Max(scores) {
			best = append(best, names[i])
		}
	}
	return best
}
