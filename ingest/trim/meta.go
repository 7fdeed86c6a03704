package trim

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

func namespaceOf(object metav1.Object) string {
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
}

func keyOf(kind events.Kind, object metav1.Object) string {
	switch kind {
	case events.KindPod, events.KindPDB, events.KindVolumeClaim, events.KindCapacityBuffer,
		events.KindDeployment, events.KindReplicaSet, events.KindStatefulSet, events.KindDaemonSet, events.KindJob:
		return namespaceOf(object) + "/" + object.GetName()
	default:
		return object.GetName()
	}
}

// ensureName does for generateName what the API server would, but repeatably.
func ensureName(object metav1.Object, data []byte) error {
	if object.GetName() != "" {
		return nil
	}
	if object.GetGenerateName() == "" {
		return errors.New("metadata.name is missing")
	}
	object.SetName(object.GetGenerateName() + events.Digest(data)[:5])
	return nil
}

// uidOf gives a hand-written object a UID that depends only on its name.
func uidOf(kind events.Kind, object metav1.Object) string {
	if uid := object.GetUID(); uid != "" {
		return string(uid)
	}
	return "file-" + events.Digest(events.Ref{Kind: kind, Key: keyOf(kind, object)})
}

func utc(t *metav1.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.UTC()
}

// ownerOf names the controller. A custom kind that borrows the name of a
// built-in one gets its group appended, so that it is not mistaken for it.
func ownerOf(object metav1.Object) events.Ref {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return events.Ref{}
	}
	kind := events.Kind(owner.Kind)
	group, _, grouped := strings.Cut(owner.APIVersion, "/")
	switch kind {
	case events.KindNode, events.KindDeployment, events.KindReplicaSet, events.KindStatefulSet, events.KindDaemonSet, events.KindJob:
		if grouped && group != "apps" && group != "batch" {
			kind += events.Kind("." + group)
		}
	default:
	}
	if kind == events.KindNode {
		return events.Ref{Kind: kind, Key: owner.Name}
	}
	return events.Ref{Kind: kind, Key: namespaceOf(object) + "/" + owner.Name}
}

// maxNote bounds the text that an annotation can put in the log.
const maxNote = 1024

func requestOf(annotations map[string]string, name string) *events.Request {
	text, ok := annotations[name]
	if !ok {
		return nil
	}
	var request events.Request
	if err := decode([]byte(text), &request); err != nil {
		request = events.Request{Note: text}
	}
	if len(request.Note) > maxNote {
		request.Note = strings.ToValidUTF8(request.Note[:maxNote], "")
	}
	request.At = request.At.UTC()
	return &request
}

// maxAmount is far above any machine, and low enough that sums do not overflow.
const maxAmount = 1 << 50

// amount is CPU in thousandths and anything else in units.
func amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	switch {
	case quantity.Sign() <= 0:
		return 0
	case quantity.AsApproximateFloat64() > maxAmount:
		return maxAmount
	case name == corev1.ResourceCPU:
		return min(quantity.MilliValue(), maxAmount)
	default:
		return quantity.Value()
	}
}

// Resources converts a resource list. Resources of which there are none are left out.
func Resources(list corev1.ResourceList) events.Resources {
	var r events.Resources
	for name, quantity := range list {
		switch n := amount(name, quantity); {
		case name == corev1.ResourceCPU:
			r.MilliCPU = n
		case name == corev1.ResourceMemory:
			r.Memory = n
		case name == corev1.ResourceEphemeralStorage:
			r.Storage = n
		case name == corev1.ResourcePods:
			r.Pods = n
		case n > 0:
			if r.Extended == nil {
				r.Extended = map[string]int64{}
			}
			r.Extended[string(name)] = n
		}
	}
	return r
}

// unready says why an object of Karpenter's cannot be launched from, or nothing.
func unready(kind string, meta *metav1.ObjectMeta, conditions []metav1.Condition) string {
	name := kind + " " + meta.Name
	ready := condition(conditions, "Ready")
	switch {
	case meta.DeletionTimestamp != nil:
		return name + " is being deleted"
	case ready.Type == "" && meta.ResourceVersion == "":
		return "" // hand-written: no controller has had the chance
	case ready.Type == "":
		return "Karpenter has not yet reported on " + name
	case ready.Status != metav1.ConditionTrue:
		return fmt.Sprintf("%s is not Ready: %s", name, cmp.Or(ready.Message, ready.Reason, "no reason given"))
	case ready.ObservedGeneration != 0 && ready.ObservedGeneration < meta.Generation:
		return "Karpenter has not yet seen the latest change to " + name
	}
	return ""
}

// condition returns the zero condition if there is none of the type.
func condition(conditions []metav1.Condition, name string) metav1.Condition {
	for _, c := range conditions {
		if c.Type == name {
			return c
		}
	}
	return metav1.Condition{}
}
