package cluster

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// A Rule says how an app's replicas keep apart.
type Rule string

// The rules, spelled as in the reference fleet's table.
const (
	HardZoneSpread       Rule = "hard-zone-spread-skew-1"
	SoftHostSpread       Rule = "soft-host-spread-skew-2"
	HardHostAntiAffinity Rule = "hard-host-anti-affinity"
	SoftHostAntiAffinity Rule = "soft-host-anti-affinity"
)

// An App is a Deployment whose pods are labelled app=NAME.
type App struct {
	Name         string
	Replicas     int32
	MilliCPU     int64
	MemoryMiB    int64
	Rule         Rule
	DoNotDisrupt bool
	// Either of these, as a count or a percentage, adds a PDB.
	MaxUnavailable, MinAvailable string
}

// An Agent is a DaemonSet.
type Agent struct{ MilliCPU, MemoryMiB int64 }

// RunAgents puts DaemonSets on the pool's nodes. Call it once, before there are
// any, so that Karpenter leaves room.
func (p *Pool) RunAgents(ctx context.Context, agents ...Agent) error {
	for i, a := range agents {
		name := fmt.Sprintf("agent%d", i)
		template := p.podTemplate(name, a.MilliCPU, a.MemoryMiB)
		template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		// At a lower priority, workload pods could take their room on a new node.
		template.Spec.PriorityClassName = "system-node-critical"
		if err := p.cluster.create(ctx, &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Name, Name: name},
			Spec:       appsv1.DaemonSetSpec{Selector: selector(name), Template: template},
		}); err != nil {
			return err
		}
	}
	return nil
}

// Deploy creates the apps and waits until the pool is steady.
func (p *Pool) Deploy(ctx context.Context, apps ...App) error {
	for _, a := range apps {
		meta := metav1.ObjectMeta{Namespace: p.Name, Name: a.Name}
		template := p.podTemplate(a.Name, a.MilliCPU, a.MemoryMiB)
		if err := a.Rule.apply(&template.Spec, selector(a.Name)); err != nil {
			return fmt.Errorf("app %s: %w", a.Name, err)
		}
		if a.DoNotDisrupt {
			template.Annotations = map[string]string{karpv1.DoNotDisruptAnnotationKey: "true"}
		}
		objects := []client.Object{&appsv1.Deployment{
			ObjectMeta: meta,
			Spec:       appsv1.DeploymentSpec{Replicas: &a.Replicas, Selector: selector(a.Name), Template: template},
		}}
		if a.MaxUnavailable != "" || a.MinAvailable != "" {
			objects = append(objects, &policyv1.PodDisruptionBudget{
				ObjectMeta: meta,
				Spec: policyv1.PodDisruptionBudgetSpec{
					Selector: selector(a.Name), MaxUnavailable: amount(a.MaxUnavailable), MinAvailable: amount(a.MinAvailable),
				},
			})
		}
		if err := p.cluster.create(ctx, objects...); err != nil {
			return err
		}
	}
	return p.cluster.Await(ctx, func() error { return p.Steady(ctx) })
}

// Pods lists an app's pods, by name.
func (p *Pool) Pods(ctx context.Context, app string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := p.cluster.Client.List(ctx, &list, client.InNamespace(p.Name), client.MatchingLabels(selector(app).MatchLabels))
	return list.Items, err
}

func (p *Pool) podTemplate(app string, milliCPU, memoryMiB int64) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selector(app).MatchLabels},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{karpv1.NodePoolLabelKey: p.Name},
			Tolerations:  []corev1.Toleration{{Key: poolTaint, Value: p.Name}},
			Containers: []corev1.Container{{
				Name:      "main",
				Image:     "example.com/app:1",
				Resources: corev1.ResourceRequirements{Requests: resources(milliCPU, memoryMiB)},
			}},
		},
	}
}

func (r Rule) apply(pod *corev1.PodSpec, peers *metav1.LabelSelector) error {
	sameHost := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: peers}
	switch r {
	case "":
	case HardZoneSpread:
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers,
		}}
	case SoftHostSpread:
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelHostname, MaxSkew: 2, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers,
		}}
	case HardHostAntiAffinity:
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{sameHost},
		}}
	case SoftHostAntiAffinity:
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: sameHost}},
		}}
	default:
		return fmt.Errorf("unknown rule %q", r)
	}
	return nil
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func amount(s string) *intstr.IntOrString {
	if s == "" {
		return nil
	}
	return new(intstr.Parse(s))
}
