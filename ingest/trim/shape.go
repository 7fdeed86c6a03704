package trim

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/replank/replank/events"
)

// criticalPriorities are the classes that every cluster has.
var criticalPriorities = map[string]int32{
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}

// shapeOf returns a shape that is not sealed yet.
func shapeOf(namespace string, pod *corev1.Pod) *events.Shape {
	spec := &pod.Spec
	priority, critical := criticalPriorities[spec.PriorityClassName]
	shape := &events.Shape{
		Namespace:    namespace,
		Labels:       pod.Labels,
		Requests:     requestsOf(pod),
		NodeSelector: spec.NodeSelector,
		Affinity:     spec.Affinity,
		Tolerations:  spec.Tolerations,
		Spread:       spec.TopologySpreadConstraints,
		HostPorts:    hostPortsOf(spec),
		Priority:     ptr.Deref(spec.Priority, priority),
		Critical:     critical,
		GraceSeconds: ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds),
		Unsupported:  unsupportedIn(spec),
	}
	if spec.Affinity != nil && *spec.Affinity == (corev1.Affinity{}) {
		shape.Affinity = nil
	}
	for i := range spec.Volumes {
		if v := spec.Volumes[i].Ephemeral; v != nil && v.VolumeClaimTemplate != nil {
			shape.Ephemeral = append(shape.Ephemeral, ptr.Deref(v.VolumeClaimTemplate.Spec.StorageClassName, ""))
		}
	}
	return shape
}

func requestsOf(pod *corev1.Pod) events.Resources {
	defaulted := *pod
	defaulted.Spec.InitContainers = withRequests(pod.Spec.InitContainers)
	defaulted.Spec.Containers = withRequests(pod.Spec.Containers)
	if whole := pod.Spec.Resources; whole != nil && lacksRequest(whole) {
		// A pod-level limit stands for the request only where no container makes one.
		containers := resourcehelper.AggregateContainerRequests(&defaulted, resourcehelper.PodResourcesOptions{})
		requests := maps.Clone(whole.Limits)
		for name := range containers {
			delete(requests, name)
		}
		maps.Copy(requests, whole.Requests)
		defaulted.Spec.Resources = &corev1.ResourceRequirements{Requests: requests}
	}
	requests := Resources(resourcehelper.PodRequests(&defaulted, resourcehelper.PodResourcesOptions{
		UseStatusResources: true,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}))
	requests.Pods = 1
	return requests
}

// withRequests gives each limit without a request an equal request, as the API server does for pods.
func withRequests(containers []corev1.Container) []corev1.Container {
	copied := false
	for i := range containers {
		if !lacksRequest(&containers[i].Resources) {
			continue
		}
		if !copied {
			containers, copied = slices.Clone(containers), true
		}
		requests := maps.Clone(containers[i].Resources.Limits)
		maps.Copy(requests, containers[i].Resources.Requests)
		containers[i].Resources.Requests = requests
	}
	return containers
}

func lacksRequest(r *corev1.ResourceRequirements) bool {
	for name := range r.Limits {
		if _, ok := r.Requests[name]; !ok {
			return true
		}
	}
	return false
}

func hostPortsOf(spec *corev1.PodSpec) []events.HostPort {
	var ports []events.HostPort
	add := func(container *corev1.Container) {
		for _, p := range container.Ports {
			port := events.HostPort{IP: p.HostIP, Protocol: string(cmp.Or(p.Protocol, corev1.ProtocolTCP)), Port: p.HostPort}
			if spec.HostNetwork && port.Port == 0 {
				port.Port = p.ContainerPort
			}
			if port.IP == "0.0.0.0" {
				port.IP = ""
			}
			if port.Port > 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range spec.InitContainers {
		// Of the init containers, only sidecars keep their ports.
		if c := &spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

func unsupportedIn(spec *corev1.PodSpec) string {
	if spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName {
		return "the scheduler " + spec.SchedulerName
	}
	if len(spec.ResourceClaims) > 0 {
		return "the DRA claim " + spec.ResourceClaims[0].Name
	}
	for i := range spec.Volumes {
		v := &spec.Volumes[i]
		if v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
			v.VsphereVolume != nil || v.PortworxVolume != nil || v.ISCSI != nil || v.RBD != nil || v.FC != nil {
			return "the inline disk " + v.Name
		}
	}
	return ""
}

// withoutNodeName drops the term by which the DaemonSet controller pins a pod.
// The controller replaces the template's required terms with it.
func withoutNodeName(affinity *corev1.Affinity) *corev1.Affinity {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return affinity
	}
	affinity = affinity.DeepCopy()
	nodes := affinity.NodeAffinity
	terms := nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchFields = slices.DeleteFunc(terms[i].MatchFields, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn
		})
		if len(terms[i].MatchFields)+len(terms[i].MatchExpressions) == 0 {
			nodes.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}
	if nodes.RequiredDuringSchedulingIgnoredDuringExecution == nil && len(nodes.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		affinity.NodeAffinity = nil
	}
	if *affinity == (corev1.Affinity{}) {
		return nil
	}
	return affinity
}

// shapesPerGeneration bounds the cache at twice this many shapes.
const shapesPerGeneration = 1 << 14

// shapeCache lets equal shapes share one pointer. A shape that is not asked
// for during a whole generation is forgotten, which costs only sharing.
type shapeCache struct {
	mu         sync.Mutex
	young, old map[string]*events.Shape
}

var shapes shapeCache

// intern seals a shape and returns it, or an equal one.
func (c *shapeCache) intern(shape *events.Shape) *events.Shape {
	id := shape.Seal().ID
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.young[id]; ok {
		return known
	}
	if known, ok := c.old[id]; ok {
		shape = known
	}
	if c.young == nil || len(c.young) == shapesPerGeneration {
		c.young, c.old = map[string]*events.Shape{}, c.young
	}
	c.young[id] = shape
	return shape
}
