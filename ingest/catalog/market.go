package catalog

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/go-json-experiment/json"

	"github.com/replank/replank/events"
)

// Market is what EC2 sells in one region. For a part that is nil, the built-in
// catalog stands in. A Market does not change once a Catalog has it.
type Market struct {
	Types []ec2types.InstanceTypeInfo
	// Zones says where each type is offered. Without it, every type is offered everywhere.
	Zones    map[string][]string
	OnDemand map[string]events.Price
	// Spot is by type, then by zone.
	Spot map[string]map[string]events.Price
}

// SpotPercent is the share of the on-demand price that stands in for an unknown spot price. It is a guess, not data.
const SpotPercent = 40

// The generate command writes this file.
//
//go:embed ec2.json.gz
var builtinFile []byte

var builtin = sync.OnceValue(func() *Market {
	var market Market
	text, err := gzip.NewReader(bytes.NewReader(builtinFile))
	if err == nil {
		err = json.UnmarshalRead(text, &market)
	}
	if err != nil {
		panic(fmt.Errorf("the built-in catalog is damaged: %w", err))
	}
	return &market
})

// PriceOf converts dollars an hour.
func PriceOf(dollars float64) events.Price { return events.Price(math.Round(dollars * 1e6)) }

// DescribeTypes lists the types that Karpenter considers.
func DescribeTypes(ctx context.Context, client ec2.DescribeInstanceTypesAPIClient) ([]ec2types.InstanceTypeInfo, error) {
	var types []ec2types.InstanceTypeInfo
	pages := ec2.NewDescribeInstanceTypesPaginator(client, &ec2.DescribeInstanceTypesInput{MaxResults: new(int32(100))},
		func(o *ec2.DescribeInstanceTypesPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		types = append(types, page.InstanceTypes...)
	}
	// Filtered here, because moto's filters miss a type that has two architectures.
	return slices.DeleteFunc(types, func(info ec2types.InstanceTypeInfo) bool {
		return info.ProcessorInfo == nil || !slices.Contains(info.SupportedVirtualizationTypes, ec2types.VirtualizationTypeHvm) ||
			!slices.ContainsFunc(info.ProcessorInfo.SupportedArchitectures, func(arch ec2types.ArchitectureType) bool {
				return arch == ec2types.ArchitectureTypeX8664 || arch == ec2types.ArchitectureTypeArm64
			})
	}), nil
}

func (m *Market) types() []ec2types.InstanceTypeInfo {
	if m.Types == nil {
		return builtin().Types
	}
	return m.Types
}

// quote is the price of one offering.
type quote struct {
	price     events.Price
	estimated bool
	// sold says that EC2 is known or assumed to launch it.
	sold bool
}

// quote prices any offering as well as it can, since a node may run on one that is no longer sold.
func (m *Market) quote(info *ec2types.InstanceTypeInfo, zone, capacityType string) quote {
	name := string(info.InstanceType)
	offered := (m.Zones == nil || slices.Contains(m.Zones[name], zone)) &&
		slices.Contains(info.SupportedUsageClasses, ec2types.UsageClassType(capacityType))
	if price, ok := m.Spot[name][zone]; ok && capacityType == events.Spot {
		return quote{price: price, sold: offered}
	}
	price, listed := m.OnDemand[name]
	if !listed {
		price = builtin().OnDemand[name]
	}
	if capacityType == events.Spot {
		return quote{price: price * SpotPercent / 100, estimated: true, sold: offered && price > 0 && m.Spot == nil}
	}
	return quote{price: price, estimated: !listed, sold: offered && price > 0}
}
