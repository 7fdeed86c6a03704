package watch

import (
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// A story writes a history step by step. It opens with nodes a, b, c and idle.
// Deployment web has a pod on each of the first three, Deployment solo has one
// on c, and idle runs only a DaemonSet pod. A claim has its node's name.
type story struct {
	History
	rules  Rules
	now    time.Time
	nodes  map[string]*corev1.Node
	claims map[string]*karpv1.NodeClaim
	pods   map[string]*corev1.Pod
}

func newStory() *story {
	s := &story{
		rules:  Rules{Budget: intstr.FromInt(1), Prices: map[string]float64{"small": 0.5}},
		now:    time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC),
		nodes:  map[string]*corev1.Node{},
		claims: map[string]*karpv1.NodeClaim{},
		pods:   map[string]*corev1.Pod{},
	}
	for app, replicas := range map[string]int32{"web": 3, "solo": 1} {
		s.put(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: app},
			Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: appSelector(app)},
		})
	}
	for _, node := range []string{"a", "b", "c"} {
		s.launch(node, "")
		s.start("web-"+node, node)
	}
	s.start("solo-c", "c")
	s.launch("idle", "")
	s.start("agent-idle", "idle")
	s.editPod("agent-idle", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" })

	for _, c := range s.Changes {
		s.Initial = append(s.Initial, c.Object)
	}
	s.Changes = nil
	return s
}

func appSelector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func (s *story) check() Report        { return Check(s.History, s.rules) }
func (s *story) wait(d time.Duration) { s.now = s.now.Add(d) }

func (s *story) put(o client.Object) {
	s.Changes = append(s.Changes, Change{At: s.now, Object: o.DeepCopyObject().(client.Object)})
}

func (s *story) drop(o client.Object) {
	s.Changes = append(s.Changes, Change{At: s.now, Object: o, Gone: true})
}

func (s *story) editNode(name string, edit func(*corev1.Node)) {
	edit(s.nodes[name])
	s.put(s.nodes[name])
}

func (s *story) editPod(name string, edit func(*corev1.Pod)) {
	edit(s.pods[name])
	s.put(s.pods[name])
}

func (s *story) pdb(app string, spec policyv1.PodDisruptionBudgetSpec) {
	spec.Selector = appSelector(app)
	s.put(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: spec})
}

func (s *story) launch(name, command string) {
	s.claims[name] = &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{commandAnnotation: command}},
		Status:     karpv1.NodeClaimStatus{ProviderID: name},
	}
	s.nodes[name] = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{karpv1.NodeInitializedLabelKey: "true", corev1.LabelInstanceTypeStable: "small"},
			Annotations: map[string]string{commandAnnotation: command},
		},
		Spec:   corev1.NodeSpec{ProviderID: name},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	s.put(s.claims[name])
	s.put(s.nodes[name])
}

func (s *story) taint(node, key string, effect corev1.TaintEffect) {
	s.editNode(node, func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: effect}) })
}

func (s *story) drain(node string) { s.taint(node, DrainTaint, corev1.TaintEffectNoSchedule) }

func (s *story) deleteClaim(name string) {
	s.claims[name].DeletionTimestamp = &metav1.Time{Time: s.now}
	s.put(s.claims[name])
}

func (s *story) remove(node string) {
	s.deleteClaim(node)
	s.drop(s.nodes[node])
	s.drop(s.claims[node])
}

// create adds a pod that is not Ready. Its name begins with its app's.
func (s *story) create(pod, node string) {
	app, _, _ := strings.Cut(pod, "-")
	s.pods[pod] = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            pod,
			Labels:          map[string]string{"app": app, appsv1.DefaultDeploymentUniqueLabelKey: "1"},
			Annotations:     map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node},
	}
	s.put(s.pods[pod])
}

func (s *story) condition(pod string, c corev1.PodCondition) {
	s.editPod(pod, func(p *corev1.Pod) { p.Status.Conditions = append(p.Status.Conditions, c) })
}

func (s *story) ready(pod string) {
	s.condition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
}

func (s *story) start(pod, node string) {
	s.create(pod, node)
	s.ready(pod)
}

func (s *story) deletePod(pod string) {
	s.editPod(pod, func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: s.now} })
}

// evict leaves the pod terminating.
func (s *story) evict(pod string) {
	s.condition(pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI"})
	s.deletePod(pod)
}

func (s *story) surge(pod string) {
	s.editPod(pod, func(p *corev1.Pod) {
		delete(p.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		p.Annotations[surgeAnnotation] = "1"
		p.OwnerReferences = nil
	})
}

// move drains a node of its web pod and starts the successor on another.
func (s *story) move(from, to string) {
	s.drain(from)
	s.evict("web-" + from)
	s.drop(s.pods["web-"+from])
	s.start("web-after-"+from, to)
}
