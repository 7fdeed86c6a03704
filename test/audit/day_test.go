package audit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

const (
	dayNodes, dayApps, dayPods = 5000, 5000, 150_000
	// packRecords is a second's worth.
	packRecords = 100
)

// day is a made-up log that is never held in memory: 5,000 nodes and 150,000 pods, which come and go, and a rollout of all nodes.
type day struct{ records int }

func (day) Origin() past.Origin { return past.Origin{Epoch: "day", Simulated: true} }

func (d day) Read(context.Context, past.Point) (past.Stretch, error) {
	return past.Stretch{View: state.NewView(), Packs: func(yield func(events.Pack, error) bool) {
		w := &dayWriter{yield: yield, random: rand.New(rand.NewPCG(1, 0))}
		w.list()
		for rolled := 0; w.written < d.records && !w.stopped; {
			if listed := dayPods + 2*dayNodes + 2*dayApps; rolled*(d.records-listed) < (w.written-listed)*dayNodes {
				w.roll(rolled)
				rolled++
			} else {
				w.replace(w.random.IntN(dayPods), "")
			}
		}
	}}, nil
}

type dayWriter struct {
	yield   func(events.Pack, error) bool
	random  *rand.Rand
	pods    []*events.Pod
	pack    events.Pack
	written int
	stopped bool
}

func (w *dayWriter) now() time.Time { return start.Add(time.Duration(w.pack.Seq) * time.Second) }

func (w *dayWriter) add(all ...events.Event) {
	w.written += len(all)
	if w.pack.Records = append(w.pack.Records, events.Stamp(w.now(), all...)...); len(w.pack.Records) >= packRecords && !w.stopped {
		w.pack.Seq, w.pack.Lane = w.pack.Seq+1, events.LaneCluster
		w.stopped = !w.yield(w.pack, nil)
		w.pack.Records = nil
	}
}

func (w *dayWriter) uid() string {
	return fmt.Sprintf("%016x%016x", w.random.Uint64(), w.random.Uint64())
}

func (w *dayWriter) node(name, drift, command string) {
	labels := map[string]string{events.LabelNodePool: "general"}
	w.add(&events.NodeClaim{Name: name, Pool: "general", Node: name, ProviderID: name, Initialized: start, Drift: drift, Command: command},
		&events.Node{Name: name, UID: w.uid(), ProviderID: name, Labels: labels, Ready: true})
}

func (w *dayWriter) list() {
	for i := range dayNodes {
		w.node(fmt.Sprint("old-", i), "AMIDrift", "")
	}
	var sets []*events.Workload
	for i := range dayApps {
		name := fmt.Sprint("app-", i)
		shape := &events.Shape{Namespace: "shop", Labels: map[string]string{"app": name, "pod-template-hash": "5d9c7"}, Requests: events.Resources{MilliCPU: 250, Memory: 1 << 29, Pods: 1}}
		app := &events.Workload{Kind: events.KindDeployment, Key: "shop/" + name, Replicas: dayPods / dayApps}
		// The ReplicaSet wants fewer, so that churn is told as scaling, which is routine.
		sets = append(sets, &events.Workload{Kind: events.KindReplicaSet, Key: app.Key + "-5d9c7", Owner: app.Ref(), Replicas: 1, Template: shape.Seal()})
		w.add(app, sets[i])
	}
	for i := range dayPods {
		set := sets[w.random.IntN(dayApps)]
		w.pods = append(w.pods, &events.Pod{Key: fmt.Sprint(set.Key, "-", i), UID: w.uid(), Owner: set.Ref(), Shape: set.Template, Node: fmt.Sprint("old-", i%dayNodes), Ready: true})
		w.add(w.pods[i])
	}
	w.add(&events.Source{Name: events.SourceCluster}, &events.RolloutStarted{Pool: "general", Revision: "r1", Nodes: dayNodes})
}

// replace takes six records to end a pod and start its successor, on the same node unless another is named.
func (w *dayWriter) replace(i int, node string) {
	stopping := *w.pods[i]
	stopping.Deleted = w.now()
	uid := w.uid()
	pending := events.Pod{Key: stopping.Owner.Key + "-" + uid[:8], UID: uid, Created: w.now(), Owner: stopping.Owner, Shape: stopping.Shape}
	bound := pending
	if bound.Node = node; node == "" {
		bound.Node = stopping.Node
	}
	started := bound
	started.Started = w.now()
	ready := started
	ready.Ready, ready.ReadyChanged, w.pods[i] = true, w.now(), &ready
	for _, e := range []events.Event{&stopping, &pending, &bound, &started, &ready, &events.ObjectDeleted{Object: stopping.Ref()}} {
		w.add(e)
	}
}

func (w *dayWriter) roll(n int) {
	from, to, command := fmt.Sprint("old-", n), fmt.Sprint("new-", n), fmt.Sprint("drain-", n)
	w.node(to, "", to)
	w.add(&events.DrainAdmitted{Command: command, Node: from, Pool: "general", Reason: "Drifted", Limits: "budget 1: 1 of 5000 nodes, 0 held"})
	for i := n; i < dayPods; i += dayNodes {
		p := w.pods[i]
		w.add(&events.MoveStarted{Command: command, Pod: p.Key, UID: p.UID, Target: to}, &events.PodEvicted{Command: command, Pod: p.Key, UID: p.UID})
		w.replace(i, to)
	}
	w.add(&events.DrainSettled{Command: command}, &events.ClaimDeleted{Command: command})
	w.add(&events.ObjectDeleted{Object: events.Ref{Kind: events.KindNodeClaim, Key: from}}, &events.ObjectDeleted{Object: events.Ref{Kind: events.KindNode, Key: from}}, &events.DrainEnded{Command: command})
}
