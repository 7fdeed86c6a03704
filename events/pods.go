package events

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pod is a Kubernetes Pod. Finished pods (Succeeded, Failed) are not facts:
// they hold no room and keep no node, so they are reported as deleted.
type Pod struct {
	// Key is namespace/name.
	Key     string    `json:"key"`
	UID     string    `json:"uid"`
	Created time.Time `json:"created,omitzero"`
	Node    string    `json:"node,omitempty"`
	// Owner is the controller, keyed namespace/name. A mirror pod's is of KindNode.
	// A surged pod keeps the ReplicaSet that AnnotationSurge names.
	Owner Ref    `json:"owner,omitzero"`
	Shape *Shape `json:"shape"`
	// Claims are the keys of its PersistentVolumeClaims, without generic ephemeral ones.
	Claims  []string  `json:"claims,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ready   bool      `json:"ready,omitzero"`
	// ReadyChanged is the last transition of the Ready condition.
	ReadyChanged time.Time `json:"readyChanged,omitzero"`
	Restarts     int       `json:"restarts,omitzero"`
	// Unschedulable says that kube-scheduler tried the pod and found no node.
	Unschedulable bool `json:"unschedulable,omitzero"`
	// Gated says that scheduling gates keep the pod from the scheduler.
	Gated bool `json:"gated,omitzero"`
	// Deleted is the deletion timestamp: the end of its grace period.
	Deleted time.Time `json:"deleted,omitzero"`
	// Disruption is the reason of a true DisruptionTarget condition.
	Disruption string `json:"disruption,omitempty"`
	// Surged says that the pod has AnnotationSurge.
	Surged bool `json:"surged,omitzero"`
	// DeletionCost is controller.kubernetes.io/pod-deletion-cost.
	DeletionCost int32      `json:"deletionCost,omitzero"`
	Protection   Protection `json:"protection,omitzero"`
}

// Terminating reports whether the pod's deletion has begun.
func (p *Pod) Terminating() bool { return !p.Deleted.IsZero() }

// IsWorkload reports whether the pod would have to move if its node went.
func (p *Pod) IsWorkload() bool { return p.Owner.Kind != KindDaemonSet && p.Owner.Kind != KindNode }

// Protection holds the values of a pod's protecting annotations, as written.
type Protection struct {
	DoNotDisrupt string `json:"doNotDisrupt,omitempty"`
	Refuse       string `json:"refuse,omitempty"`
	Window       string `json:"window,omitempty"`
}

// Shape is what kube-scheduler sees of a pod. Replicas share one.
type Shape struct {
	// ID is a digest of the other fields; Seal sets it.
	ID        string            `json:"id"`
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Requests is the pod's whole demand: init containers, sidecars, overhead, and one of Pods.
	Requests     Resources         `json:"requests"`
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Affinity leaves out the node name that the DaemonSet controller adds to each of its pods.
	Affinity    *corev1.Affinity                  `json:"affinity,omitempty"`
	Tolerations []corev1.Toleration               `json:"tolerations,omitempty"`
	Spread      []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	HostPorts   []HostPort                        `json:"hostPorts,omitempty"`
	Priority    int32                             `json:"priority,omitzero"`
	// Critical is one of the two system-*-critical priority classes.
	Critical bool `json:"critical,omitzero"`
	// Ephemeral names the storage class of each generic ephemeral volume.
	Ephemeral []string `json:"ephemeral,omitempty"`
	// GraceSeconds is terminationGracePeriodSeconds.
	GraceSeconds int64 `json:"graceSeconds,omitzero"`
	// Unsupported names what Replank cannot predict: another scheduler, DRA claims,
	// an in-tree disk mounted inline, a template that names its node.
	Unsupported string `json:"unsupported,omitempty"`
}

// HostPort is a port on the node that only one pod can have.
type HostPort struct {
	// IP is empty for all addresses.
	IP       string `json:"ip,omitempty"`
	Protocol string `json:"protocol"`
	Port     int32  `json:"port"`
}

// Workload is a Deployment, ReplicaSet, StatefulSet, DaemonSet or Job.
// ReplicaSets with no replicas wanted or running, and finished Jobs, are not facts.
type Workload struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
	// Owner is the controller, keyed namespace/name.
	Owner Ref `json:"owner,omitzero"`
	// Replicas is how many are wanted. It is zero for DaemonSets and Jobs.
	Replicas int                   `json:"replicas,omitzero"`
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Template is the shape of the next pod, before admission has changed it. Deployments have none.
	Template *Shape `json:"template,omitempty"`
	// PodLabels are those of a Deployment's template. They tell which PDBs cover it before it has pods.
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// Protection is that of the template.
	Protection Protection `json:"protection,omitzero"`
	// Revision is a StatefulSet's updateRevision, to compare with a pod's controller-revision-hash.
	Revision string `json:"revision,omitempty"`
	// Deploying says that a Deployment or StatefulSet is part-way through a
	// rolling update. Replicas that are merely unready do not make it true.
	Deploying bool `json:"deploying,omitzero"`
	// Surges says that a Deployment's strategy allows an extra copy.
	Surges bool `json:"surges,omitzero"`
}

// PDB is a PodDisruptionBudget. What it allows at a moment is worked out from the pods.
type PDB struct {
	Key            string                `json:"key"`
	Selector       *metav1.LabelSelector `json:"selector,omitempty"`
	MinAvailable   *intstr.IntOrString   `json:"minAvailable,omitempty"`
	MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable,omitempty"`
	// AlwaysAllow is that unhealthyPodEvictionPolicy.
	AlwaysAllow bool `json:"alwaysAllow,omitzero"`
	// Expected is status.expectedPods, for pods whose controller Replank does not watch.
	Expected int `json:"expected,omitzero"`
}

// Namespace gives the labels that affinity terms select namespaces by.
type Namespace struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

// VolumeClaim is a PersistentVolumeClaim.
type VolumeClaim struct {
	Key string `json:"key"`
	// Volume is empty until the claim is bound.
	Volume string `json:"volume,omitempty"`
	// Shared says that pods on several nodes can mount it at once.
	Shared bool `json:"shared,omitzero"`
	// Exclusive says that only one pod can mount it: ReadWriteOncePod.
	Exclusive bool `json:"exclusive,omitzero"`
	Deleting  bool `json:"deleting,omitzero"`
}

// Volume is a PersistentVolume.
type Volume struct {
	Name string `json:"name"`
	// Driver is the CSI driver, also for in-tree volumes that have migrated to one.
	Driver string `json:"driver,omitempty"`
	// Affinity is where it can be mounted. Zone labels on the volume are folded in.
	Affinity *corev1.NodeSelector `json:"affinity,omitempty"`
	// Local says that the data is on one machine: a local or hostPath volume.
	Local bool `json:"local,omitzero"`
}

// StorageClass says where a new volume can be made.
type StorageClass struct {
	Name    string `json:"name"`
	Driver  string `json:"driver"`
	Default bool   `json:"default,omitzero"`
	// Affinity is allowedTopologies.
	Affinity *corev1.NodeSelector `json:"affinity,omitempty"`
}
