package trim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Karpenter's own Go types cannot tell an absent duration, which gets the CRD's
// default, from Never, and they bring its whole module along. So the fields
// that facts need are declared here. A test holds the defaults to the CRDs.
const (
	defaultExpireAfter      = "720h"
	defaultConsolidateAfter = "0s"
	defaultBudget           = "10%"
)

type poolObject struct {
	Spec struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				lifetime
				Class        classRef             `json:"nodeClassRef"`
				Taints       []corev1.Taint       `json:"taints"`
				Requirements []events.Requirement `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
		Disruption struct {
			Policy  string       `json:"consolidationPolicy"`
			After   string       `json:"consolidateAfter"`
			Budgets []poolBudget `json:"budgets"`
		} `json:"disruption"`
		Limits   corev1.ResourceList `json:"limits"`
		Weight   int                 `json:"weight"`
		Replicas *int64              `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type classRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

type poolBudget struct {
	Nodes    *intstr.IntOrString `json:"nodes"`
	Reasons  []policy.Reason     `json:"reasons"`
	Schedule policy.Cron         `json:"schedule"`
	Duration policy.Duration     `json:"duration"`
}

// lifetime is the part that a pool's template and a claim have in common.
type lifetime struct {
	ExpireAfter string `json:"expireAfter"`
	GracePeriod string `json:"terminationGracePeriod"`
}

func (l lifetime) read(path string) (expireAfter, gracePeriod *time.Duration, err error) {
	if expireAfter, err = duration(path+".expireAfter", cmp.Or(l.ExpireAfter, defaultExpireAfter)); err != nil {
		return nil, nil, err
	}
	gracePeriod, err = duration(path+".terminationGracePeriod", cmp.Or(l.GracePeriod, never))
	return expireAfter, gracePeriod, err
}

const never = "Never"

// duration returns nil for Never.
func duration(field, text string) (*time.Duration, error) {
	if text == never {
		return nil, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return nil, fmt.Errorf("%s: %q is not a duration such as 30s or 720h", field, text)
	}
	return &d, nil
}

func nodePool(data []byte) (Object, error) {
	meta, err := metaOf(data)
	if err != nil {
		return Object{}, err
	}
	fact := &events.NodePool{
		Name:    meta.Name,
		UID:     uidOf(events.KindNodePool, meta),
		Labels:  meta.Labels,
		Hash:    meta.Annotations["karpenter.sh/nodepool-hash"],
		Pause:   requestOf(meta.Annotations, events.AnnotationPause),
		Abort:   requestOf(meta.Annotations, events.AnnotationAbort),
		Resume:  requestOf(meta.Annotations, events.AnnotationResume),
		Approve: requestOf(meta.Annotations, events.AnnotationApprove),
	}
	var pool poolObject
	if err = decode(data, &pool); err == nil {
		fact.NotReady = unready("NodePool", meta, pool.Status.Conditions)
		err = cmp.Or(pool.readTemplate(fact), pool.readDisruption(fact))
	}
	if err != nil {
		fact.Unsupported = events.Unreadable + err.Error()
	} else {
		fact.Unsupported = pool.unsupported()
	}
	return Object{Key: meta.Name, Version: meta.ResourceVersion, Fact: fact}, nil
}

var operators = []string{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"}

func (p *poolObject) readTemplate(fact *events.NodePool) (err error) {
	spec := &p.Spec.Template.Spec
	fact.Class = spec.Class.Name
	fact.Weight = p.Spec.Weight
	fact.Requirements = spec.Requirements
	fact.NodeLabels = map[string]string{}
	maps.Copy(fact.NodeLabels, p.Spec.Template.Metadata.Labels)
	fact.NodeLabels[events.LabelNodePool] = fact.Name
	for _, taint := range spec.Taints {
		taint.TimeAdded = nil
		fact.Taints = append(fact.Taints, taint)
	}
	for name, quantity := range p.Spec.Limits {
		if fact.Limits == nil {
			fact.Limits = map[string]int64{}
		}
		fact.Limits[string(name)] = amount(name, quantity)
	}
	if spec.Class.Group == "" || spec.Class.Kind == "" || spec.Class.Name == "" {
		return errors.New("spec.template.spec.nodeClassRef: group, kind and name are all required")
	}
	if strings.Contains(spec.Class.Group, "/") {
		return fmt.Errorf("spec.template.spec.nodeClassRef.group: %q is not an API group; leave out the version", spec.Class.Group)
	}
	fact.NodeLabels[spec.Class.Group+"/"+strings.ToLower(spec.Class.Kind)] = spec.Class.Name
	for i, r := range spec.Requirements {
		if !slices.Contains(operators, r.Operator) {
			return fmt.Errorf("spec.template.spec.requirements[%d].operator: %q is not one of %v", i, r.Operator, operators)
		}
	}
	fact.ExpireAfter, fact.GracePeriod, err = spec.read("spec.template.spec")
	return err
}

func (p *poolObject) readDisruption(fact *events.NodePool) (err error) {
	d := &p.Spec.Disruption
	budgets := d.Budgets
	if budgets == nil {
		budgets = []poolBudget{{}}
	}
	for _, b := range budgets {
		nodes := ptr.Deref(b.Nodes, intstr.FromString(defaultBudget))
		fact.Budgets = append(fact.Budgets, policy.Budget{
			Nodes: intstr.FromString(nodes.String()), Reasons: b.Reasons, Schedule: b.Schedule, Duration: b.Duration,
		})
	}
	fact.Consolidation = cmp.Or(d.Policy, events.WhenEmptyOrUnderutilized)
	if known := []string{events.WhenEmpty, events.WhenEmptyOrUnderutilized, events.Balanced}; !slices.Contains(known, fact.Consolidation) {
		return fmt.Errorf("spec.disruption.consolidationPolicy: %q is not one of %v", d.Policy, known)
	}
	fact.ConsolidateAfter, err = duration("spec.disruption.consolidateAfter", cmp.Or(d.After, defaultConsolidateAfter))
	return err
}

func (p *poolObject) unsupported() string {
	switch class := p.Spec.Template.Spec.Class; {
	case p.Spec.Replicas != nil:
		return "a static pool (spec.replicas)"
	case class.Group == "eks.amazonaws.com":
		return "EKS Auto Mode"
	case class.Group == GroupAWS && class.Kind == EC2NodeClass, class.Group == GroupKWOK && class.Kind == KWOKNodeClass:
		return ""
	default:
		return "the node class kind " + class.Kind + "." + class.Group
	}
}

// ClassKind returns the kind of a pool's class, or nil if Replank does not read that kind.
func ClassKind(pool *events.NodePool) *Kind {
	for _, kind := range []*Kind{EC2NodeClasses, KWOKNodeClasses} {
		if name, ok := pool.NodeLabels[kind.Resource.Group+"/"+strings.ToLower(kind.Name)]; ok && name == pool.Class {
			return kind
		}
	}
	return nil
}

func capacityBuffer(data []byte) (Object, error) {
	meta, err := metaOf(data)
	if err != nil {
		return Object{}, err
	}
	key := keyOf(events.KindCapacityBuffer, meta)
	return Object{Key: key, Version: meta.ResourceVersion, Fact: &events.CapacityBuffer{Key: key}}, nil
}
