// Package trim turns Kubernetes and Karpenter objects into facts.
//
// A fact holds only what the events package names: no environment values,
// commands, user data or foreign annotations. It does not change on a
// heartbeat, and its times are in UTC. The API's defaults are applied here, so
// a manifest and the object that a server makes of it give the same fact.
//
// Facts share maps and slices with the objects that they were made from, which
// must not change afterwards. All functions may be called concurrently.
package trim

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Object is what is left of one outside object.
type Object struct {
	Kind *Kind
	// Key is "name" or "namespace/name".
	Key string
	// Version is the resourceVersion. A hand-written object has none.
	Version string
	// Fact is nil for an object that is not a fact, such as a finished pod.
	Fact events.Fact
	// Class is set for node classes.
	Class *Class
}

// Ref names the object's fact, whether or not it has one now.
func (o Object) Ref() events.Ref { return events.Ref{Kind: o.Kind.Fact, Key: o.Key} }

// Kind is one kind of outside object that Replank reads.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
	Fact     events.Kind
	// Optional kinds may be absent from a cluster that Replank runs on.
	Optional bool

	typed    func(runtime.Object) (Object, bool)
	fromJSON func([]byte) (Object, error)
}

// The API groups of Karpenter and its providers.
const (
	GroupKarpenter = "karpenter.sh"
	GroupAWS       = "karpenter.k8s.aws"
	GroupKWOK      = "karpenter.kwok.sh"
)

// The kinds.
var (
	Nodes          = builtin(events.KindNode, corev1.SchemeGroupVersion.WithResource("nodes"), Node)
	Pods           = builtin(events.KindPod, corev1.SchemeGroupVersion.WithResource("pods"), Pod)
	Namespaces     = builtin(events.KindNamespace, corev1.SchemeGroupVersion.WithResource("namespaces"), Namespace)
	VolumeClaims   = builtin(events.KindVolumeClaim, corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), VolumeClaim)
	Volumes        = builtin(events.KindVolume, corev1.SchemeGroupVersion.WithResource("persistentvolumes"), Volume)
	Deployments    = builtin(events.KindDeployment, appsv1.SchemeGroupVersion.WithResource("deployments"), Deployment)
	ReplicaSets    = builtin(events.KindReplicaSet, appsv1.SchemeGroupVersion.WithResource("replicasets"), ReplicaSet)
	StatefulSets   = builtin(events.KindStatefulSet, appsv1.SchemeGroupVersion.WithResource("statefulsets"), StatefulSet)
	DaemonSets     = builtin(events.KindDaemonSet, appsv1.SchemeGroupVersion.WithResource("daemonsets"), DaemonSet)
	Jobs           = builtin(events.KindJob, batchv1.SchemeGroupVersion.WithResource("jobs"), Job)
	PDBs           = builtin(events.KindPDB, policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), PDB)
	StorageClasses = builtin(events.KindStorageClass, storagev1.SchemeGroupVersion.WithResource("storageclasses"), StorageClass)
	CSINodes       = builtin(events.KindCSINode, storagev1.SchemeGroupVersion.WithResource("csinodes"), CSINode)

	NodePools = &Kind{
		Name: "NodePool", Fact: events.KindNodePool, fromJSON: nodePool,
		Resource: schema.GroupVersionResource{Group: GroupKarpenter, Version: "v1", Resource: "nodepools"},
	}
	NodeClaims = &Kind{
		Name: "NodeClaim", Fact: events.KindNodeClaim, fromJSON: nodeClaim,
		Resource: schema.GroupVersionResource{Group: GroupKarpenter, Version: "v1", Resource: "nodeclaims"},
	}
	EC2NodeClasses = &Kind{
		Name: EC2NodeClass, Fact: events.KindNodeClass, Optional: true, fromJSON: nodeClassOf(EC2NodeClass),
		Resource: schema.GroupVersionResource{Group: GroupAWS, Version: "v1", Resource: "ec2nodeclasses"},
	}
	KWOKNodeClasses = &Kind{
		Name: KWOKNodeClass, Fact: events.KindNodeClass, Optional: true, fromJSON: nodeClassOf(KWOKNodeClass),
		Resource: schema.GroupVersionResource{Group: GroupKWOK, Version: "v1alpha1", Resource: "kwoknodeclasses"},
	}
	CapacityBuffers = &Kind{
		Name: "CapacityBuffer", Fact: events.KindCapacityBuffer, Optional: true, fromJSON: capacityBuffer,
		Resource: schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1beta1", Resource: "capacitybuffers"},
	}
	Policies = &Kind{Name: policy.Kind, Fact: events.KindPolicy, Resource: policy.Resource, fromJSON: disruptionPolicy}
)

// Kinds lists everything that Replank reads from a cluster.
var Kinds = []*Kind{
	NodePools, NodeClaims, EC2NodeClasses, KWOKNodeClasses, CapacityBuffers, Policies,
	Namespaces, StorageClasses, Volumes, VolumeClaims, CSINodes, Nodes,
	Deployments, ReplicaSets, StatefulSets, DaemonSets, Jobs, PDBs, Pods,
}

// String is the name that kubectl and RBAC messages use, such as nodepools.karpenter.sh.
func (k *Kind) String() string { return k.Resource.GroupResource().String() }

// Custom reports whether a CRD defines the kind.
func (k *Kind) Custom() bool { return k.typed == nil }

// FromJSON trims an object of this kind. Unknown fields are ignored.
//
// A pool, class or policy whose metadata can be read never fails: its fact
// says what is wrong. A claim that fails comes with a fact that says so too.
func (k *Kind) FromJSON(data []byte) (Object, error) {
	object, err := k.fromJSON(data)
	object.Kind = k
	return object, err
}

// FromTyped trims an object of a built-in kind.
func (k *Kind) FromTyped(typed runtime.Object) (Object, error) {
	if !k.Custom() {
		if object, ok := k.typed(typed); ok {
			object.Kind = k
			return object, nil
		}
	}
	return Object{}, fmt.Errorf("got a %T, want a %s", typed, k.Name)
}

func builtin[T any, P interface {
	*T
	metav1.Object
	runtime.Object
}, F interface {
	comparable
	events.Fact
}](kind events.Kind, resource schema.GroupVersionResource, trim func(P) F) *Kind {
	object := func(typed P) Object {
		result := Object{Key: keyOf(kind, typed), Version: typed.GetResourceVersion()}
		var none F
		if fact := trim(typed); fact != none {
			result.Fact = fact
		}
		return result
	}
	return &Kind{
		Name: string(kind), Fact: kind, Resource: resource,
		typed: func(some runtime.Object) (Object, bool) {
			typed, ok := some.(P)
			if !ok {
				return Object{}, false
			}
			return object(typed), true
		},
		fromJSON: func(data []byte) (Object, error) {
			typed := P(new(T))
			if err := decode(data, typed); err != nil {
				return Object{}, err
			}
			if err := ensureName(typed, data); err != nil {
				return Object{}, err
			}
			return object(typed), nil
		},
	}
}
