package trim

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/replank/replank/events"
)

// Deployment trims a Deployment.
func Deployment(d *appsv1.Deployment) *events.Workload {
	fact := workloadOf(events.KindDeployment, d, d.Spec.Selector, &d.Spec.Template)
	fact.Replicas, fact.PodLabels = int(ptr.Deref(d.Spec.Replicas, 1)), d.Spec.Template.Labels
	notBegun := d.Spec.Paused && d.Status.UpdatedReplicas == 0
	fact.Deploying = d.Status.UpdatedReplicas < d.Status.Replicas && !notBegun
	if d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		surge := intstr.FromString("25%")
		if update := d.Spec.Strategy.RollingUpdate; update != nil && update.MaxSurge != nil {
			surge = *update.MaxSurge
		}
		extra, err := intstr.GetScaledValueFromIntOrPercent(&surge, max(fact.Replicas, 1), true)
		fact.Surges = err == nil && extra > 0
	}
	return fact
}

// ReplicaSet trims a ReplicaSet. It returns nil for one with no replicas wanted or running.
func ReplicaSet(set *appsv1.ReplicaSet) *events.Workload {
	replicas := int(ptr.Deref(set.Spec.Replicas, 1))
	if replicas == 0 && set.Status.Replicas == 0 {
		return nil
	}
	fact := workloadOf(events.KindReplicaSet, set, set.Spec.Selector, &set.Spec.Template)
	fact.Replicas = replicas
	fact.Template = templateOf(set, set.Spec.Template)
	return fact
}

// StatefulSet trims a StatefulSet.
func StatefulSet(set *appsv1.StatefulSet) *events.Workload {
	fact := workloadOf(events.KindStatefulSet, set, set.Spec.Selector, &set.Spec.Template)
	fact.Replicas = int(ptr.Deref(set.Spec.Replicas, 1))
	fact.Template = templateOf(set, set.Spec.Template)
	fact.Revision = set.Status.UpdateRevision
	// An update that waits for an operator, behind a partition or under OnDelete, is not rolling.
	due := fact.Replicas
	if update := set.Spec.UpdateStrategy.RollingUpdate; update != nil {
		due -= int(ptr.Deref(update.Partition, 0))
	}
	fact.Deploying = set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
		set.Status.UpdateRevision != set.Status.CurrentRevision && int(set.Status.UpdatedReplicas) < due
	return fact
}

// daemonTolerations are those that the DaemonSet controller gives each of its pods.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

// DaemonSet trims a DaemonSet.
func DaemonSet(set *appsv1.DaemonSet) *events.Workload {
	template := set.Spec.Template
	template.Spec.Tolerations = slices.Concat(template.Spec.Tolerations, daemonTolerations)
	if template.Spec.HostNetwork {
		template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{
			Key: corev1.TaintNodeNetworkUnavailable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
		})
	}
	fact := workloadOf(events.KindDaemonSet, set, set.Spec.Selector, &template)
	fact.Template = templateOf(set, template)
	return fact
}

// Job trims a Job. It returns nil for one that has finished.
func Job(job *batchv1.Job) *events.Workload {
	for _, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return nil
		}
	}
	fact := workloadOf(events.KindJob, job, job.Spec.Selector, &job.Spec.Template)
	fact.Template = templateOf(job, job.Spec.Template)
	return fact
}

func workloadOf(kind events.Kind, object metav1.Object, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) *events.Workload {
	return &events.Workload{
		Kind:       kind,
		Key:        keyOf(kind, object),
		Owner:      ownerOf(object),
		Selector:   selector,
		Protection: protectionOf(template.Annotations),
	}
}

func templateOf(owner metav1.Object, template corev1.PodTemplateSpec) *events.Shape {
	shape := shapeOf(namespaceOf(owner), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	if node := template.Spec.NodeName; node != "" {
		shape.Unsupported = cmp.Or(shape.Unsupported, "a template that names the node "+node)
	}
	return shapes.intern(shape)
}
