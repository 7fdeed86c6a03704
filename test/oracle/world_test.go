//go:build e2e

package oracle

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/replank/replank/events"
)

// The vocabulary is small, so that rules often meet what they name.
var (
	namespaces = []string{"shop", "mail", "lab"}
	teams      = map[string]string{"shop": "red", "mail": "blue"}
	apps       = []string{"web", "db", "cache"}
	versions   = []string{"v1", "v2"}
	zones      = []string{"zone-a", "zone-b", "zone-c"}
	disks      = []string{"ssd", "hdd"}
	taints     = []corev1.Taint{
		{Key: "dedicated", Value: "web", Effect: corev1.TaintEffectNoSchedule},
		{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoExecute},
		{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: events.TaintDraining, Effect: corev1.TaintEffectNoSchedule},
		{Key: events.TaintSteering, Effect: corev1.TaintEffectNoSchedule},
		{Key: events.TaintSteering, Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule},
	}
)

const (
	rackLabel       = "example.com/rack"
	diskLabel       = "example.com/disk"
	generationLabel = "example.com/generation"
	gpu             = "example.com/gpu"
	hugePages       = "hugepages-2Mi"
	sandbox         = "sandbox"
)

// A world is one generated cluster and the pods to ask about. It depends only on its seed and index.
type world struct {
	*rand.Rand
	objects []client.Object // in the order of creation
	nodes   []*corev1.Node
	drivers map[string][]string // by node
	volumes map[string]*volume  // by claim
	probes  []probe
}

// A probe is a pod to ask about, with the names of the features that it was given.
type probe struct {
	pod      *corev1.Pod
	features []string
}

func generate(seed uint64, index int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, uint64(index))), drivers: map[string][]string{}, volumes: map[string]*volume{}}
	for i := range 4 + w.IntN(9) {
		w.addNode(fmt.Sprintf("node-%d", i))
	}
	for i := range len(w.nodes) * (1 + w.IntN(4)) {
		w.addResident(fmt.Sprintf("resident-%d", i))
	}
	for i := range probesPerCluster {
		w.addProbe(fmt.Sprintf("probe-%d", i), features[(index*probesPerCluster+i)%len(features)])
	}
	return w
}

func (w *world) chance(percent int) bool { return w.IntN(100) < percent }

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }

// some returns between one and most different members.
func some[T any](w *world, most int, from ...T) []T {
	var chosen []T
	for _, i := range w.Perm(len(from))[:1+w.IntN(min(most, len(from)))] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (w *world) amount(from ...string) resource.Quantity { return resource.MustParse(pick(w, from...)) }

func (w *world) addNode(name string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
	label := func(percent int, key, value string) {
		if w.chance(percent) {
			node.Labels[key] = value
		}
	}
	label(92, corev1.LabelTopologyZone, pick(w, zones...))
	label(75, rackLabel, pick(w, "r1", "r2", "r3", ""))
	label(70, diskLabel, pick(w, disks...))
	label(80, generationLabel, pick(w, "4", "5", "6", "7", "next"))

	room := corev1.ResourceList{
		corev1.ResourceCPU:              w.amount("1", "2", "2", "4"),
		corev1.ResourceMemory:           w.amount("2Gi", "4Gi", "8Gi"),
		corev1.ResourceEphemeralStorage: w.amount("2Gi", "8Gi"),
		corev1.ResourcePods:             w.amount("4", "6", "110", "110", "110"),
	}
	if w.chance(50) {
		room[gpu], room[hugePages] = w.amount("1", "2", "4"), w.amount("0", "4Mi", "8Mi")
	}
	node.Status.Allocatable, node.Status.Capacity = room, room.DeepCopy()
	node.Status.Capacity[corev1.ResourceCPU] = resource.MustParse("8")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}

	if w.chance(30) {
		node.Spec.Taints = some(w, 2, taints...)
	}
	// As the node controller keeps them, a condition and its taint go together.
	for _, taint := range node.Spec.Taints {
		switch taint.Key {
		case corev1.TaintNodeUnschedulable:
			node.Spec.Unschedulable = true
		case corev1.TaintNodeNotReady:
			node.Status.Conditions[0].Status = corev1.ConditionFalse
		}
	}
	w.nodes, w.objects = append(w.nodes, node), append(w.objects, node)
	w.registerDrivers(node)
}

func (w *world) newPod(name string) *corev1.Pod {
	// Most pods share a namespace, or few rules would see another pod.
	namespace := pick(w, namespaces[0], namespaces[0], pick(w, namespaces...))
	app, version := pick(w, apps...), pick(w, versions...)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{"app": app, "version": version},
			// The scheduler's default spread applies only to pods with a controller.
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + version, UID: "none", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{w.container("main", small)}},
	}
}

// addResident binds a pod to a node whether or not it fits there, as a real cluster may have it.
func (w *world) addResident(name string) {
	pod := w.newPod(name)
	pod.Spec.NodeName = pick(w, w.nodes...).Name
	for _, f := range features {
		if w.chance(f.residents) {
			f.give(w, pod)
		}
	}
	switch w.IntN(12) {
	case 0, 1:
		pod.DeletionTimestamp = &metav1.Time{}
	case 2:
		pod.Status.Phase = pick(w, corev1.PodSucceeded, corev1.PodFailed)
	case 3: // part-way through a resize
		actual := w.requests(large)
		pod.Status.Phase = corev1.PodRunning
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "main", AllocatedResources: actual, Resources: &corev1.ResourceRequirements{Requests: actual},
		}}
	}
	w.noteUsers(pod)
	w.objects = append(w.objects, pod)
}

// addProbe gives a pod one feature, and on average about one more. With many, nothing would ever fit.
func (w *world) addProbe(name string, first feature) {
	p := probe{pod: w.newPod(name)}
	for _, f := range features {
		if f.name == first.name || w.IntN(len(features)) == 0 {
			f.give(w, p.pod)
			p.features = append(p.features, f.name)
		}
	}
	w.probes = append(w.probes, p)
}

// fixtures are the objects that all worlds share.
func fixtures() []client.Object {
	objects := append(storageClasses(), &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: sandbox}, Handler: sandbox, Overhead: &nodev1.Overhead{PodFixed: overhead()},
	})
	for _, name := range namespaces {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if team, has := teams[name]; has {
			namespace.Labels = map[string]string{"team": team}
		}
		objects = append(objects, namespace)
		for _, app := range apps {
			for _, version := range versions {
				objects = append(objects, replicaSet(name, app, version))
			}
		}
	}
	return objects
}

func replicaSet(namespace, app, version string) *appsv1.ReplicaSet {
	labels := map[string]string{"app": app, "version": version}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app + "-" + version},
		Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
			},
		},
	}
}

func numbered(prefix string, n int) string { return prefix + "-" + strconv.Itoa(n) }
