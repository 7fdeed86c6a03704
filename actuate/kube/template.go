package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

// A claim without both of these never drifts. They are copied, not computed,
// because the cluster's Karpenter may hash differently from any that we know.
var hashAnnotations = []string{"karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version"}

// claimSpec stays in JSON, so that fields of a newer Karpenter reach the claim unchanged.
type claimSpec map[string]json.RawMessage

type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     claimSpec         `json:"spec"`
		} `json:"template"`
		Replicas *int64 `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type nodeClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              claimSpec `json:"spec"`
}

// settled says why the pool's hash cannot yet be trusted to describe its template.
func (p *nodePool) settled() error {
	switch ready := meta.FindStatusCondition(p.Status.Conditions, "Ready"); {
	case p.DeletionTimestamp != nil:
		return errors.New("it is being deleted")
	case ready == nil || ready.ObservedGeneration != p.Generation:
		return fmt.Errorf("its status is not yet about generation %d", p.Generation)
	case ready.Status != metav1.ConditionTrue:
		return fmt.Errorf("it is not Ready: %s", ready.Message)
	}
	for _, name := range hashAnnotations {
		if p.Annotations[name] == "" {
			return fmt.Errorf("it has no %s yet", name)
		}
	}
	return nil
}

// claim builds what Karpenter's provisioner would, under a name of our choosing.
func (p *nodePool) claim(launch *events.LaunchOrdered) (*nodeClaim, error) {
	if p.Spec.Replicas != nil {
		return nil, errors.New("it is static, so Karpenter would answer an extra claim by deleting a node")
	}
	labels, err := p.claimLabels(&launch.Machine)
	if err != nil {
		return nil, err
	}
	spec, err := p.claimSpec(&launch.Machine, labels)
	if err != nil {
		return nil, err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, p.Spec.Template.Metadata.Annotations)
	for _, name := range hashAnnotations {
		annotations[name] = p.Annotations[name]
	}
	annotations[events.AnnotationCommand] = launch.Claim
	return &nodeClaim{
		TypeMeta: metav1.TypeMeta{APIVersion: karpenterAPI, Kind: string(events.KindNodeClaim)},
		ObjectMeta: metav1.ObjectMeta{
			Name: launch.Claim, Labels: labels, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: karpenterAPI, Kind: string(events.KindNodePool), Name: p.Name, UID: p.UID, BlockOwnerDeletion: new(true),
			}},
		},
		Spec: spec,
	}, nil
}

// claimLabels leaves out type and zone: a claim's labels would override what really launched.
func (p *nodePool) claimLabels(machine *events.Machine) (map[string]string, error) {
	var class struct{ Group, Kind, Name string }
	if err := json.Unmarshal(p.Spec.Template.Spec["nodeClassRef"], &class); err != nil {
		return nil, fmt.Errorf("nodeClassRef: %w", err)
	}
	labels := map[string]string{}
	maps.Copy(labels, machine.Labels)
	maps.Copy(labels, p.Spec.Template.Metadata.Labels)
	labels[events.LabelNodePool] = p.Name
	labels[class.Group+"/"+strings.ToLower(class.Kind)] = class.Name
	for key, planned := range machine.Labels {
		if labels[key] != planned {
			return nil, fmt.Errorf("its template sets label %s to %q, and the plan needs %q", key, labels[key], planned)
		}
	}
	return labels, nil
}

func (p *nodePool) claimSpec(machine *events.Machine, labels map[string]string) (claimSpec, error) {
	spec := maps.Clone(p.Spec.Template.Spec)
	requirements, err := narrow(spec["requirements"], machine, labels)
	if err != nil {
		return nil, err
	}
	if spec["requirements"], err = json.Marshal(requirements); err != nil {
		return nil, err
	}
	// A new node is the emptiest, so it would draw other nodes' pods before any taint could be put on it.
	var taints []corev1.Taint
	if own, has := spec["taints"]; has {
		if err := json.Unmarshal(own, &taints); err != nil {
			return nil, fmt.Errorf("taints: %w", err)
		}
	}
	if spec["taints"], err = json.Marshal(append(taints, corev1.Taint{Key: events.TaintSteering, Effect: corev1.TaintEffectPreferNoSchedule})); err != nil {
		return nil, err
	}
	spec["resources"], err = json.Marshal(corev1.ResourceRequirements{Requests: resourceList(machine.Requests)})
	return spec, err
}

// resourceList has no zeros: a node is not initialized until it offers everything that its claim names.
func resourceList(r events.Resources) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(r.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(r.Memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(r.Storage, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(r.Pods, resource.DecimalSI),
	}
	for name, amount := range r.Extended {
		list[corev1.ResourceName(name)] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	maps.DeleteFunc(list, func(_ corev1.ResourceName, q resource.Quantity) bool { return q.Sign() <= 0 })
	return list
}
