package catalog

import (
	"maps"
	"regexp"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

const (
	awsPrefix  = trim.GroupAWS + "/instance-"
	kwokPrefix = trim.GroupKWOK + "/instance-"

	labelZoneID                   = "topology.k8s.aws/zone-id"
	labelEBSZone                  = "topology.ebs.csi.aws.com/zone"
	labelReservationType          = trim.GroupAWS + "/capacity-reservation-type"
	labelReservationInterruptible = trim.GroupAWS + "/capacity-reservation-interruptible"
	labelBetaArch                 = "beta.kubernetes.io/arch"
	labelBetaOS                   = "beta.kubernetes.io/os"
)

// offeringKeys are the labels that depend on how a type is bought.
var offeringKeys = []string{
	corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, labelEBSZone, labelZoneID,
	corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion,
	events.LabelCapacityType, events.LabelReservation, labelReservationType, labelReservationInterruptible,
}

// typeKeys are the labels of a type that are outside the providers' prefixes.
var typeKeys = []string{
	corev1.LabelInstanceTypeStable, corev1.LabelInstanceType, corev1.LabelArchStable, labelBetaArch,
	corev1.LabelOSStable, labelBetaOS, corev1.LabelWindowsBuild,
}

// addAliases adds the old names that the kubelet still sets and old charts still select.
func addAliases(labels map[string]string) {
	labels[corev1.LabelInstanceType] = labels[corev1.LabelInstanceTypeStable]
	labels[labelBetaArch] = labels[corev1.LabelArchStable]
	labels[labelBetaOS] = labels[corev1.LabelOSStable]
}

var generationPattern = regexp.MustCompile(`^([a-z]+)(?:-[0-9]+tb)?([0-9]+).*\.`)

// labelsOfName returns the AWS provider's labels that follow from a type's name alone.
func labelsOfName(name string) map[string]string {
	labels := map[string]string{corev1.LabelInstanceTypeStable: name}
	if parts := strings.Split(name, "."); len(parts) == 2 {
		labels[awsv1.LabelInstanceFamily], labels[awsv1.LabelInstanceSize] = parts[0], parts[1]
	}
	if match := generationPattern.FindStringSubmatch(name); match != nil {
		labels[awsv1.LabelInstanceCategory], labels[awsv1.LabelInstanceGeneration] = match[1], match[2]
	}
	return labels
}

var kwokSizePattern = regexp.MustCompile(`^\w+\.(nano|micro|small|medium|large|\d*xlarge|metal)$`)

// kwokLabels returns the labels that the kwok provider derives from a type's name and size.
func kwokLabels(name, cpu, memory string) map[string]string {
	family, size := name[:1], cpu
	if end := strings.IndexAny(name, ".-"); end >= 0 {
		family = name[:end]
	}
	if match := kwokSizePattern.FindStringSubmatch(name); match != nil {
		size = match[1]
	}
	return map[string]string{
		kwokPrefix + "family": family, kwokPrefix + "size": size, kwokPrefix + "cpu": cpu, kwokPrefix + "memory": memory,
	}
}

// merged returns a new map, in which later values win.
func merged(all ...map[string]string) map[string]string {
	labels := map[string]string{}
	for _, some := range all {
		maps.Copy(labels, some)
	}
	return labels
}
