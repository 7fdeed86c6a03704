package trim

import (
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/replank/replank/events"
)

// Pod trims a pod. It returns nil for one that has finished.
func Pod(pod *corev1.Pod) *events.Pod {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	namespace := namespaceOf(pod)
	fact := &events.Pod{
		Key:        keyOf(events.KindPod, pod),
		UID:        uidOf(events.KindPod, pod),
		Created:    utc(&pod.CreationTimestamp),
		Node:       pod.Spec.NodeName,
		Owner:      ownerOf(pod),
		Started:    utc(pod.Status.StartTime),
		Gated:      len(pod.Spec.SchedulingGates) > 0,
		Deleted:    utc(pod.DeletionTimestamp),
		Protection: protectionOf(pod.Annotations),
	}
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		fact.Owner = events.Ref{Kind: events.KindNode, Key: pod.Spec.NodeName}
	}
	if surge, ok := pod.Annotations[events.AnnotationSurge]; ok {
		fact.Surged = true
		if set, _, _ := strings.Cut(surge, "/"); set != "" {
			fact.Owner = events.Ref{Kind: events.KindReplicaSet, Key: namespace + "/" + set}
		}
	}
	if cost, err := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32); err == nil {
		fact.DeletionCost = int32(cost)
	}
	for i := range pod.Spec.Volumes {
		if claim := pod.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			fact.Claims = append(fact.Claims, namespace+"/"+claim.ClaimName)
		}
	}
	readStatus(fact, &pod.Status)

	shape := shapeOf(namespace, pod)
	if fact.Owner.Kind == events.KindDaemonSet {
		shape.Affinity = withoutNodeName(shape.Affinity)
	}
	fact.Shape = shapes.intern(shape)
	return fact
}

func readStatus(fact *events.Pod, status *corev1.PodStatus) {
	for _, c := range status.Conditions {
		holds := c.Status == corev1.ConditionTrue
		switch {
		case c.Type == corev1.PodReady:
			fact.Ready, fact.ReadyChanged = holds, utc(&c.LastTransitionTime)
		case c.Type == corev1.PodScheduled:
			fact.Unschedulable = !holds && c.Reason == corev1.PodReasonUnschedulable && fact.Node == ""
		case c.Type == corev1.DisruptionTarget && holds:
			fact.Disruption = c.Reason
		}
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			fact.Restarts += int(statuses[i].RestartCount)
		}
	}
}

func protectionOf(annotations map[string]string) events.Protection {
	return events.Protection{
		DoNotDisrupt: annotations[events.AnnotationDoNotDisrupt],
		Refuse:       annotations[events.AnnotationRefuse],
		Window:       annotations[events.AnnotationWindow],
	}
}

// PDB trims a PodDisruptionBudget.
func PDB(pdb *policyv1.PodDisruptionBudget) *events.PDB {
	unhealthy := pdb.Spec.UnhealthyPodEvictionPolicy
	return &events.PDB{
		Key:            keyOf(events.KindPDB, pdb),
		Selector:       pdb.Spec.Selector,
		MinAvailable:   pdb.Spec.MinAvailable,
		MaxUnavailable: pdb.Spec.MaxUnavailable,
		AlwaysAllow:    unhealthy != nil && *unhealthy == policyv1.AlwaysAllow,
		Expected:       int(pdb.Status.ExpectedPods),
	}
}

// Namespace trims a namespace.
func Namespace(namespace *corev1.Namespace) *events.Namespace {
	labels := make(map[string]string, len(namespace.Labels)+1)
	maps.Copy(labels, namespace.Labels)
	labels[corev1.LabelMetadataName] = namespace.Name
	return &events.Namespace{Name: namespace.Name, Labels: labels}
}
