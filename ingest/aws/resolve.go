package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	ssmprovider "github.com/aws/karpenter-provider-aws/pkg/providers/ssm"
	"github.com/aws/smithy-go"
	gocache "github.com/patrickmn/go-cache"
	"k8s.io/utils/clock"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/trim"
)

// resolver runs the image resolution of Karpenter's provider, without its caches. It serves one refresh.
type resolver struct {
	ec2     *ec2.Client
	ssm     *ssm.Client
	version func(context.Context) (string, error)
	// values spares the calls for classes that share an alias.
	values map[string]string
}

func newResolver(config sdk.Config, version func(context.Context) (string, error)) *resolver {
	return &resolver{ec2: ec2.NewFromConfig(config), ssm: ssm.NewFromConfig(config), version: version, values: map[string]string{}}
}

// newest returns what the class would launch if its alias were not pinned and Karpenter had cached nothing.
func (r *resolver) newest(ctx context.Context, class *trim.Class) (newest []events.ImageRelease, err error) {
	provider := catalog.ProviderClass(class)
	if len(provider.Spec.AMISelectorTerms) == 0 {
		return nil, nil // the class cannot be read, and its fact says so
	}
	var version fixedVersion
	for i, term := range provider.Spec.AMISelectorTerms {
		if family, _, isAlias := strings.Cut(term.Alias, "@"); isAlias {
			provider.Spec.AMISelectorTerms[i].Alias = family + "@" + awsv1.AliasVersionLatest
			text, err := r.version(ctx)
			if err != nil {
				return nil, err
			}
			version = fixedVersion(text)
		}
	}
	found, err := r.list(ctx, provider, version)
	if err == nil && len(found) == 0 {
		err = errors.New("no available image matches")
	}
	if _, fromAWS := errors.AsType[*smithy.OperationError](err); fromAWS {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("EC2NodeClass %s: %w; check its amiSelectorTerms", class.Fact.Name, err)
	}
	for _, image := range found {
		var requirements []events.Requirement
		for key, requirement := range image.Requirements {
			requirements = append(requirements, events.Requirement{Key: key, Operator: string(requirement.Operator()), Values: requirement.Values()})
		}
		release, err := newRelease(events.Image{ID: image.AmiID, Name: image.Name, Deprecated: image.Deprecated}, image.CreationDate, variantOf(requirements))
		if err != nil {
			return nil, err
		}
		newest = append(newest, release)
	}
	return newest, nil
}

func (r *resolver) list(ctx context.Context, class *awsv1.EC2NodeClass, version fixedVersion) (found amifamily.AMIs, err error) {
	// The provider panics on a date that it cannot parse.
	defer func() {
		if cause := recover(); cause != nil {
			found, err = nil, fmt.Errorf("an image cannot be read: %v", cause)
		}
	}()
	parameters := &parameters{resolver: r}
	found, err = amifamily.NewDefaultProvider(clock.RealClock{}, version, parameters, r.ec2, gocache.New(gocache.NoExpiration, 0)).List(ctx, class)
	return found, cmp.Or(parameters.err, err)
}

type fixedVersion string

func (v fixedVersion) Get(context.Context) string { return string(v) }

// parameters keeps the first failure. The provider takes any for "no such variant", and would resolve to the rest.
type parameters struct {
	*resolver
	err error
}

func (p *parameters) Get(ctx context.Context, parameter ssmprovider.Parameter) (string, error) {
	if value, ok := p.values[parameter.Name]; ok || p.err != nil {
		return value, p.err
	}
	reply, err := p.ssm.GetParameter(ctx, parameter.GetParameterInput())
	if _, absent := errors.AsType[*ssmtypes.ParameterNotFound](err); absent {
		return "", err
	}
	if err == nil && (reply.Parameter == nil || sdk.ToString(reply.Parameter.Value) == "") {
		err = emptyReply("ssm:GetParameter")
	}
	if p.err = err; err != nil {
		return "", err
	}
	p.values[parameter.Name] = *reply.Parameter.Value
	return *reply.Parameter.Value, nil
}
