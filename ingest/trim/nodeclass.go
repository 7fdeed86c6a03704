package trim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

// The kinds of node classes.
const (
	EC2NodeClass  = "EC2NodeClass"
	KWOKNodeClass = "KWOKNodeClass"
)

// Class is a node class with what the catalog and the image watcher need
// beyond its fact. Only the fact enters the log.
type Class struct {
	Fact   *events.NodeClass
	Spec   ClassSpec
	Status ClassStatus
}

// ClassSpec is the part of an EC2NodeClass's spec that chooses images and
// shapes machines. It has the provider's JSON names.
type ClassSpec struct {
	Terms   []ImageTerm `json:"amiSelectorTerms,omitempty"`
	Family  string      `json:"amiFamily,omitempty"`
	Kubelet *struct {
		MaxPods        *int32            `json:"maxPods,omitempty"`
		PodsPerCore    *int32            `json:"podsPerCore,omitempty"`
		SystemReserved map[string]string `json:"systemReserved,omitempty"`
		KubeReserved   map[string]string `json:"kubeReserved,omitempty"`
		EvictionHard   map[string]string `json:"evictionHard,omitempty"`
	} `json:"kubelet,omitempty"`
	Disks []struct {
		Device string `json:"deviceName"`
		Root   bool   `json:"rootVolume"`
		EBS    struct {
			Size *resource.Quantity `json:"volumeSize,omitempty"`
		} `json:"ebs"`
	} `json:"blockDeviceMappings,omitempty"`
	InstanceStore string `json:"instanceStorePolicy,omitempty"`
	Interfaces    []struct {
		Card   int32  `json:"networkCardIndex"`
		Device int32  `json:"deviceIndex"`
		Type   string `json:"interfaceType"`
	} `json:"networkInterfaces,omitempty"`
	CPUOptions *struct {
		NestedVirtualization *string `json:"nestedVirtualization,omitempty"`
	} `json:"cpuOptions,omitempty"`
	// ConnectionTracking matters only by being there: it needs Nitro.
	ConnectionTracking *struct{} `json:"connectionTracking,omitempty"`
}

// ImageTerm is one of amiSelectorTerms.
type ImageTerm struct {
	Alias        string            `json:"alias,omitempty"`
	Tags         map[string]string `json:"tags,omitempty"`
	ID           string            `json:"id,omitempty"`
	Name         string            `json:"name,omitempty"`
	Owner        string            `json:"owner,omitempty"`
	SSMParameter string            `json:"ssmParameter,omitempty"`
}

// ClassStatus is what the provider has resolved for an EC2NodeClass.
type ClassStatus struct {
	Images []ClassImage `json:"amis"`
	// Subnets are in order of ID. The provider orders them by free addresses, which keep changing.
	Subnets      []Subnet      `json:"subnets"`
	Reservations []Reservation `json:"capacityReservations"`
}

// ClassImage is an image and the types that it suits.
type ClassImage struct {
	events.Image
	Requirements []events.Requirement `json:"requirements"`
}

// Subnet says where a class can launch.
type Subnet struct {
	ID     string `json:"id"`
	Zone   string `json:"zone"`
	ZoneID string `json:"zoneID"`
}

// Reservation is a capacity reservation that a class may use.
type Reservation struct {
	ID            string `json:"id"`
	Zone          string `json:"availabilityZone"`
	InstanceType  string `json:"instanceType"`
	Type          string `json:"reservationType"`
	Interruptible bool   `json:"interruptible"`
	State         string `json:"state"`
}

type classObject struct {
	Spec   ClassSpec `json:"spec"`
	Status struct {
		ClassStatus
		SecurityGroups []struct {
			ID string `json:"id"`
		} `json:"securityGroups"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func nodeClassOf(kind string) func([]byte) (Object, error) {
	return func(data []byte) (Object, error) {
		meta, err := metaOf(data)
		if err != nil {
			return Object{}, err
		}
		class := &Class{Fact: &events.NodeClass{Name: meta.Name, APIKind: kind}}
		var object classObject
		if err := cmp.Or(decode(data, &object), object.Spec.check()); err != nil {
			class.Fact.NotReady = fmt.Sprintf("%s %s cannot be read: %v", kind, meta.Name, err)
		} else {
			object.read(meta, class)
		}
		return Object{Key: meta.Name, Version: meta.ResourceVersion, Fact: class.Fact, Class: class}, nil
	}
}

func (o *classObject) read(meta *metav1.ObjectMeta, class *Class) {
	class.Spec, class.Status = o.Spec, o.Status.ClassStatus
	slices.SortFunc(class.Status.Subnets, func(a, b Subnet) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(class.Status.Reservations, func(a, b Reservation) int { return cmp.Compare(a.ID, b.ID) })

	fact := class.Fact
	fact.NotReady = unready(fact.APIKind, meta, o.Status.Conditions)
	for _, term := range o.Spec.Terms {
		fact.Alias = cmp.Or(fact.Alias, term.Alias)
	}
	for _, image := range class.Status.Images {
		// An image is listed once for each variant that it serves.
		if !slices.Contains(fact.Images, image.Image) {
			fact.Images = append(fact.Images, image.Image)
		}
	}
	var network []string
	for _, subnet := range class.Status.Subnets {
		network = append(network, subnet.ID)
	}
	for _, group := range o.Status.SecurityGroups {
		network = append(network, group.ID)
	}
	slices.Sort(network)
	fact.Hash = meta.Annotations[GroupAWS+"/ec2nodeclass-hash"]
	if len(network) > 0 {
		fact.Hash += "-" + events.Digest(network)
	}
}

var aliasFamilies = []string{"al2", "al2023", "bottlerocket", "windows2019", "windows2022", "windows2025"}

// check refuses what the provider's code would exit or panic on. Its CRD keeps
// these out of a cluster, but not out of a file, and a newer one allows more.
func (s *ClassSpec) check() error {
	for i, term := range s.Terms {
		family, version, _ := strings.Cut(term.Alias, "@")
		if term.Alias != "" && (!slices.Contains(aliasFamilies, family) || version == "" || strings.Contains(version, "@")) {
			return fmt.Errorf("spec.amiSelectorTerms[%d].alias: %q is not FAMILY@VERSION with a family of %v", i, term.Alias, aliasFamilies)
		}
	}
	if s.Kubelet == nil {
		return nil
	}
	return cmp.Or(
		checkAmounts("systemReserved", s.Kubelet.SystemReserved, ""),
		checkAmounts("kubeReserved", s.Kubelet.KubeReserved, ""),
		checkAmounts("evictionHard", s.Kubelet.EvictionHard, "%"),
	)
}

func checkAmounts(field string, amounts map[string]string, suffix string) error {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		number, isShare := strings.CutSuffix(amounts[name], suffix)
		err := strconv.ErrRange
		if !hugeExponent(number) {
			_, err = resource.ParseQuantity(number)
		}
		if err == nil && isShare && suffix != "" {
			_, err = strconv.ParseFloat(number, 32)
		}
		if err != nil {
			return fmt.Errorf("spec.kubelet.%s.%s: %q is not a quantity", field, name, amounts[name])
		}
	}
	return nil
}
