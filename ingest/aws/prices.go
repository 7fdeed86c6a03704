package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"
	providerpricing "github.com/aws/karpenter-provider-aws/pkg/providers/pricing"
	"github.com/go-json-experiment/json"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
)

const partTimeout = 5 * time.Minute

// part is one call's share of the market. Each is refreshed on its own, so
// that retrying one that fails does not refetch the spot prices, which always differ.
type part struct {
	// fetch changes the market only if it succeeds.
	fetch func(context.Context, sdk.Config, *catalog.Market) error
	due   time.Time
	err   error
}

// prices keeps the region's market.
type prices struct {
	options Options
	session session
	health  *health
	market  catalog.Market
	region  string
	parts   []part
}

func newPrices(options Options) *prices {
	p := &prices{
		options: options, health: newHealth(events.SourcePrices, options),
		parts: []part{{fetch: fetchTypes}, {fetch: fetchZones}, {fetch: fetchSpot}, {fetch: fetchOnDemand}},
	}
	if options.Market != nil {
		p.market = *options.Market
	}
	return p
}

func (p *prices) refresh(ctx context.Context, wanted Wanted) time.Duration {
	if len(wanted.Classes) == 0 {
		p.options.Report.Prices(nil, nil)
		return p.options.Schedule.Prices
	}
	moved := wanted.Region != p.region
	p.region = wanted.Region
	var fresh *catalog.Market
	var failure error
	wait := p.options.Schedule.Prices
	for i := range p.parts {
		part := &p.parts[i]
		if moved || !time.Now().Before(part.due) {
			if part.err = p.fetch(ctx, part); part.err != nil {
				part.due = time.Now().Add(p.options.Schedule.Retry)
			} else {
				part.due, fresh = time.Now().Add(p.options.Schedule.Prices), new(p.market)
			}
		}
		failure, wait = cmp.Or(failure, part.err), min(wait, time.Until(part.due))
	}
	if ctx.Err() == nil {
		p.options.Report.Prices(fresh, p.health.after(failure))
	}
	return wait
}

func (p *prices) fetch(ctx context.Context, part *part) error {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	config, err := p.session.open(ctx, p.region)
	if err != nil {
		return err
	}
	return part.fetch(ctx, config, &p.market)
}

func fetchTypes(ctx context.Context, config sdk.Config, market *catalog.Market) error {
	types, err := catalog.DescribeTypes(ctx, ec2.NewFromConfig(config))
	if err != nil {
		return err
	}
	if len(types) == 0 {
		return emptyReply("ec2:DescribeInstanceTypes")
	}
	slices.SortFunc(types, func(a, b ec2types.InstanceTypeInfo) int { return cmp.Compare(a.InstanceType, b.InstanceType) })
	market.Types = slices.CompactFunc(types, func(a, b ec2types.InstanceTypeInfo) bool { return a.InstanceType == b.InstanceType })
	return nil
}

func fetchZones(ctx context.Context, config sdk.Config, market *catalog.Market) error {
	zones := map[string][]string{}
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(ec2.NewFromConfig(config), &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: ec2types.LocationTypeAvailabilityZone, MaxResults: new(int32(1000)),
	}, func(o *ec2.DescribeInstanceTypeOfferingsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, offering := range page.InstanceTypeOfferings {
			name := string(offering.InstanceType)
			zones[name] = append(zones[name], sdk.ToString(offering.Location))
		}
	}
	if len(zones) == 0 {
		return emptyReply("ec2:DescribeInstanceTypeOfferings")
	}
	market.Zones = zones
	return nil
}

func fetchSpot(ctx context.Context, config sdk.Config, market *catalog.Market) error {
	spot := map[string]map[string]events.Price{}
	latest := map[[2]string]time.Time{}
	pages := ec2.NewDescribeSpotPriceHistoryPaginator(ec2.NewFromConfig(config), &ec2.DescribeSpotPriceHistoryInput{
		ProductDescriptions: []string{"Linux/UNIX", "Linux/UNIX (Amazon VPC)"},
		StartTime:           new(time.Now()), // the history then holds the prices in force
	}, func(o *ec2.DescribeSpotPriceHistoryPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, record := range page.SpotPriceHistory {
			name, zone, at := string(record.InstanceType), sdk.ToString(record.AvailabilityZone), sdk.ToTime(record.Timestamp)
			price := parsePrice(sdk.ToString(record.SpotPrice))
			if price == 0 || at.Before(latest[[2]string{name, zone}]) {
				continue
			}
			if spot[name] == nil {
				spot[name] = map[string]events.Price{}
			}
			spot[name][zone], latest[[2]string{name, zone}] = price, at
		}
	}
	if len(spot) == 0 {
		return emptyReply("ec2:DescribeSpotPriceHistory")
	}
	market.Spot = spot
	return nil
}

func fetchOnDemand(ctx context.Context, config sdk.Config, market *catalog.Market) error {
	if strings.HasPrefix(config.Region, "us-gov-") {
		return nil // GovCloud has no price list API, so the estimates stand
	}
	onDemand := map[string]events.Price{}
	client := providerpricing.NewAPI(config)
	// Metal types are listed only as dedicated.
	for _, product := range [][2]string{{"Shared", "Compute Instance"}, {"Dedicated", "Compute Instance (bare metal)"}} {
		input := &pricing.GetProductsInput{ServiceCode: new("AmazonEC2"), MaxResults: new(int32(100))}
		for _, term := range [][2]string{
			{"regionCode", config.Region}, {"operatingSystem", "Linux"}, {"preInstalledSw", "NA"}, {"capacitystatus", "Used"},
			{"marketoption", "OnDemand"}, {"tenancy", product[0]}, {"productFamily", product[1]},
		} {
			input.Filters = append(input.Filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &term[0], Value: &term[1]})
		}
		pages := pricing.NewGetProductsPaginator(client, input, func(o *pricing.GetProductsPaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, entry := range page.PriceList {
				if name, price := parseProduct(entry); price > 0 {
					onDemand[name] = price
				}
			}
		}
		if len(onDemand) == 0 {
			return emptyReply("pricing:GetProducts")
		}
	}
	market.OnDemand = onDemand
	return nil
}

// parseProduct returns a zero price for an entry of the price list that has none.
func parseProduct(entry string) (name string, price events.Price) {
	var product struct {
		Product struct {
			Attributes struct {
				InstanceType string `json:"instanceType"`
			} `json:"attributes"`
		} `json:"product"`
		Terms struct {
			OnDemand map[string]struct {
				Dimensions map[string]struct {
					PerUnit struct{ USD, CNY string } `json:"pricePerUnit"`
				} `json:"priceDimensions"`
			}
		} `json:"terms"`
	}
	if json.Unmarshal([]byte(entry), &product) != nil || product.Product.Attributes.InstanceType == "" {
		return "", 0
	}
	for _, term := range product.Terms.OnDemand {
		for _, dimension := range term.Dimensions {
			price = max(price, parsePrice(cmp.Or(dimension.PerUnit.USD, dimension.PerUnit.CNY)))
		}
	}
	return product.Product.Attributes.InstanceType, price
}

// parsePrice returns zero for anything but a plausible price.
func parsePrice(text string) events.Price {
	if dollars, err := strconv.ParseFloat(text, 64); err == nil && dollars > 0 && dollars <= catalog.MaxDollars {
		return catalog.PriceOf(dollars)
	}
	return 0
}
