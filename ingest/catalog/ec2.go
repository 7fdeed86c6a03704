package catalog

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype/compatibility"
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

// providerDefaults are the provider's flags, which its API objects do not show.
var providerDefaults = options.Options{VMMemoryOverheadPercent: 0.075}

// ProviderClass returns a class as the AWS provider's own type, with the fields that trim keeps.
func ProviderClass(class *trim.Class) *awsv1.EC2NodeClass {
	var provider awsv1.EC2NodeClass
	provider.Name = class.Fact.Name
	data, err := json.Marshal(class.Spec, events.JSON)
	if err == nil {
		err = json.Unmarshal(data, &provider.Spec)
	}
	if err != nil {
		panic(err) // trim.ClassSpec has the provider's names and types
	}
	return &provider
}

// machine is an EC2 type as one class would boot it.
type machine struct {
	labels                map[string]string
	capacity, allocatable events.Resources
	// suits says that the class's settings work on the type.
	suits bool
}

// resolver runs the provider's resolver for one class, once for each type.
type resolver struct {
	class    *awsv1.EC2NodeClass
	kwok     bool
	machines sync.Map // by name, nil for a type that cannot be resolved
}

func newResolver(class *trim.Class) *resolver {
	return &resolver{class: ProviderClass(class), kwok: class.Fact.APIKind == trim.KWOKNodeClass}
}

func (r *resolver) machine(info *ec2types.InstanceTypeInfo) *machine {
	known, ok := r.machines.Load(info.InstanceType)
	if !ok {
		known, _ = r.machines.LoadOrStore(info.InstanceType, r.resolve(info))
	}
	m, _ := known.(*machine)
	return m
}

func (r *resolver) resolve(info *ec2types.InstanceTypeInfo) (m *machine) {
	// The provider dereferences optional parts of EC2's reply unchecked. One odd type must not end the process.
	defer func() {
		if recover() != nil {
			m = nil
		}
	}()
	ctx := options.ToContext(context.Background(), &providerDefaults)
	resolved := instancetype.NewDefaultResolver("").Resolve(ctx, *info, nil, r.class)
	m = &machine{
		labels:      make(map[string]string, len(resolved.Requirements)),
		capacity:    trim.Resources(resolved.Capacity),
		allocatable: trim.Resources(resources.Subtract(resolved.Capacity, resolved.Overhead.Total())),
	}
	for key, requirement := range resolved.Requirements {
		if requirement.Len() == 1 && !slices.Contains(offeringKeys, key) {
			m.labels[key] = requirement.Values()[0]
		}
	}
	m.labels[awsv1.LabelInstanceTenancy] = string(ec2types.TenancyDefault)
	m.suits = m.labels[corev1.LabelOSStable] != "" && compatibility.IsCompatibleWithNodeClass(*info, r.class, nil)
	addAliases(m.labels)
	if r.kwok {
		memory := resource.NewQuantity(*info.MemoryInfo.SizeInMiB<<20, resource.BinarySI)
		maps.Copy(m.labels, kwokLabels(resolved.Name, strconv.Itoa(int(*info.VCpuInfo.DefaultVCpus)), memory.String()))
	}
	return m
}

// resolveAll uses every core: a broad pool has a thousand types, at a tenth of a millisecond each.
func (r *resolver) resolveAll(infos []*ec2types.InstanceTypeInfo) {
	var workers sync.WaitGroup
	for part := range slices.Chunk(infos, len(infos)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for _, info := range part {
				r.machine(info)
			}
		})
	}
	workers.Wait()
}

func fromMarket(market *Market, d *demand, r *resolver) []*candidate {
	if len(d.Pools) == 0 {
		return nil
	}
	var infos []*ec2types.InstanceTypeInfo
	types := market.types()
	for i := range types {
		if name := string(types[i].InstanceType); d.mayWant(name, labelsOfName(name)) {
			infos = append(infos, &types[i])
		}
	}
	r.resolveAll(infos)

	launchZones := d.launchZones()
	zones := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(launchZones), maps.Keys(d.ZoneIDs)))))
	var candidates []*candidate
	for _, info := range infos {
		m := r.machine(info)
		if m == nil {
			continue
		}
		c := &candidate{InstanceType: events.InstanceType{
			Name: string(info.InstanceType), Labels: m.labels, Capacity: m.capacity, Allocatable: m.allocatable,
		}}
		for _, zone := range zones {
			for _, capacityType := range []string{events.OnDemand, events.Spot} {
				q := market.quote(info, zone, capacityType)
				c.offer(events.Offering{
					Zone: zone, CapacityType: capacityType, Price: q.price, Labels: d.labelsIn(zone),
					Unavailable: !q.sold || !m.suits || !slices.Contains(launchZones, zone),
				}, q.estimated)
			}
		}
		if m.suits {
			d.offerReservations(c)
		}
		candidates = append(candidates, c)
	}
	return candidates
}
