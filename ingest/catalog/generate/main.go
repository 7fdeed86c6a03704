// Command generate writes the built-in EC2 catalog.
//
// The types come from EC2's DescribeInstanceTypes as moto serves it, and the
// prices from the us-east-1 table in Karpenter's AWS provider:
//
//	moto_server -H 127.0.0.1 -p 5055 &
//	go run ./ingest/catalog/generate http://127.0.0.1:5055 ingest/catalog/ec2.json.gz
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/karpenter-provider-aws/pkg/providers/pricing"
	"github.com/go-json-experiment/json"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
)

const region = "us-east-1"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: generate MOTO_URL FILE")
	}
	client := ec2.New(ec2.Options{
		Region:       region,
		BaseEndpoint: &args[0],
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
	})
	types, err := catalog.DescribeTypes(context.Background(), client)
	if err != nil {
		return err
	}
	market := catalog.Market{OnDemand: map[string]events.Price{}}
	for _, info := range types {
		if dollars, ok := pricing.InitialOnDemandPricesAWS[region][info.InstanceType]; ok {
			market.Types = append(market.Types, prune(info))
			market.OnDemand[string(info.InstanceType)] = catalog.PriceOf(dollars)
		}
	}
	slices.SortFunc(market.Types, func(a, b ec2types.InstanceTypeInfo) int { return cmp.Compare(a.InstanceType, b.InstanceType) })

	var file bytes.Buffer
	zip, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	if err != nil {
		return err
	}
	if err := errors.Join(json.MarshalWrite(zip, market, json.Deterministic(true), json.OmitZeroStructFields(true)), zip.Close()); err != nil {
		return err
	}
	fmt.Printf("%d of %d types have a price; %d bytes\n", len(market.Types), len(types), file.Len())
	return os.WriteFile(args[1], file.Bytes(), 0o600)
}

// prune keeps what the provider's resolver and its compatibility checks read.
func prune(info ec2types.InstanceTypeInfo) ec2types.InstanceTypeInfo {
	network := info.NetworkInfo
	kept := ec2types.InstanceTypeInfo{
		InstanceType:             info.InstanceType,
		BareMetal:                info.BareMetal,
		Hypervisor:               info.Hypervisor,
		SupportedUsageClasses:    info.SupportedUsageClasses,
		ProcessorInfo:            info.ProcessorInfo,
		VCpuInfo:                 &ec2types.VCpuInfo{DefaultVCpus: info.VCpuInfo.DefaultVCpus},
		MemoryInfo:               info.MemoryInfo,
		GpuInfo:                  info.GpuInfo,
		NeuronInfo:               info.NeuronInfo,
		InferenceAcceleratorInfo: info.InferenceAcceleratorInfo,
		NetworkInfo: &ec2types.NetworkInfo{
			DefaultNetworkCardIndex:      network.DefaultNetworkCardIndex,
			Ipv4AddressesPerInterface:    network.Ipv4AddressesPerInterface,
			EncryptionInTransitSupported: network.EncryptionInTransitSupported,
			EnaSupport:                   network.EnaSupport,
			EfaInfo:                      network.EfaInfo,
		},
	}
	for _, card := range network.NetworkCards {
		kept.NetworkInfo.NetworkCards = append(kept.NetworkInfo.NetworkCards, ec2types.NetworkCardInfo{
			NetworkCardIndex: card.NetworkCardIndex, MaximumNetworkInterfaces: card.MaximumNetworkInterfaces,
		})
	}
	if disks := info.InstanceStorageInfo; disks != nil {
		kept.InstanceStorageInfo = &ec2types.InstanceStorageInfo{NvmeSupport: disks.NvmeSupport, TotalSizeInGB: disks.TotalSizeInGB}
	}
	if ebs := info.EbsInfo; ebs != nil && ebs.EbsOptimizedInfo != nil {
		kept.EbsInfo = &ec2types.EbsInfo{
			EbsOptimizedSupport: ebs.EbsOptimizedSupport,
			EbsOptimizedInfo:    &ec2types.EbsOptimizedInfo{MaximumBandwidthInMbps: ebs.EbsOptimizedInfo.MaximumBandwidthInMbps},
		}
	}
	return kept
}
