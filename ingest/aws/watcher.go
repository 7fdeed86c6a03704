// Package aws watches what AWS publishes: images, instance types, offerings and prices.
//
// It only reads. When AWS is unreachable, denies a call or answers with nothing,
// the last facts stand and the source says why, and since when.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/go-logr/logr"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/trim"
)

// Reporter takes what the watcher learns. Its methods are called concurrently.
// A nil source says that there is no EC2NodeClass, so nothing is watched.
type Reporter interface {
	// Images gives every release that matters now.
	Images(releases []events.Fact, source *events.Source)
	// Prices gives a nil market if nothing new was fetched.
	Prices(market *catalog.Market, source *events.Source)
}

// Options configures a Watcher.
type Options struct {
	// Known are the facts that the log holds.
	Known []events.Fact
	// Market is what is known of the region already.
	Market *catalog.Market
	// KubernetesVersion gives the control plane's version, such as 1.34, which aliases depend on.
	KubernetesVersion func(context.Context) (string, error)
	Report            Reporter
	Logger            *slog.Logger
	// Schedule defaults to DefaultSchedule.
	Schedule Schedule
}

// Schedule says how often AWS is asked.
type Schedule struct {
	Images, Prices time.Duration
	// Retry follows a failure that outlasted the SDK's own retries.
	Retry time.Duration
}

// DefaultSchedule refreshes prices as often as Karpenter does.
var DefaultSchedule = Schedule{Images: 5 * time.Minute, Prices: 12 * time.Hour, Retry: time.Minute}

// Wanted is what a cluster needs to know from AWS.
type Wanted struct {
	// Region is empty if nothing in the cluster tells it; the SDK's own setting then applies.
	Region string
	// Classes are the EC2NodeClasses, in order of name.
	Classes []*trim.Class
	// Images are those that claims run, in order.
	Images []string
}

// WantedBy takes the region from the classes' subnets, or else from the claims.
func WantedBy(cluster *catalog.Cluster) Wanted {
	var wanted Wanted
	for _, class := range cluster.Classes {
		if class.Fact.APIKind == trim.EC2NodeClass {
			wanted.Classes = append(wanted.Classes, class)
			for _, subnet := range class.Status.Subnets {
				wanted.Region = max(wanted.Region, catalog.RegionOf(subnet.Zone))
			}
		}
	}
	slices.SortFunc(wanted.Classes, func(a, b *trim.Class) int { return cmp.Compare(a.Fact.Name, b.Fact.Name) })
	images, zone := map[string]bool{}, ""
	for _, claim := range cluster.Claims {
		if zone = max(zone, claim.Zone); claim.Image != "" {
			images[claim.Image] = true
		}
	}
	wanted.Region = cmp.Or(wanted.Region, catalog.RegionOf(zone))
	wanted.Images = slices.Sorted(maps.Keys(images))
	return wanted
}

// Watcher polls AWS. It makes no call, and looks for no credentials, until it is told of an EC2NodeClass.
type Watcher struct {
	images, prices *poller
}

// New returns a watcher that waits for Want.
func New(options Options) *Watcher {
	options.Schedule = cmp.Or(options.Schedule, DefaultSchedule)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &Watcher{
		images: newPoller(newImages(options).refresh),
		prices: newPoller(newPrices(options).refresh),
	}
}

// Want sets what is watched, and has it fetched at once if it differs from the last. It never blocks, and is for one goroutine.
func (w *Watcher) Want(wanted Wanted) {
	w.images.want(wanted)
	w.prices.want(wanted)
}

// Run returns when the context ends.
func (w *Watcher) Run(ctx context.Context) {
	// Karpenter's provider logs through the context; what matters comes back as errors.
	ctx = logr.NewContext(ctx, logr.Discard())
	var pollers sync.WaitGroup
	pollers.Go(func() { w.images.run(ctx) })
	pollers.Go(func() { w.prices.run(ctx) })
	pollers.Wait()
}

// poller calls refresh when the wish changes, and when the wait that refresh asked for is over.
type poller struct {
	refresh func(context.Context, Wanted) time.Duration
	wanted  chan Wanted
	digest  string
}

func newPoller(refresh func(context.Context, Wanted) time.Duration) *poller {
	return &poller{refresh: refresh, wanted: make(chan Wanted, 1)}
}

func (p *poller) want(wanted Wanted) {
	digest := events.Digest(wanted)
	if digest == p.digest {
		return
	}
	p.digest = digest
	select {
	case <-p.wanted:
	default:
	}
	p.wanted <- wanted
}

func (p *poller) run(ctx context.Context) {
	var wanted Wanted
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case wanted = <-p.wanted:
		case <-due:
		}
		due = time.After(p.refresh(ctx, wanted))
	}
}

// session keeps the SDK's configuration, and with it the cached credentials.
type session struct {
	region string
	config *sdk.Config
}

var errNoRegion = errors.New("no subnet or node tells the cluster's region; set AWS_REGION")

func (s *session) open(ctx context.Context, region string) (sdk.Config, error) {
	if s.config == nil || s.region != region {
		loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
		if err != nil {
			return sdk.Config{}, fmt.Errorf("the AWS configuration cannot be loaded: %w; check AWS_PROFILE and the AWS_* variables", err)
		}
		if loaded.Region == "" {
			return sdk.Config{}, errNoRegion
		}
		s.region, s.config = region, &loaded
	}
	if _, err := s.config.Credentials.Retrieve(ctx); err != nil {
		return sdk.Config{}, &credentialsError{err}
	}
	return *s.config, nil
}
