package fit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

const driver = "disk.example.com"

// testWorld has two attachments on every node. A claim's name says how it is shared, and a namespace's is its team.
type testWorld struct{}

func (testWorld) Mount(claim string) Mount {
	return Mount{Driver: driver, Shared: claim == "shared", Exclusive: claim == "exclusive"}
}
func (testWorld) NewMount(string) Mount          { return Mount{Driver: driver} }
func (testWorld) Drivers(string) map[string]int  { return map[string]int{driver: 2} }
func (testWorld) DriverLimit(string) (int, bool) { return 2, true }
func (testWorld) NamespaceLabels(namespace string) map[string]string {
	return map[string]string{"team": namespace}
}

func host(name string) NodeSpec {
	return NodeSpec{
		Name: name, Labels: map[string]string{corev1.LabelHostname: name},
		Allocatable: events.Resources{MilliCPU: 2000, Memory: 4 << 30, Pods: 10},
	}
}

func webPod(namespace string, affinity *corev1.Affinity, claims ...string) Pod {
	shape := &events.Shape{Namespace: namespace, Labels: map[string]string{"app": "web"}, Affinity: affinity}
	return Pod{Shape: shape.Seal(), Claims: claims}
}

func TestMisfit(t *testing.T) {
	notRed := []corev1.PodAffinityTerm{{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "team", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"red"}},
		}},
	}}
	apart := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: notRed}}
	near := &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: notRed}}
	with := func(claims ...string) Pod { return webPod("red", nil, claims...) }

	for _, tc := range []struct {
		name            string
		resident, asked Pod
		draining        bool
		beside, away    Misfit
	}{
		{"own anti-affinity reaches an excluded namespace", with(), webPod("blue", apart), false, Repelled, Fits},
		{"another's anti-affinity does not", webPod("blue", apart), with(), false, Fits, Fits},
		{"affinity is met in a selected namespace", webPod("blue", nil), webPod("blue", near), false, Fits, AwayFromPeers},
		{"a peer in an excluded one neither meets nor waives it", with(), webPod("blue", near), false, AwayFromPeers, AwayFromPeers},
		{"a shared volume goes anywhere", with("shared"), with("shared"), false, Fits, Fits},
		{"an unshared one stays on its node", with("a"), with("a"), false, Fits, VolumeElsewhere},
		{"an exclusive one stays with its pod", with("exclusive"), with("exclusive"), false, VolumeElsewhere, VolumeElsewhere},
		{"unless that is leaving", with("exclusive"), with("exclusive"), true, Tainted, Fits},
		{"two volumes take two attachments", with("a"), with("b", "c"), false, VolumeLimit, Fits},
		{"one mounted twice takes one", with("a"), with("b", "b"), false, Fits, Fits},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := New(testWorld{})
			home, other := c.Add(host("home")), c.Add(host("other"))
			c.Place(tc.resident, home)
			c.Mark(home, events.Marks{Draining: tc.draining})
			q := c.Ask(tc.asked)
			if beside, away := q.Misfit(home), q.Misfit(other); beside != tc.beside || away != tc.away {
				t.Errorf("got %q beside the resident and %q away from it, want %q and %q", beside, away, tc.beside, tc.away)
			}
		})
	}
}
