package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

// contents is what a cluster should hold, with no index.
type contents struct {
	nodes []NodeSpec
	pods  []placement
}

type placement struct {
	pod  Pod
	node string
}

func (m contents) build() *Cluster {
	c := New(testWorld{})
	for _, spec := range slices.Backward(m.nodes) {
		c.Add(spec)
	}
	for _, p := range slices.Backward(m.pods) {
		c.Place(p.pod, c.Node(p.node))
	}
	return c
}

// A walk makes the same random changes to a cluster and to its contents.
type walk struct {
	*rand.Rand
	contents
	t       *testing.T
	cluster *Cluster
	kinds   []Pod
	named   int
	seen    map[Misfit]bool
}

func TestUpdatedClusterAnswersAsANewOne(t *testing.T) {
	const seeds = 30
	seen, walked := map[Misfit]bool{}, 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := &walk{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, cluster: New(testWorld{}), seen: seen}
			for range 10 {
				w.kinds = append(w.kinds, w.newPod())
			}
			for range 120 {
				w.step(0)
			}
			walked++
		})
	}
	for _, m := range []Misfit{Fits, NoRoom, Tainted, NotSelected, PortTaken, VolumeElsewhere, VolumeLimit, Skewed, AwayFromPeers, Repelled} {
		if walked == seeds && !seen[m] {
			t.Errorf("no walk compared the answer %q", m)
		}
	}
}

func oneOf[T any](w *walk, from ...T) T { return from[w.IntN(len(from))] }

func (w *walk) step(depth int) {
	switch move := w.IntN(20); {
	case len(w.nodes) == 0 || move < 2:
		w.named++
		spec := host(strconv.Itoa(w.named))
		if w.IntN(6) > 0 {
			spec.Labels[corev1.LabelTopologyZone] = oneOf(w, "a", "b", "c")
		}
		w.cluster.Add(spec)
		w.nodes = append(w.nodes, spec)
	case move < 10:
		p := placement{oneOf(w, w.kinds...), oneOf(w, w.nodes...).Name}
		p.pod.Terminating = w.IntN(5) == 0
		w.cluster.Place(p.pod, w.cluster.Node(p.node))
		w.pods = append(w.pods, p)
	case move < 13 && len(w.pods) > 0:
		w.lift(w.IntN(len(w.pods)))
	case move < 16:
		spec := &w.nodes[w.IntN(len(w.nodes))]
		spec.Marks = oneOf(w, events.Marks{}, events.Marks{Draining: true},
			events.Marks{Steering: corev1.TaintEffectNoSchedule}, events.Marks{Steering: corev1.TaintEffectPreferNoSchedule})
		w.cluster.Mark(w.cluster.Node(spec.Name), spec.Marks)
	case move == 16 && depth == 0: // a removal is not rolled back
		w.removeNode(w.IntN(len(w.nodes)))
	case move == 17:
		// A kind that is first seen late, or in a fork, must find the pods that are there.
		w.kinds[w.IntN(len(w.kinds))] = w.newPod()
	case depth < 2:
		w.trial(depth)
	}
	w.compare(oneOf(w, w.kinds...))
}

func (w *walk) lift(i int) {
	w.cluster.Lift(w.pods[i].pod, w.cluster.Node(w.pods[i].node))
	w.pods = slices.Delete(w.pods, i, i+1)
}

func (w *walk) removeNode(i int) {
	for j := len(w.pods) - 1; j >= 0; j-- {
		if w.pods[j].node == w.nodes[i].Name {
			w.lift(j)
		}
	}
	w.cluster.Remove(w.cluster.Node(w.nodes[i].Name))
	w.nodes = slices.Delete(w.nodes, i, i+1)
}

func (w *walk) trial(depth int) {
	before := contents{slices.Clone(w.nodes), slices.Clone(w.pods)}
	begin := w.cluster.Fork
	if depth > 0 && w.IntN(2) == 0 {
		begin = w.cluster.Savepoint
	}
	back := begin()
	for range 1 + w.IntN(6) {
		w.step(depth + 1)
	}
	back()
	w.contents = before
}

func (w *walk) compare(p Pod) {
	answers := func(c *Cluster) (all []string) {
		q := c.Ask(p)
		for i, score := range q.Scores(c.Nodes()) {
			n := c.Nodes()[i]
			w.seen[q.Misfit(n)] = true
			all = append(all, fmt.Sprintf("%s: %q, topology %q, score %d", n.Name, q.Misfit(n), q.Topology(n), score))
		}
		return append(all, q.Domains()...)
	}
	if got, want := answers(w.cluster), answers(w.build()); !slices.Equal(got, want) {
		w.t.Fatalf("updated: %q\n    new: %q\nreproduce: go test ./state/fit -run '%s$'", got, want, w.t.Name())
	}
}

func (w *walk) newPod() Pod {
	app := func() map[string]string { return map[string]string{"app": oneOf(w, "web", "db")} }
	key := func() string { return oneOf(w, corev1.LabelHostname, corev1.LabelTopologyZone) }
	term := corev1.PodAffinityTerm{
		TopologyKey: key(), LabelSelector: &metav1.LabelSelector{MatchLabels: app()},
		NamespaceSelector: oneOf(w, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{"team": "red"}}),
	}
	hard, soft := []corev1.PodAffinityTerm{term}, []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: term}}
	s := &events.Shape{
		Namespace: oneOf(w, "red", "red", "blue"), Labels: app(),
		Requests:     events.Resources{MilliCPU: oneOf[int64](w, 0, 100, 700), Pods: 1},
		NodeSelector: oneOf(w, nil, nil, nil, map[string]string{corev1.LabelTopologyZone: "a"}),
		Tolerations:  oneOf(w, nil, nil, []corev1.Toleration{{Key: events.TaintDraining, Operator: corev1.TolerationOpExists}}),
		HostPorts:    oneOf(w, nil, nil, nil, []events.HostPort{{Protocol: "TCP", Port: 80}}),
		Ephemeral:    oneOf(w, nil, nil, nil, []string{"fast"}),
		Affinity: oneOf(w, nil, nil,
			&corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: hard}},
			&corev1.Affinity{PodAffinity: &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: soft}},
			&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: hard}},
			&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: soft}},
		),
	}
	if w.IntN(2) == 0 {
		policies := []*corev1.NodeInclusionPolicy{new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
		s.Spread = []corev1.TopologySpreadConstraint{{
			TopologyKey: key(), MaxSkew: 1, LabelSelector: &metav1.LabelSelector{MatchLabels: s.Labels},
			WhenUnsatisfiable: oneOf(w, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			MinDomains:        oneOf(w, nil, new(int32(3))), NodeAffinityPolicy: oneOf(w, policies...), NodeTaintsPolicy: oneOf(w, policies...),
		}}
	}
	return Pod{Shape: s.Seal(), Claims: oneOf(w, nil, nil, nil, []string{"a"}, []string{"shared", "shared"}, []string{"exclusive"})}
}
