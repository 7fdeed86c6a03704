package watch

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Each promise is broken by one story and narrowly kept by another.
func TestPromises(t *testing.T) {
	const kept = Promise("")
	for _, c := range []struct {
		name   string
		broken Promise
		tell   func(*story)
	}{
		{"two drains under a budget of one", WithinBudget, func(s *story) {
			s.drain("a")
			s.drain("b")
		}},
		{"empty and steered nodes hold no slot", kept, func(s *story) {
			s.drain("idle")
			s.taint("b", "replank.dev/steering", corev1.TaintEffectNoSchedule)
			s.drain("a")
		}},
		{"a slot is held before the successor exists", WithinBudget, func(s *story) {
			s.drain("a")
			s.evict("web-a")
			s.drain("b")
		}},
		{"a slot outlives its node until the successor is Ready", WithinBudget, func(s *story) {
			s.drain("a")
			s.evict("web-a")
			s.create("web-new", "idle")
			s.drop(s.pods["web-a"])
			s.remove("a")
			s.drain("b")
		}},
		{"a Ready successor frees the slot", kept, func(s *story) {
			s.drain("a")
			s.evict("web-a")
			s.start("web-new", "idle")
			s.drain("b")
		}},
		{"an undone drain frees the slot", kept, func(s *story) {
			s.drain("a")
			s.editNode("a", func(n *corev1.Node) { n.Spec.Taints = nil })
			s.drain("b")
		}},
		{"a successor of either of two nodes holds one slot", kept, func(s *story) {
			s.rules.Budget = intstr.FromInt(2)
			s.drain("a")
			s.drain("b")
			s.evict("web-a")
			s.evict("web-b")
			s.create("web-slow", "idle")
			s.start("web-fast", "idle")
			s.drain("c")
		}},
		{"a NotReady node with pods holds a slot", WithinBudget, func(s *story) {
			s.editNode("b", func(n *corev1.Node) { n.Status.Conditions = nil })
			s.drain("a")
		}},
		{"an unused replacement does not raise a percentage", WithinBudget, func(s *story) {
			s.rules.Budget = intstr.FromString("25%")
			s.launch("new", "1")
			s.drain("a")
			s.drain("b")
		}},
		{"a replacement in use does", kept, func(s *story) {
			s.rules.Budget = intstr.FromString("25%")
			s.launch("new", "1")
			s.move("a", "new")
			s.drain("b")
			s.drain("c")
		}},
		{"a node that has gone does not", WithinBudget, func(s *story) {
			s.rules.Budget = intstr.FromString("25%")
			s.launch("new", "1")
			s.move("a", "new")
			s.remove("a")
			s.wait(sizeLag)
			s.drain("b")
			s.drain("c")
		}},
		{"pace counts from the first eviction", WithinPace, func(s *story) {
			s.rules.Pace = time.Hour
			s.drain("a")
			s.wait(10 * time.Minute)
			s.evict("web-a")
			s.start("web-new", "idle")
			s.wait(55 * time.Minute)
			s.drain("b")
		}},
		{"drains a period apart, and an empty node between", kept, func(s *story) {
			s.rules.Pace = time.Hour
			s.move("a", "c")
			s.drain("idle")
			s.wait(time.Hour)
			s.drain("b")
		}},
		{"deletes beyond maxUnavailable", WithinPDB, func(s *story) {
			s.pdb("web", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromString("25%"))})
			s.deletePod("web-a")
			s.create("web-new", "idle")
			s.deletePod("web-b")
		}},
		{"a delete beyond minAvailable", WithinPDB, func(s *story) {
			s.pdb("web", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(3))})
			s.deletePod("web-a")
		}},
		{"evictions one at a time", kept, func(s *story) {
			s.pdb("web", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromString("25%"))})
			s.move("a", "idle")
			s.move("b", "idle")
		}},
		{"a protected pod is evicted", Protection, func(s *story) {
			s.editPod("web-a", func(p *corev1.Pod) { p.Annotations[karpv1.DoNotDisruptAnnotationKey] = "true" })
			s.move("a", "idle")
		}},
		{"an eviction without the taint", AdmittedFirst, func(s *story) { s.evict("web-a") }},
		{"a claim is deleted under a terminating pod", DrainedFirst, func(s *story) {
			s.drain("a")
			s.evict("web-a")
			s.deleteClaim("a")
		}},
		{"a node is deleted under a pod", DrainedFirst, func(s *story) { s.drop(s.nodes["a"]) }},
		{"a claim is deleted under a DaemonSet pod", kept, func(s *story) { s.remove("idle") }},
		{"a surged pod goes before its successor is Ready", NoOutage, func(s *story) {
			s.drain("c")
			s.surge("solo-c")
			s.create("solo-new", "idle")
			s.evict("solo-c")
		}},
		{"a surged pod goes after", kept, func(s *story) {
			s.pdb("solo", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1))})
			s.move("c", "idle")
			s.surge("solo-c")
			s.start("solo-new", "idle")
			s.evict("solo-c")
			s.drain("a")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory()
			c.tell(s)
			report := s.check()
			var got, want []Promise
			for _, b := range report.Breaches {
				got = append(got, b.Promise)
			}
			if c.broken != kept {
				want = []Promise{c.broken}
			}
			if !slices.Equal(got, want) {
				t.Errorf("broken promises are %q, want %q:\n%s", got, want, strings.Join(report.Timeline, "\n"))
			}
		})
	}
}

func TestLeftovers(t *testing.T) {
	for want, tell := range map[string]func(*story){
		"node a has taint replank.dev/draining:NoSchedule": func(s *story) { s.drain("a") },
		"node a has taint replank.dev/steering:PreferNoSchedule": func(s *story) {
			s.taint("a", "replank.dev/steering", corev1.TaintEffectPreferNoSchedule)
		},
		"node a has the mark of command 7": func(s *story) {
			s.editNode("a", func(n *corev1.Node) { n.Annotations[commandAnnotation] = "7" })
		},
		"node a has the load-balancer exclusion": func(s *story) {
			s.editNode("a", func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = exclusionValue })
		},
		"node idle has no claim":          func(s *story) { s.drop(s.claims["idle"]) },
		"claim idle is still terminating": func(s *story) { s.deleteClaim("idle") },
		"claim new is spare":              func(s *story) { s.launch("new", "7") },
		"pod solo-c is surged":            func(s *story) { s.surge("solo-c") },
		"pod web-a is surged": func(s *story) {
			s.editPod("web-a", func(p *corev1.Pod) { p.OwnerReferences = nil })
		},
	} {
		s := newStory()
		tell(s)
		if got := s.check().Leftovers; !slices.Equal(got, []string{want}) {
			t.Errorf("leftovers are %q, want %q", got, want)
		}
	}
}

func TestFiguresOfACleanRun(t *testing.T) {
	s := newStory()
	s.launch("new", "1")
	s.move("a", "new")
	s.remove("a")
	s.drain("b")
	s.evict("web-b")
	s.drop(s.pods["web-b"])
	s.create("web-late", "")
	s.condition("web-late", corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable})
	s.editPod("web-late", func(p *corev1.Pod) { p.Spec.NodeName = "new" })
	s.ready("web-late")
	s.remove("b")

	report := s.check()
	if len(report.Breaches)+len(report.Leftovers) > 0 {
		t.Errorf("found %v and %q, want nothing", report.Breaches, report.Leftovers)
	}
	const want = "nodes 4 -> 3 (1 launched), $2.000 -> $1.500 an hour, 2 drains (at most 1 at once), " +
		"2 evictions for 4 pods (0.500 each), 1 unschedulable"
	if got := report.String(); got != want {
		t.Errorf("report is\n%s\nwant\n%s", got, want)
	}
}
