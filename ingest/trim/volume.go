package trim

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/replank/replank/events"
)

// migratedDrivers gives the CSI driver that now serves an in-tree provisioner.
var migratedDrivers = map[string]string{
	"kubernetes.io/aws-ebs":         "ebs.csi.aws.com",
	"kubernetes.io/gce-pd":          "pd.csi.storage.gke.io",
	"kubernetes.io/azure-disk":      "disk.csi.azure.com",
	"kubernetes.io/azure-file":      "file.csi.azure.com",
	"kubernetes.io/cinder":          "cinder.csi.openstack.org",
	"kubernetes.io/vsphere-volume":  "csi.vsphere.vmware.com",
	"kubernetes.io/portworx-volume": "pxd.portworx.com",
}

// VolumeClaim trims a PersistentVolumeClaim.
func VolumeClaim(claim *corev1.PersistentVolumeClaim) *events.VolumeClaim {
	modes := claim.Spec.AccessModes
	return &events.VolumeClaim{
		Key:       keyOf(events.KindVolumeClaim, claim),
		Volume:    claim.Spec.VolumeName,
		Shared:    slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany),
		Exclusive: slices.Contains(modes, corev1.ReadWriteOncePod),
		Deleting:  claim.DeletionTimestamp != nil,
	}
}

// Volume trims a PersistentVolume.
func Volume(volume *corev1.PersistentVolume) *events.Volume {
	fact := &events.Volume{
		Name:   volume.Name,
		Driver: driverOf(&volume.Spec.PersistentVolumeSource),
		Local:  volume.Spec.Local != nil || volume.Spec.HostPath != nil,
	}
	if volume.Spec.NodeAffinity != nil {
		fact.Affinity = volume.Spec.NodeAffinity.Required.DeepCopy()
	}
	for _, key := range [][2]string{
		{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone},
		{corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion},
	} {
		value := cmp.Or(volume.Labels[key[0]], volume.Labels[key[1]])
		if value == "" {
			continue
		}
		if fact.Affinity == nil {
			fact.Affinity = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		}
		for i := range fact.Affinity.NodeSelectorTerms {
			term := &fact.Affinity.NodeSelectorTerms[i]
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
				Key: key[0], Operator: corev1.NodeSelectorOpIn, Values: strings.Split(value, "__"),
			})
		}
	}
	return fact
}

func driverOf(source *corev1.PersistentVolumeSource) string {
	switch {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return migratedDrivers["kubernetes.io/aws-ebs"]
	case source.GCEPersistentDisk != nil:
		return migratedDrivers["kubernetes.io/gce-pd"]
	case source.AzureDisk != nil:
		return migratedDrivers["kubernetes.io/azure-disk"]
	case source.AzureFile != nil:
		return migratedDrivers["kubernetes.io/azure-file"]
	case source.Cinder != nil:
		return migratedDrivers["kubernetes.io/cinder"]
	case source.VsphereVolume != nil:
		return migratedDrivers["kubernetes.io/vsphere-volume"]
	case source.PortworxVolume != nil:
		return migratedDrivers["kubernetes.io/portworx-volume"]
	}
	return ""
}

// StorageClass trims a StorageClass.
func StorageClass(class *storagev1.StorageClass) *events.StorageClass {
	fact := &events.StorageClass{
		Name:   class.Name,
		Driver: cmp.Or(migratedDrivers[class.Provisioner], class.Provisioner),
		Default: class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
	}
	if class.Provisioner == "kubernetes.io/no-provisioner" {
		// It can make a volume nowhere, and an empty term matches no node.
		fact.Affinity = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		return fact
	}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
				Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values,
			})
		}
		if fact.Affinity == nil {
			fact.Affinity = &corev1.NodeSelector{}
		}
		fact.Affinity.NodeSelectorTerms = append(fact.Affinity.NodeSelectorTerms, term)
	}
	return fact
}
