package trim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func TestAClassWithNoProvisionerReachesNoNode(t *testing.T) {
	class := StorageClass(&storagev1.StorageClass{Provisioner: "kubernetes.io/no-provisioner"})
	if class.Affinity == nil {
		t.Fatal("the class has no affinity, so it reaches every node")
	}
	if matches, err := nodeaffinity.NewLazyErrorNodeSelector(class.Affinity).Match(&corev1.Node{}); matches || err != nil {
		t.Errorf("got %t, %v; want no match", matches, err)
	}
}

func TestOnlyReadWriteOncePodIsExclusive(t *testing.T) {
	for mode, want := range map[corev1.PersistentVolumeAccessMode]bool{corev1.ReadWriteOncePod: true, corev1.ReadWriteOnce: false} {
		claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}}}
		if got := VolumeClaim(claim).Exclusive; got != want {
			t.Errorf("%s: got %t, want %t", mode, got, want)
		}
	}
}
