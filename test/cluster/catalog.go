package cluster

import (
	"encoding/json"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Zones are where every instance type is offered.
var Zones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}

// An InstanceType is a machine as pods see it, after the system's share.
type InstanceType struct {
	Name      string
	MilliCPU  int64
	MemoryMiB int64
	Pods      int64
	Price     float64 // dollars an hour, on demand
}

// EC2's shapes and us-east-1 list prices. Price is linear in size.
var (
	families = []struct {
		name       string
		gibPerCPU  int64
		largePrice float64
	}{
		{"c6a", 2, 0.0765}, {"c6i", 2, 0.085}, {"c7a", 2, 0.10264}, {"c7i", 2, 0.08925},
		{"m6a", 4, 0.0864}, {"m6i", 4, 0.096}, {"m7a", 4, 0.11592}, {"m7i", 4, 0.1008},
		{"r6a", 8, 0.1134}, {"r6i", 8, 0.126}, {"r7a", 8, 0.15215}, {"r7i", 8, 0.1323},
	}
	sizes = []struct {
		name                         string
		cpus, reservedMilliCPU, pods int64
	}{
		{"large", 2, 70, 29}, {"xlarge", 4, 80, 58}, {"2xlarge", 8, 90, 58}, {"4xlarge", 16, 110, 234},
	}
)

// InstanceTypes lists what the cluster can launch.
func InstanceTypes() []InstanceType {
	var types []InstanceType
	for _, f := range families {
		for _, s := range sizes {
			// As on EKS: 7.5% goes to the hypervisor and kernel, 255 MiB and 11 MiB
			// a pod to the kubelet, and 100 MiB is the eviction threshold.
			visible := s.cpus * f.gibPerCPU * 1024 * 925 / 1000
			types = append(types, InstanceType{
				Name:      f.name + "." + s.name,
				MilliCPU:  s.cpus*1000 - s.reservedMilliCPU,
				MemoryMiB: visible - 255 - 11*s.pods - 100,
				Pods:      s.pods,
				Price:     math.Round(f.largePrice*float64(s.cpus/2)*1e5) / 1e5,
			})
		}
	}
	return types
}

// CatalogFile holds [InstanceTypes] in the format of Karpenter's kwok provider,
// which is also that of replank's --catalog.
func (c *Cluster) CatalogFile() string { return c.path(catalogFile) }

const catalogFile = "catalog.json"

// The kwok provider takes this much off every type, so the file adds it back.
const kwokMilliCPU, kwokMemoryMiB = 100, 10

type kwokType struct {
	Name             string              `json:"name"`
	Architecture     string              `json:"architecture"`
	OperatingSystems []corev1.OSName     `json:"operatingSystems"`
	Resources        corev1.ResourceList `json:"resources"`
	Offerings        []kwokOffering      `json:"offerings"`
}

type kwokOffering struct {
	Price        float64
	Available    bool
	Requirements []corev1.NodeSelectorRequirement
}

func (c *Cluster) writeCatalog() error {
	var file []kwokType
	for _, t := range InstanceTypes() {
		entry := kwokType{
			Name:             t.Name,
			Architecture:     karpv1.ArchitectureAmd64,
			OperatingSystems: []corev1.OSName{corev1.Linux},
			Resources:        resources(t.MilliCPU+kwokMilliCPU, t.MemoryMiB+kwokMemoryMiB),
		}
		entry.Resources[corev1.ResourcePods] = *resource.NewQuantity(t.Pods, resource.DecimalSI)
		for _, zone := range Zones {
			entry.Offerings = append(entry.Offerings, kwokOffering{
				Price:     t.Price,
				Available: true,
				Requirements: []corev1.NodeSelectorRequirement{
					{Key: karpv1.CapacityTypeLabelKey, Operator: corev1.NodeSelectorOpIn, Values: []string{karpv1.CapacityTypeOnDemand}},
					{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}},
				},
			})
		}
		file = append(file, entry)
	}
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return c.write(catalogFile, content)
}

func resources(milliCPU, memoryMiB int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(memoryMiB<<20, resource.BinarySI),
	}
}
