package fleet

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events"
)

// App is a Deployment in the default namespace.
type App struct {
	Name                string
	Replicas            int
	MilliCPU, Mebibytes int64
	// MaxUnavailable gives it a PDB.
	MaxUnavailable string
	Rule           Rule
}

// Rule is how an app's pods are to be placed.
type Rule string

// The rules.
const (
	HardZoneSpread Rule = "hard-zone-spread-skew-1"
	SoftHostSpread Rule = "soft-host-spread-skew-2"
	HardHostApart  Rule = "hard-host-anti-affinity"
	SoftHostApart  Rule = "soft-host-anti-affinity"
)

const templateHash = "5d9c7"

var tolerateAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

func newShape(namespace, name string, milliCPU, mebibytes int64) *events.Shape {
	return &events.Shape{
		Namespace: namespace, Labels: map[string]string{"app": name}, GraceSeconds: corev1.DefaultTerminationGracePeriodSeconds,
		Requests: events.Resources{MilliCPU: milliCPU, Memory: mebibytes << 20, Pods: 1},
	}
}

// Selector chooses the app's pods.
func (a App) Selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.Name}}
}

// Shape is that of the app's pods. It is not sealed yet.
func (a App) Shape() *events.Shape {
	s := newShape("default", a.Name, a.MilliCPU, a.Mebibytes)
	s.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = templateHash
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: a.Selector()}
	switch a.Rule {
	case HardZoneSpread:
		s.Spread = []corev1.TopologySpreadConstraint{{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: a.Selector()}}
	case SoftHostSpread:
		s.Spread = []corev1.TopologySpreadConstraint{{TopologyKey: corev1.LabelHostname, MaxSkew: 2, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: a.Selector()}}
	case HardHostApart:
		s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	case SoftHostApart:
		s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}}}}
	}
	return s
}

// AddApp adds an app's Deployment, ReplicaSet and PDB, and returns the ReplicaSet. It adds no pods.
func (f *Fleet) AddApp(a App, shape *events.Shape) *events.Workload {
	deployment := &events.Workload{Kind: events.KindDeployment, Key: "default/" + a.Name, Replicas: a.Replicas, Selector: a.Selector(), Surges: true}
	rs := &events.Workload{
		Kind: events.KindReplicaSet, Key: deployment.Key + "-" + templateHash, Owner: deployment.Ref(), Replicas: a.Replicas,
		Selector: &metav1.LabelSelector{MatchLabels: shape.Labels}, Template: shape.Seal(),
	}
	f.Put(deployment)
	f.Put(rs)
	if a.MaxUnavailable != "" {
		f.Put(&events.PDB{Key: deployment.Key, Selector: a.Selector(), MaxUnavailable: new(intstr.Parse(a.MaxUnavailable))})
	}
	return rs
}

// Replica is a Ready pod of an owner on a node, or a pending one if the node is empty. It is not added yet.
func (f *Fleet) Replica(app string, ordinal int, owner *events.Workload, node string) *events.Pod {
	return f.pod(fmt.Sprintf("default/%s-%d", app, ordinal), owner.Ref(), owner.Template, node)
}
