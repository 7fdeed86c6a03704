package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

// fileType is one type in the kwok provider's file. As there, names match in any case and "Available" is ignored.
type fileType struct {
	Name             string              `json:"name"`
	Architecture     string              `json:"architecture"`
	OperatingSystems []string            `json:"operatingSystems"`
	Resources        corev1.ResourceList `json:"resources"`
	Offerings        []fileOffering      `json:"offerings"`
}

type fileOffering struct {
	Price               float64                          `json:"price"`
	ReservationCapacity int                              `json:"reservationCapacity"`
	Requirements        []corev1.NodeSelectorRequirement `json:"requirements"`
}

// What the kwok provider assumes for every type.
const kwokPods = 110

var kwokOverhead = events.Resources{MilliCPU: 100, Memory: 10 << 20}

// MaxDollars is the highest hourly price that is believed. It keeps sums far from overflow.
const MaxDollars = 1e6

func readFile(path string) ([]fileType, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, pathErr.Err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	return parseFile(data)
}

func parseFile(data []byte) ([]fileType, error) {
	// The amounts are tried first, since Kubernetes' own parser has no bound.
	var amounts []struct{ Resources map[string]trim.Quantity }
	var types []fileType
	err := json.Unmarshal(data, &amounts)
	if err == nil {
		err = json.Unmarshal(data, &types)
	}
	if err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "" {
			return nil, errors.New("it is not a list of instance types")
		}
		return nil, err
	}
	if len(types) == 0 {
		return nil, errors.New("it lists no instance type")
	}
	names := map[string]bool{}
	for i, t := range types {
		if t.Name == "" || names[t.Name] {
			return nil, fmt.Errorf("type %d needs a name of its own", i+1)
		}
		names[t.Name] = true
		if t.Resources.Cpu().Sign() <= 0 || t.Resources.Memory().Sign() <= 0 {
			return nil, fmt.Errorf("%s needs cpu and memory in its resources", t.Name)
		}
		for j, o := range t.Offerings {
			if o.Price < 0 || o.Price > MaxDollars {
				return nil, fmt.Errorf("%s, offering %d: %v is not a price in dollars an hour", t.Name, j+1, o.Price)
			}
			if len(o.values(corev1.LabelTopologyZone)) == 0 || len(o.values(events.LabelCapacityType)) == 0 {
				return nil, fmt.Errorf("%s, offering %d: Requirements must give %s and %s with the operator In",
					t.Name, j+1, corev1.LabelTopologyZone, events.LabelCapacityType)
			}
		}
	}
	return types, nil
}

func (o fileOffering) values(key string) []string {
	for _, r := range o.Requirements {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn {
			return r.Values
		}
	}
	return nil
}

func fromFile(types []fileType, d *demand, r *resolver) []*candidate {
	var candidates []*candidate
	zones := d.launchZones()
	for _, t := range types {
		c := &candidate{InstanceType: events.InstanceType{Name: t.Name, Labels: t.labels(r), Capacity: trim.Resources(t.Resources)}}
		if _, stated := t.Resources[corev1.ResourcePods]; !stated {
			c.Capacity.Pods = kwokPods
		}
		c.Allocatable = c.Capacity.Plus(kwokOverhead, -1).Max(events.Resources{})
		for _, o := range t.Offerings {
			for _, offering := range o.expand(d) {
				offering.Unavailable = len(d.Class.Status.Subnets) > 0 && !slices.Contains(zones, offering.Zone)
				c.offer(offering, false)
			}
		}
		d.offerReservations(c)
		candidates = append(candidates, c)
	}
	return candidates
}

// expand gives one offering for each zone and capacity type.
func (o fileOffering) expand(d *demand) []events.Offering {
	own := map[string]string{}
	for _, r := range o.Requirements {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && r.Key != corev1.LabelTopologyZone && r.Key != events.LabelCapacityType {
			own[r.Key] = r.Values[0]
		}
	}
	var offerings []events.Offering
	for _, zone := range o.values(corev1.LabelTopologyZone) {
		for _, capacityType := range o.values(events.LabelCapacityType) {
			offering := events.Offering{Zone: zone, CapacityType: capacityType, Price: PriceOf(o.Price), Labels: d.labelsIn(zone)}
			if len(own) > 0 {
				offering.Labels = merged(offering.Labels, own)
			}
			if capacityType == events.Reserved {
				offering.Price, offering.Remaining = 0, &o.ReservationCapacity
			}
			offerings = append(offerings, offering)
		}
	}
	return offerings
}

// labels are the kwok provider's. For an EC2NodeClass they lie over the AWS
// provider's, since those are what its pools select by.
func (t fileType) labels(r *resolver) map[string]string {
	labels := kwokLabels(t.Name, t.Resources.Cpu().String(), t.Resources.Memory().String())
	labels[corev1.LabelInstanceTypeStable] = t.Name
	labels[corev1.LabelArchStable] = t.Architecture
	if slices.Contains(t.OperatingSystems, string(corev1.Linux)) {
		labels[corev1.LabelOSStable] = string(corev1.Linux)
	} else if len(t.OperatingSystems) > 0 {
		labels[corev1.LabelOSStable] = t.OperatingSystems[0]
	}
	if r.kwok {
		labels["kwok.x-k8s.io/node"] = "fake"
		// The node lifecycle controller adds these.
		labels[labelBetaArch], labels[labelBetaOS] = labels[corev1.LabelArchStable], labels[corev1.LabelOSStable]
		return labels
	}
	aws := labelsOfName(t.Name)
	size := trim.Resources(t.Resources)
	aws[awsv1.LabelInstanceCPU] = strconv.FormatInt(size.MilliCPU/1000, 10)
	aws[awsv1.LabelInstanceMemory] = strconv.FormatInt(size.Memory>>20, 10)
	known := builtin().Types
	if i := slices.IndexFunc(known, func(info ec2types.InstanceTypeInfo) bool { return string(info.InstanceType) == t.Name }); i >= 0 {
		if m := r.machine(&known[i]); m != nil {
			maps.Copy(aws, m.labels)
		}
	}
	maps.Copy(aws, labels)
	addAliases(aws)
	return aws
}
