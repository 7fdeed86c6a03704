// Package fleet makes up clusters, for the demo, the tests and the benchmarks.
package fleet

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/state"
)

// The images of made-up clusters. Class launches the old one.
var (
	OldImage = events.Image{ID: "ami-0a1d000000000001", Name: "amazon-eks-node-al2023-x86_64-standard-1.34-v20261201"}
	NewImage = events.Image{ID: "ami-0a1d000000000002", Name: "amazon-eks-node-al2023-x86_64-standard-1.34-v20270105"}
)

// Zones are those of Class.
var Zones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}

// Class is the manifest of an EC2NodeClass named default, with more lines of status if any are given.
func Class(status string) string {
	return fmt.Sprintf(`---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
status:
  amis:
  - {id: %s, name: %s, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}
  subnets: [{id: a, zone: %s}, {id: b, zone: %s}, {id: c, zone: %s}]
  %s
`, OldImage.ID, OldImage.Name, Zones[0], Zones[1], Zones[2], status)
}

// GeneralPool is the manifest of an on-demand pool named general: the c, m and r families of generations 6 and 7.
func GeneralPool(sizes, consolidation string) string {
	return fmt.Sprintf(`---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  disruption: {consolidationPolicy: %s, consolidateAfter: 30s}
  template:
    spec:
      expireAfter: Never
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6a, c6i, c7a, c7i, m6a, m6i, m7a, m7i, r6a, r6i, r7a, r7i]}
      - {key: karpenter.k8s.aws/instance-size, operator: In, values: [%s]}
`, consolidation, sizes)
}

// Fleet is a cluster being made up.
type Fleet struct {
	View *state.View
	// Born is when its nodes and pods came to be.
	Born    time.Time
	daemons []state.Daemon
}

// New starts a cluster with node classes, pools and policies, and the built-in catalog.
func New(ctx context.Context, born time.Time, manifests string) (*Fleet, error) {
	loaded, err := snapshot.Load(ctx, snapshot.Options{Files: []string{"-"}, Stdin: strings.NewReader(manifests)})
	if err != nil {
		return nil, err
	}
	f := &Fleet{View: state.NewView(), Born: born}
	for _, fact := range loaded.Facts {
		f.Put(fact)
	}
	return f, nil
}

// Put adds or replaces a fact.
func (f *Fleet) Put(fact events.Fact) {
	f.View.Apply(events.Pack{Records: events.Stamp(f.Born, fact)})
}

// AddDaemonSet adds one that runs on every node added afterwards.
func (f *Fleet) AddDaemonSet(name string, milliCPU, mebibytes int64) *events.Workload {
	shape := newShape("kube-system", name, milliCPU, mebibytes)
	shape.Tolerations = tolerateAll
	ds := &events.Workload{Kind: events.KindDaemonSet, Key: "kube-system/" + name, Template: shape.Seal()}
	f.Put(ds)
	f.daemons = f.View.Daemons()
	return ds
}

// AddNode adds a Ready node, its claim and its DaemonSet pods.
func (f *Fleet) AddNode(name string, o *state.Option) *events.Node {
	spec := o.Spec(name)
	n := &events.Node{
		Name: name, UID: "node-" + name, Created: f.Born, Labels: spec.Labels, Taints: spec.Taints, ProviderID: "fleet:///" + name,
		Capacity: o.Type.Capacity, Allocatable: o.Type.Allocatable, Ready: true, ReadyChanged: f.Born,
	}
	claim := &events.NodeClaim{
		Name: name, UID: "claim-" + name, Created: f.Born, Pool: o.Pool.Name, Node: name, ProviderID: n.ProviderID,
		InstanceType: o.Type.Name, Zone: o.Offering.Zone, CapacityType: o.Offering.CapacityType, Image: o.Type.Image,
		Capacity: o.Type.Capacity, Launched: true, Initialized: f.Born, GracePeriod: o.Pool.GracePeriod,
	}
	if o.Pool.ExpireAfter != nil {
		claim.Expires = f.Born.Add(*o.Pool.ExpireAfter)
	}
	f.Put(claim)
	f.Put(n)
	for _, d := range state.DaemonsOn(o.Node, f.daemons) {
		f.Put(f.pod(d.Owner.Key+"-"+name, d.Owner, d.Pod.Shape, name))
	}
	return n
}

func (f *Fleet) pod(key string, owner events.Ref, shape *events.Shape, node string) *events.Pod {
	p := &events.Pod{Key: key, UID: "pod-" + key, Created: f.Born, Owner: owner, Shape: shape, Node: node}
	if node != "" {
		p.Started, p.Ready, p.ReadyChanged = f.Born, true, f.Born
	}
	if w := f.View.Workload(owner); w != nil {
		p.Protection = w.Protection
	}
	return p
}
