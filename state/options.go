package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

// Option is one machine that a pool could launch.
type Option struct {
	Pool     *events.NodePool
	Type     *events.InstanceType
	Offering events.Offering
	// Custom holds the values chosen for the pool's custom requirements.
	Custom map[string]string
	// Node is the machine as the scheduler would see it, before any pod has come.
	Node *fit.Node
}

type optionsKey struct{ pool, zone, custom string }

// Options lists what a pool could launch in a zone, cheapest first. Custom
// requirements take their values from like, a node's labels, where they allow it.
func (v *View) Options(pool *events.NodePool, zone string, like map[string]string) []*Option {
	v.Fit() // the nodes remember verdicts of this index
	custom := customLabels(pool, like)
	key := optionsKey{pool.Name, zone, CustomKey(pool, like)}
	if options, known := v.memo.options[key]; known {
		return options
	}
	var options []*Option
	for _, t := range v.typesOf[pool.Class] {
		for _, offering := range t.Offerings {
			if offering.Zone != zone || offering.Unavailable {
				continue
			}
			o := NewOption(pool, t, offering, custom)
			if !slices.ContainsFunc(pool.Requirements, func(r events.Requirement) bool { return !r.Allows(o.Node.Labels) }) {
				options = append(options, o)
			}
		}
	}
	slices.SortStableFunc(options, func(a, b *Option) int { return cmp.Compare(a.Offering.Price, b.Offering.Price) })
	remember(&v.memo.options, key, options)
	return options
}

// NewOption describes a machine, whether or not the pool admits it.
func NewOption(pool *events.NodePool, t *events.InstanceType, offering events.Offering, custom map[string]string) *Option {
	labels := map[string]string{
		corev1.LabelInstanceTypeStable: t.Name, corev1.LabelTopologyZone: offering.Zone, corev1.LabelHostname: "planned",
		events.LabelCapacityType: offering.CapacityType, events.LabelNodePool: pool.Name,
		events.LabelRegistered: "true", events.LabelInitialized: "true",
	}
	for _, more := range []map[string]string{t.Labels, offering.Labels, custom, pool.NodeLabels} {
		maps.Copy(labels, more)
	}
	node := fit.NewNode(fit.NodeSpec{Labels: labels, Taints: pool.Taints, Allocatable: t.Allocatable, Planned: true})
	return &Option{Pool: pool, Type: t, Offering: offering, Custom: custom, Node: node}
}

// Spec is the machine as a node with a name.
func (o *Option) Spec(name string) fit.NodeSpec {
	spec := o.Node.NodeSpec
	spec.Name, spec.Labels = name, maps.Clone(spec.Labels)
	spec.Labels[corev1.LabelHostname] = name
	return spec
}

// OptionFor returns one of the types of a machine as an Option, or nil if the catalog or the pool is gone.
func (v *View) OptionFor(m *events.Machine, instanceType string) *Option {
	t := v.TypeOf(m.Pool, instanceType)
	if t == nil {
		return nil
	}
	for _, o := range t.Offerings {
		if o.Zone == m.Zone && o.CapacityType == m.CapacityType && o.Labels[events.LabelReservation] == m.Reservation {
			return NewOption(v.Pools.Get(m.Pool), t, o, m.Labels)
		}
	}
	return nil
}

// Zones lists the zones in which a pool's class has anything to offer.
func (v *View) Zones(pool *events.NodePool) []string {
	var zones []string
	for _, t := range v.typesOf[pool.Class] {
		for _, o := range t.Offerings {
			if !o.Unavailable && !slices.Contains(zones, o.Zone) {
				zones = append(zones, o.Zone)
			}
		}
	}
	slices.Sort(zones)
	return zones
}

// CustomKey is equal for nodes' labels that lead to the same Options.
func CustomKey(pool *events.NodePool, like map[string]string) string {
	key, custom := "", customLabels(pool, like)
	for _, r := range pool.Requirements {
		if value, set := custom[r.Key]; set {
			key += value + ","
		}
	}
	return key
}

// customLabels picks a value for each requirement on a label that no cloud
// provider sets. Karpenter would pick at random.
func customLabels(pool *events.NodePool, like map[string]string) map[string]string {
	var custom map[string]string
	for _, r := range pool.Requirements {
		if _, fixed := pool.NodeLabels[r.Key]; fixed || providedLabel(r.Key) {
			continue
		}
		choices := slices.Concat([]string{like[r.Key]}, r.Values, []string{"true", "0", "1"})
		for _, value := range choices {
			trial := map[string]string{r.Key: value}
			if value != "" && !slices.ContainsFunc(pool.Requirements, func(o events.Requirement) bool { return o.Key == r.Key && !o.Allows(trial) }) {
				remember(&custom, r.Key, value)
				break
			}
		}
	}
	return custom
}

func providedLabel(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{
		"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io",
		"karpenter.sh", "karpenter.k8s.aws", "karpenter.kwok.sh", "topology.k8s.aws", "topology.ebs.csi.aws.com", "eks.amazonaws.com",
	}, domain)
}

// Daemon is a DaemonSet and the pod that it would put on a new node.
type Daemon struct {
	Owner events.Ref
	Pod   fit.Pod
	query *fit.Query
}

// Daemons lists the DaemonSets. A running pod shows what admission adds to the template.
func (v *View) Daemons() []Daemon {
	var daemons []Daemon
	for _, ds := range v.DaemonSets.All() {
		if ds.Template == nil {
			continue
		}
		pod := fit.Pod{Shape: ds.Template}
		for _, running := range cmp.Or(v.podsOf[ds.Ref()], &Replicas{}).shapes {
			if !pod.Shape.Requests.Holds(&running.shape.Requests) {
				larger := *pod.Shape
				larger.Requests = larger.Requests.Max(running.shape.Requests)
				pod.Shape = larger.Seal()
			}
		}
		daemons = append(daemons, Daemon{ds.Ref(), pod, v.Fit().Ask(pod)})
	}
	return daemons
}

// DaemonsOn picks the DaemonSets that would run on a node.
func DaemonsOn(n *fit.Node, all []Daemon) []Daemon {
	var on []Daemon
	for _, d := range all {
		if d.query.Admits(n) == fit.Fits {
			on = append(on, d)
		}
	}
	return on
}
