package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
)

const (
	imagesTimeout = 2 * time.Minute
	// maxFilterValues is EC2's limit for one request.
	maxFilterValues = 200
)

// releases are by image ID.
type releases map[string]*events.ImageRelease

// images keeps a release for each image that is newest for a class, in a class's status, or on a claim.
type images struct {
	options Options
	session session
	health  *health
	last    releases
}

func newImages(options Options) *images {
	im := &images{options: options, health: newHealth(events.SourceImages, options), last: releases{}}
	for _, fact := range options.Known {
		if release, ok := fact.(*events.ImageRelease); ok {
			im.last[release.ID] = release
		}
	}
	return im
}

func (im *images) refresh(ctx context.Context, wanted Wanted) time.Duration {
	if len(wanted.Classes) == 0 {
		im.last = releases{}
		im.options.Report.Images(nil, nil)
		return im.options.Schedule.Images
	}
	next, err := im.fetch(ctx, wanted)
	if ctx.Err() != nil {
		return 0
	}
	im.last = next
	var facts []events.Fact
	for _, id := range slices.Sorted(maps.Keys(next)) {
		facts = append(facts, next[id])
	}
	im.options.Report.Images(facts, im.health.after(err))
	if err != nil {
		return im.options.Schedule.Retry
	}
	return im.options.Schedule.Images
}

// fetch returns releases even with an error: the last ones stand for whatever could not be read.
func (im *images) fetch(ctx context.Context, wanted Wanted) (releases, error) {
	ctx, cancel := context.WithTimeout(ctx, imagesTimeout)
	defer cancel()
	config, err := im.session.open(ctx, wanted.Region)
	if err != nil {
		return im.last, err
	}
	next := releases{}
	r := newResolver(config, im.options.KubernetesVersion)
	var failure error
	for _, class := range wanted.Classes {
		newest, err := r.newest(ctx, class)
		if failure = cmp.Or(failure, err); err != nil {
			newest = im.last.newestFor(class.Fact.Name)
		}
		for _, release := range newest {
			merged := next.add(release)
			if !slices.Contains(merged.NewestFor, class.Fact.Name) {
				merged.NewestFor = append(merged.NewestFor, class.Fact.Name)
			}
		}
	}

	inUse := wanted.inUse()
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(inUse)), func(id string) bool { return next[id] != nil })
	described, err := describeImages(ctx, r.ec2, ids)
	for _, id := range ids {
		// An image that AWS no longer lists is as old as it ever was.
		if release := cmp.Or(described[id], im.last[id]); release != nil {
			next.add(*release)
		}
	}
	for id, release := range next {
		// By ID, EC2 tells only the architecture. The class's status, or an earlier alias, may know the accelerator.
		if last := im.last[id]; last != nil {
			release.Variant = max(release.Variant, last.Variant)
		}
		release.Variant = max(release.Variant, inUse[id])
	}
	return next, cmp.Or(failure, err)
}

// add puts in a copy that is newest for no class, unless the image is there
// already. An image that also serves plain machines has no accelerator in its variant.
func (rs releases) add(release events.ImageRelease) *events.ImageRelease {
	if known := rs[release.ID]; known != nil {
		known.Variant = min(known.Variant, release.Variant)
		return known
	}
	release.NewestFor = nil
	rs[release.ID] = &release
	return &release
}

func (rs releases) newestFor(class string) (newest []events.ImageRelease) {
	for _, release := range rs {
		if slices.Contains(release.NewestFor, class) {
			newest = append(newest, *release)
		}
	}
	return newest
}

// inUse gives the variant, where a status tells it, of each image that is launched or run.
func (w Wanted) inUse() map[string]string {
	variants := map[string]string{}
	for _, class := range w.Classes {
		for _, image := range class.Status.Images {
			variant := variantOf(image.Requirements)
			variants[image.ID] = min(cmp.Or(variants[image.ID], variant), variant)
		}
	}
	for _, id := range w.Images {
		if _, ok := variants[id]; !ok {
			variants[id] = ""
		}
	}
	return variants
}

func variantOf(requirements []events.Requirement) string {
	var arch, accelerator string
	for _, r := range requirements {
		switch {
		case r.Key == corev1.LabelArchStable && len(r.Values) == 1:
			arch = r.Values[0]
		case r.Key == awsv1.LabelInstanceGPUCount && r.Operator == "Exists":
			accelerator = "/nvidia"
		case r.Key == awsv1.LabelInstanceAcceleratorCount && r.Operator == "Exists":
			accelerator = "/neuron"
		}
	}
	return arch + accelerator
}

// describeImages asks by filter: asking by ID fails as a whole if one image is gone.
func describeImages(ctx context.Context, client *ec2.Client, ids []string) (releases, error) {
	found := releases{}
	for some := range slices.Chunk(ids, maxFilterValues) {
		pages := ec2.NewDescribeImagesPaginator(client, &ec2.DescribeImagesInput{
			Filters:           []ec2types.Filter{{Name: new("image-id"), Values: some}},
			IncludeDeprecated: new(true),
			IncludeDisabled:   new(true),
			MaxResults:        new(int32(1000)),
		}, func(o *ec2.DescribeImagesPaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return found, err
			}
			for _, image := range page.Images {
				deprecation, err := time.Parse(time.RFC3339, sdk.ToString(image.DeprecationTime))
				release, err := newRelease(
					events.Image{ID: sdk.ToString(image.ImageId), Name: sdk.ToString(image.Name), Deprecated: err == nil && !deprecation.After(time.Now())},
					sdk.ToString(image.CreationDate), awsv1.AWSToKubeArchitectures[string(image.Architecture)])
				if err != nil {
					return found, err
				}
				found[release.ID] = &release
			}
		}
	}
	return found, nil
}

// newRelease refuses an image without a date, which would pass for a very old one.
func newRelease(image events.Image, created, variant string) (events.ImageRelease, error) {
	at, err := time.Parse(time.RFC3339, created)
	if err != nil {
		return events.ImageRelease{}, fmt.Errorf("EC2 gives no creation date for %s; check it with `aws ec2 describe-images --image-ids %[1]s`", image.ID)
	}
	return events.ImageRelease{Image: image, Created: at.UTC(), Variant: variant}, nil
}
