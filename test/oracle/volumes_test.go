//go:build e2e

package oracle

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	blockDriver     = "ebs.csi.aws.com"
	fileDriver      = "files.example.com"
	ephemeralVolume = "scratch"

	anyZoneClass = "any-zone" // the default
	oneZoneClass = "one-zone"
	staticClass  = "static" // makes no volumes
)

// A volume is what the generator remembers of a bound claim.
type volume struct {
	namespace string
	driver    string
	mode      corev1.PersistentVolumeAccessMode
	labelled  bool // its zone is a label, not node affinity
	users     []*corev1.Node
}

func storageClasses() []client.Object {
	class := func(name, provisioner string) *storagev1.StorageClass {
		return &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
	}
	anyZone, oneZone := class(anyZoneClass, blockDriver), class(oneZoneClass, blockDriver)
	anyZone.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	oneZone.AllowedTopologies = []corev1.TopologySelectorTerm{{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: zones[:1]}},
	}}
	return []client.Object{anyZone, oneZone, class(staticClass, "kubernetes.io/no-provisioner")}
}

func (w *world) registerDrivers(node *corev1.Node) {
	if w.chance(5) {
		return
	}
	csi := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{
		Name: node.Name, Annotations: map[string]string{corev1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"},
	}}
	for _, driver := range []storagev1.CSINodeDriver{
		{Name: blockDriver, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(pick[int32](w, 1, 2, 3, 4, 25))}},
		{Name: fileDriver, NodeID: node.Name},
	} {
		if w.chance(95) {
			csi.Spec.Drivers = append(csi.Spec.Drivers, driver)
			w.drivers[node.Name] = append(w.drivers[node.Name], driver.Name)
		}
	}
	w.objects = append(w.objects, csi)
}

func claimSpec(mode corev1.PersistentVolumeAccessMode) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{mode},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}

// addVolume mounts a new block volume that any node can reach, and returns it for the caller to change.
func (w *world) addVolume(pod *corev1.Pod) (*corev1.PersistentVolume, *volume) {
	name := numbered("volume", len(w.volumes))
	v := &volume{namespace: pod.Namespace, driver: blockDriver, mode: pick(w, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany)}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       claimSpec(v.mode),
	}
	claim.Spec.VolumeName = name
	if w.chance(8) {
		claim.DeletionTimestamp = &metav1.Time{}
	}
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
		ClaimRef:               &corev1.ObjectReference{Namespace: pod.Namespace, Name: name},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: blockDriver, VolumeHandle: name}},
	}}
	w.volumes[name], w.objects = v, append(w.objects, pv, claim)
	mount(pod, name)
	return pv, v
}

func mount(pod *corev1.Pod, claim string) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name:         numbered("mount", len(pod.Spec.Volumes)),
		VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})
}

func reachableFrom(key string, values ...string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
	}}}}
}

func (w *world) zonalVolume(pod *corev1.Pod) {
	pv, v := w.addVolume(pod)
	if v.labelled = w.chance(40); !v.labelled {
		pv.Spec.NodeAffinity = reachableFrom(corev1.LabelTopologyZone, some(w, 2, zones...)...)
		return
	}
	pv.Labels = map[string]string{pick(w, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone): strings.Join(some(w, 2, zones...), "__")}
}

func (w *world) localVolume(pod *corev1.Pod) {
	pv, v := w.addVolume(pod)
	v.driver = ""
	pv.Spec.PersistentVolumeSource = pick(w,
		corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
	)
	pv.Spec.NodeAffinity = reachableFrom(corev1.LabelHostname, pick(w, w.nodes...).Name)
}

func (w *world) volumesToAttach(pod *corev1.Pod) {
	for range 1 + w.IntN(2) {
		switch pv, v := w.addVolume(pod); w.IntN(6) {
		case 0:
			v.driver, pv.Spec.CSI.Driver = fileDriver, fileDriver
		case 1:
			pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
				AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + strings.TrimPrefix(pv.Name, "volume-")},
			}
		case 2:
			mount(pod, pv.Name) // twice, which takes one attachment
		}
	}
}

// usedVolume mounts a claim that a resident has, if there is one.
func (w *world) usedVolume(pod *corev1.Pod) {
	claims := slices.DeleteFunc(slices.Sorted(maps.Keys(w.volumes)), func(claim string) bool {
		v := w.volumes[claim]
		// Fit takes a draining node's volumes as about to be free. For
		// ReadWriteOncePod, the scheduler agrees only once they are.
		return v.namespace != pod.Namespace || len(v.users) == 0 ||
			v.mode == corev1.ReadWriteOncePod && slices.ContainsFunc(v.users, draining)
	})
	if len(claims) > 0 {
		mount(pod, pick(w, claims...))
	}
}

func (w *world) noteUsers(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	node := w.nodes[slices.IndexFunc(w.nodes, func(n *corev1.Node) bool { return n.Name == pod.Spec.NodeName })]
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim != nil {
			v := w.volumes[source.PersistentVolumeClaim.ClaimName]
			v.users = append(v.users, node)
		}
	}
}

func (w *world) ephemeralVolume(pod *corev1.Pod) {
	for i := range 1 + w.IntN(2) {
		spec := claimSpec(corev1.ReadWriteOnce)
		spec.StorageClassName = pick(w, nil, nil, new(anyZoneClass), new(anyZoneClass), new(oneZoneClass), new(oneZoneClass), new(staticClass))
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name:         numbered(ephemeralVolume, i),
			VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: spec}}},
		})
	}
}

func makesVolumes(pod *corev1.Pod) bool { return len(ephemeralClaims(pod)) > 0 }

// ephemeralClaims are those that the ephemeral volume controller would make for a stored pod.
func ephemeralClaims(pod *corev1.Pod) []client.Object {
	var claims []client.Object
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil {
			claims = append(claims, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: pod.Namespace, Name: pod.Name + "-" + v.Name,
					OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
				},
				Spec: *v.Ephemeral.VolumeClaimTemplate.Spec.DeepCopy(),
			})
		}
	}
	return claims
}
