//go:build e2e

package oracle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const image = "example.com/app:1"

// A size lists the amounts to choose from. They are round, so that exact fits are common.
type size struct{ cpu, memory []string }

var (
	small = size{[]string{"0", "125m", "250m"}, []string{"0", "128Mi", "256Mi"}}
	large = size{[]string{"250m", "500m", "501m", "1", "1500m"}, []string{"256Mi", "512Mi", "1Gi", "1073741825", "3Gi"}}
)

func (w *world) requests(s size) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: w.amount(s.cpu...), corev1.ResourceMemory: w.amount(s.memory...)}
}

func (w *world) container(name string, s size) corev1.Container {
	c := corev1.Container{Name: name, Image: image}
	if w.chance(25) {
		c.Resources.Limits = w.requests(s) // which stand for requests
	} else {
		c.Resources.Requests = w.requests(s)
	}
	return c
}

func (w *world) largeContainers(pod *corev1.Pod) {
	for i := range 1 + w.IntN(2) {
		pod.Spec.Containers = append(pod.Spec.Containers, w.container(numbered("large", i), large))
	}
}

func (w *world) initContainers(pod *corev1.Pod) {
	for i := range 1 + w.IntN(2) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, w.container(numbered("init", i), large))
	}
}

// sidecars go before or after a plain init container, which runs beside only those before it.
func (w *world) sidecars(pod *corev1.Pod) {
	sidecar := w.container("sidecar", large)
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	inits := append(pod.Spec.InitContainers, w.container("setup", large))
	pod.Spec.InitContainers = slices.Insert(inits, w.IntN(len(inits)+1), sidecar)
}

func overhead() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("750m"), corev1.ResourceMemory: resource.MustParse("1Gi")}
}

func (w *world) overhead(pod *corev1.Pod) {
	pod.Spec.RuntimeClassName, pod.Spec.Overhead = new(sandbox), overhead()
}

func (w *world) extendedResources(pod *corev1.Pod) {
	c := corev1.Container{Name: "extended", Image: image}
	c.Resources.Limits = pick(w,
		corev1.ResourceList{gpu: w.amount("0", "1", "1", "2")},
		corev1.ResourceList{hugePages: w.amount("2Mi", "4Mi"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		corev1.ResourceList{corev1.ResourceEphemeralStorage: w.amount("1Gi", "2Gi", "5Gi")},
	)
	pod.Spec.Containers = append(pod.Spec.Containers, c)
}

// noRequests leaves only the pod count, on a node that may be overdrawn in all else.
func (w *world) noRequests(pod *corev1.Pod) {
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
}

// podLevelResources exceed what the containers ask for, as validation demands.
func (w *world) podLevelResources(pod *corev1.Pod) {
	whole := w.requests(large)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for name, sum := range whole {
			sum.Add(c.Resources.Requests[name])
			sum.Add(c.Resources.Limits[name])
			whole[name] = sum
		}
	}
	if w.chance(40) {
		delete(whole, pick(w, corev1.ResourceCPU, corev1.ResourceMemory))
	}
	pod.Spec.Resources = pick(w, &corev1.ResourceRequirements{Requests: whole}, &corev1.ResourceRequirements{Limits: whole})
}

func (w *world) hostPorts(pod *corev1.Pod) {
	port := corev1.ContainerPort{
		ContainerPort: pick[int32](w, 80, 80, 443),
		Protocol:      pick(w, "", corev1.ProtocolTCP, corev1.ProtocolUDP),
		HostIP:        pick(w, "", "", "0.0.0.0", "192.0.2.1", "192.0.2.2"),
	}
	if pod.Spec.HostNetwork = w.chance(25); !pod.Spec.HostNetwork {
		port.HostPort = port.ContainerPort
	}
	c := corev1.Container{Name: "listener", Image: image, Ports: []corev1.ContainerPort{port}}
	switch w.IntN(5) {
	case 0:
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		fallthrough
	case 1:
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	default:
		pod.Spec.Containers = append(pod.Spec.Containers, c)
	}
}
