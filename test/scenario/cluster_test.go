package scenario

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/test/promise"
)

// The lines of a cluster. After a bar comes YAML, which is laid over what the line makes.
//
//	pool NAME [types=(..)|families=(..) sizes=(..)] [capacity=(..)] [budget=N] [consolidate[=POLICY]]
//	     [after=1m] [expire=Never] [grace=..] [min-values=N]     | the NodePool fact
//	policy NAME [pools=(..)] [canary=0]                          | the policy's spec
//	daemonset NAME [cpu=100] [mem=128] [do-not-disrupt]
//	node NAME [count=N] [pool=] [type=] [zone=a] [capacity=] [age=72h] [drifted] [not-ready] [deleting] | the Node fact
//	app NAME on=(node,..) [cpu=500] [mem=512] [rule=] [kind=] [max-unavailable=] [min-available=] [always-allow]
//	     [unready=N] [recreate] [deploying] [volume=zonal|local|shared] [next-cpu=] [do-not-disrupt=] [refuse=] [window=] | the Shape
//	pdb NAME app=APP max-unavailable=N
//	reservation TYPE zone=a remaining=N
//	fact TYPE                                                    | any fact, by its event's type
//
// A node with a count stands for NAME1 to NAMEn, over the zones in turn. In on=, NAME* is each of those, and - is no node.
type builder struct {
	*story
	*fleet.Fleet
	pools []line
}

// defaultStart is a Wednesday.
const defaultStart = "2027-01-06T12:00:00Z"

func (s *story) cluster(a args, text string) {
	var err error
	s.start, err = time.Parse(time.RFC3339, a.get("start", defaultStart))
	s.must(err)
	b := &builder{story: s}
	manifests := fleet.Class("")
	s.eachLine(text, func(l line) {
		if l.verb == "pool" {
			manifests, b.pools = manifests+poolManifest(l), append(b.pools, l)
		}
	})
	b.Fleet, err = fleet.New(s.Context(), s.start.Add(-72*time.Hour), manifests)
	s.must(err)
	s.eachLine(text, b.add)

	options := sim.Defaults(s.start)
	options.NoCapacity = a.list("no-capacity")
	options.BadImages = map[string]sim.Fault{fleet.NewImage.ID: sim.Fault(a.get("bad-image", ""))}
	s.world, s.names, s.told = sim.New(b.View.Facts(), options), map[string]string{}, 0
	s.connect(!a.has("handover"))
}

// connect gives the world a new, empty log and new workers.
func (s *story) connect(assumed bool) {
	s.log = simulation.NewMemory()
	s.loop, s.checker = simulation.New(s.world, s.log, "test"), promise.New(s.world, s.log)
	s.loop.Cluster, s.loop.Options.Assumed = s.checker, assumed
	s.loop.Restart()
}

func poolManifest(l line) string {
	requirement := func(key string, values []string, more string) string {
		return fmt.Sprintf("\n      - {key: %s, operator: In, values: [%s]%s}", key, strings.Join(values, ", "), more)
	}
	requirements := requirement(events.LabelCapacityType, l.list("capacity", events.OnDemand), "")
	if l.has("families") {
		requirements += requirement("karpenter.k8s.aws/instance-family", l.list("families"), ", minValues: "+l.get("min-values", "1"))
		requirements += requirement("karpenter.k8s.aws/instance-size", l.list("sizes", "large", "xlarge", "2xlarge", "4xlarge"), "")
	} else {
		requirements += requirement(corev1.LabelInstanceTypeStable, l.list("types", "m6i.xlarge"), "")
	}
	consolidation := events.WhenEmpty
	if l.has("consolidate") {
		consolidation = cmp.Or(l.get("consolidate", ""), events.WhenEmptyOrUnderutilized)
	}
	return fmt.Sprintf(`---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  disruption: {consolidationPolicy: %s, consolidateAfter: %s, budgets: [{nodes: "%s"}]}
  template:
    spec:
      expireAfter: %s
      terminationGracePeriod: %s
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:%s
`, l.name, consolidation, l.get("after", "1m"), l.get("budget", "1"), l.get("expire", "Never"), l.get("grace", "null"), requirements)
}

// overlay returns a deep copy of a value with some YAML laid over it.
func overlay[T any](s *story, value *T, text string) *T {
	encoded, err := yaml.Marshal(value)
	s.must(err)
	changed := new(T)
	s.must(yaml.Unmarshal(encoded, changed))
	s.must(yaml.UnmarshalStrict([]byte(text), changed))
	return changed
}

func (b *builder) add(l line) {
	switch l.verb {
	case "pool":
		b.Put(overlay(b.story, b.View.Pools.Get(l.name), l.yaml))
	case "policy":
		b.Put(b.policy(l, b.pools[0].name))
	case "daemonset":
		ds := *b.AddDaemonSet(l.name, int64(b.number(l.get("cpu", "100"))), int64(b.number(l.get("mem", "128"))))
		if l.has("do-not-disrupt") {
			ds.Protection.DoNotDisrupt = "true"
			b.Put(&ds)
		}
	case "node":
		if !l.has("count") {
			b.node(l, l.name, 0)
		}
		for i := range b.number(l.get("count", "0")) {
			b.node(l, fmt.Sprint(l.name, i+1), i)
		}
	case "app":
		b.app(l)
	case "pdb":
		b.Put(pdb(l.name, l.get("app", ""), l))
	case "reservation":
		t := overlay(b.story, b.View.Types.Get("default/"+l.name), "")
		t.Offerings = append(t.Offerings, events.Offering{
			Zone: "us-east-1" + l.get("zone", "a"), CapacityType: events.Reserved,
			Labels: map[string]string{events.LabelReservation: "cr-1"}, Remaining: new(b.number(l.get("remaining", "0"))),
		})
		b.Put(t)
	case "fact":
		b.Put(b.fact(l))
	default:
		b.Fatalf("unknown line %q", l.verb)
	}
}

func (s *story) fact(l line) events.Fact {
	for _, e := range events.Vocabulary() {
		if fact, isFact := e.(events.Fact); isFact && string(e.Type()) == l.name {
			s.must(yaml.UnmarshalStrict([]byte(l.yaml), fact))
			return fact
		}
	}
	s.Fatalf("unknown fact %q", l.name)
	return nil
}

func (s *story) policy(l line, pool string) *events.Policy {
	p := &events.Policy{Name: l.name}
	s.must(yaml.UnmarshalStrict([]byte(l.yaml), &p.Spec))
	p.Spec.NodePools = l.list("pools", pool)
	if p.Spec.Rollout.Canary.Nodes == nil {
		s.must(yaml.Unmarshal([]byte(l.get("canary", "0")), &p.Spec.Rollout.Canary.Nodes))
	}
	return p
}

func (b *builder) node(l line, name string, index int) {
	pool, zones := b.View.Pools.Get(l.get("pool", b.pools[0].name)), l.list("zone", "a", "b", "c")
	machine := &events.Machine{Pool: pool.Name, Zone: "us-east-1" + zones[index%len(zones)], CapacityType: l.get("capacity", events.OnDemand)}
	if machine.CapacityType == events.Reserved {
		machine.Reservation = "cr-1"
	}
	option := b.View.OptionFor(machine, l.get("type", "m6i.xlarge"))
	if option == nil {
		b.Fatalf("node %s: no pool admits such a machine", name)
	}
	born := b.Born
	b.Born = b.start.Add(-b.duration(l.get("age", "72h")))
	n := overlay(b.story, b.AddNode(name, option), l.yaml)
	b.Born = born
	claim := *b.View.ClaimOf(n)
	if l.has("drifted") {
		claim.Drift, claim.Drifted = "NodePoolDrifted", b.start.Add(-b.duration(cmp.Or(l.get("drifted", ""), "0s")))
	}
	if l.has("deleting") {
		claim.Deleted = b.start.Add(-time.Hour)
	}
	n.Ready = !l.has("not-ready")
	b.Put(n)
	b.Put(&claim)
}

func (b *builder) places(names []string) (nodes []string) {
	for _, name := range names {
		prefix, each := strings.CutSuffix(name, "*")
		for _, n := range b.View.Nodes.All() {
			if each && strings.HasPrefix(n.Name, prefix) {
				nodes = append(nodes, n.Name)
			}
		}
		if !each {
			nodes = append(nodes, strings.TrimPrefix(name, "-"))
		}
	}
	return nodes
}

func (b *builder) app(l line) {
	nodes := b.places(l.list("on"))
	app := fleet.App{
		Name: l.name, Replicas: len(nodes), Rule: fleet.Rule(l.get("rule", "")),
		MilliCPU: int64(b.number(l.get("cpu", "500"))), Mebibytes: int64(b.number(l.get("mem", "512"))),
	}
	shape := overlay(b.story, app.Shape(), l.yaml).Seal()
	owner := b.owner(l, app, shape)
	if l.has("max-unavailable") || l.has("min-available") {
		b.Put(pdb(l.name, l.name, l))
	}
	for i, node := range nodes {
		p := b.Replica(l.name, i, owner, node)
		p.Shape, p.Protection = shape, owner.Protection
		if l.get("kind", "") == "Pod" {
			p.Owner = events.Ref{}
		}
		if l.has("started") {
			p.Started = b.start.Add(-b.duration(l.get("started", "")))
		}
		if i < b.number(l.get("unready", "0")) {
			p.Ready, p.Restarts = false, 9
		}
		if l.has("volume") {
			p.Claims = []string{b.volume(p, l.get("volume", ""))}
		}
		b.Put(p)
	}
}

func (b *builder) owner(l line, app fleet.App, shape *events.Shape) *events.Workload {
	owner := events.Workload{Kind: events.Kind(l.get("kind", "")), Key: "default/" + l.name, Replicas: app.Replicas, Template: shape}
	if owner.Kind == "" {
		owner = *b.AddApp(app, shape)
		deployment := *b.View.Workload(owner.Owner)
		deployment.Surges, deployment.Deploying = !l.has("recreate"), l.has("deploying")
		b.Put(&deployment)
	}
	if l.has("next-cpu") {
		owner.Template = overlay(b.story, shape, "requests: {cpu: "+l.get("next-cpu", "")+"}").Seal()
	}
	owner.Protection = events.Protection{DoNotDisrupt: l.get("do-not-disrupt", ""), Refuse: l.get("refuse", ""), Window: l.get("window", "")}
	if owner.Kind != events.KindPod {
		b.Put(&owner)
	}
	return &owner
}

func (b *builder) volume(p *events.Pod, sort string) string {
	labels := b.View.Nodes.Get(p.Node).Labels
	volume := &events.Volume{Name: strings.ReplaceAll(p.Key, "/", "-"), Local: sort == "local", Driver: "ebs.csi.aws.com"}
	if key := map[string]string{"zonal": "topology.ebs.csi.aws.com/zone", "local": corev1.LabelHostname}[sort]; key != "" {
		volume.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{labels[key]}},
		}}}}
	}
	b.Put(volume)
	b.Put(&events.VolumeClaim{Key: p.Key, Volume: volume.Name, Shared: sort == "shared"})
	return p.Key
}

func pdb(name, app string, l line) *events.PDB {
	pdb := &events.PDB{Key: "default/" + name, Selector: fleet.App{Name: app}.Selector(), AlwaysAllow: l.has("always-allow")}
	if l.has("min-available") {
		pdb.MinAvailable = new(intstr.Parse(l.get("min-available", "")))
	} else {
		pdb.MaxUnavailable = new(intstr.Parse(l.get("max-unavailable", "")))
	}
	return pdb
}
