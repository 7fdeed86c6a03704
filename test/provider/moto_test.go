//go:build e2e

package provider

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/replank/replank/test/cluster"
)

const (
	region      = "us-east-1"
	fakeKey     = "testing"
	clusterName = "test"
)

// An account is a moto server with a network for the cluster.
type account struct {
	t        *testing.T
	endpoint string // for the programs under test
	ec2      *ec2.Client
}

func startAccount(t *testing.T, c *cluster.Cluster) *account {
	ports, err := cluster.FreePorts(1)
	must(t, err)
	a := &account{t: t, endpoint: cluster.LoopbackURL(ports[0])}
	a.ec2 = ec2.New(ec2.Options{
		Region: region, BaseEndpoint: new(a.endpoint),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: fakeKey, SecretAccessKey: fakeKey}, nil
		}),
	})
	_, err = c.SpawnWith(a.environment(), "moto_server", "-H", "127.0.0.1", "-p", strconv.Itoa(ports[0]))
	must(t, err)

	var subnets *ec2.DescribeSubnetsOutput
	eventually(t, c, 2*time.Minute, func() (err error) {
		subnets, err = a.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{
			Filters: filter("availability-zone", region+"a", region+"b", region+"c"),
		})
		return err
	})
	group, err := a.ec2.CreateSecurityGroup(t.Context(), &ec2.CreateSecurityGroupInput{
		GroupName: new("nodes"), Description: new("nodes"), VpcId: subnets.Subnets[0].VpcId,
	})
	must(t, err)
	ids := []string{*group.GroupId}
	for _, s := range subnets.Subnets {
		ids = append(ids, *s.SubnetId)
	}
	_, err = a.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{
		Resources: ids, Tags: []ec2types.Tag{{Key: new("karpenter.sh/discovery"), Value: new(clusterName)}},
	})
	must(t, err)
	a.endpoint = a.proxy(*group.GroupId)
	return a
}

// environment points a program's AWS SDK at this account and at nothing else.
func (a *account) environment() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + a.endpoint, "AWS_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + fakeKey, "AWS_SECRET_ACCESS_KEY=" + fakeKey,
	}
}

func filter(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

// publish copies a stock image, because moto drops the architecture of one that is registered.
func (a *account) publish(name string) string {
	stock, err := a.ec2.DescribeImages(a.t.Context(), &ec2.DescribeImagesInput{Filters: filter("name", "amzn2-ami-hvm-*x86_64*")})
	must(a.t, err)
	if len(stock.Images) == 0 {
		a.t.Fatal("moto has no stock image to copy")
	}
	image, err := a.ec2.CopyImage(a.t.Context(), &ec2.CopyImageInput{Name: &name, SourceImageId: stock.Images[0].ImageId, SourceRegion: new(region)})
	must(a.t, err)
	return *image.ImageId
}

// running returns the instances that are up, by the provider ID that their nodes have.
func (a *account) running() (map[string]ec2types.Instance, error) {
	out, err := a.ec2.DescribeInstances(a.t.Context(), &ec2.DescribeInstancesInput{Filters: filter("instance-state-name", "running")})
	if err != nil {
		return nil, err
	}
	instances := map[string]ec2types.Instance{}
	for _, r := range out.Reservations {
		for _, i := range r.Instances {
			instances["aws:///"+aws.ToString(i.Placement.AvailabilityZone)+"/"+*i.InstanceId] = i
		}
	}
	return instances, nil
}
