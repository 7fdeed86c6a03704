package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

// demand is all that the types of one class depend on, besides the catalog. Its exported fields are digested.
type demand struct {
	Class   *trim.Class
	Missing bool
	Pools   []admission
	// Running is, by type, how the class's nodes and claims were bought.
	Running map[string][]purchase
	// ZoneIDs has every zone of a subnet or a node; the ID may be empty.
	ZoneIDs map[string]string

	zoneLabels map[string]map[string]string
}

type purchase struct{ Zone, CapacityType, Reservation string }

// admission is what a pool asks of a type, and of an offering. Its other
// requirements are on labels that Karpenter sets to suit.
type admission struct{ Type, Offering []events.Requirement }

func demandsOf(cluster *Cluster) map[string]*demand {
	demands := map[string]*demand{}
	add := func(class *trim.Class) *demand {
		d := &demand{Class: class, Running: map[string][]purchase{}, ZoneIDs: map[string]string{}}
		for _, subnet := range class.Status.Subnets {
			d.ZoneIDs[subnet.Zone] = subnet.ZoneID
		}
		demands[class.Fact.Name] = d
		return d
	}
	pools := slices.SortedFunc(slices.Values(cluster.Pools), func(a, b *events.NodePool) int { return cmp.Compare(a.Name, b.Name) })
	byPool := map[string]*demand{}
	for _, pool := range pools {
		kind := trim.ClassKind(pool)
		if kind == nil {
			continue
		}
		d := demands[pool.Class]
		if d == nil {
			class, exists := findClass(cluster.Classes, kind.Name, pool.Class)
			d = add(class)
			d.Missing = !exists
		}
		if d.Class.Fact.APIKind != kind.Name {
			// Facts are keyed by name alone, so they cannot serve both.
			d.Class = &trim.Class{Fact: &events.NodeClass{
				Name: pool.Class, APIKind: d.Class.Fact.APIKind,
				NotReady: fmt.Sprintf("pools use both an EC2NodeClass and a KWOKNodeClass named %s; rename one", pool.Class),
			}}
		}
		d.Pools = append(d.Pools, admissionOf(pool))
		byPool[pool.Name] = d
	}
	for _, kind := range []string{trim.EC2NodeClass, trim.KWOKNodeClass} {
		for _, class := range cluster.Classes {
			if class.Fact.APIKind == kind && demands[class.Fact.Name] == nil {
				add(class)
			}
		}
	}

	for _, node := range cluster.Nodes {
		labels := node.Labels
		byPool[node.Pool()].run(labels[corev1.LabelInstanceTypeStable], labels[labelZoneID],
			purchase{node.Zone(), labels[events.LabelCapacityType], labels[events.LabelReservation]})
	}
	for _, claim := range cluster.Claims {
		byPool[claim.Pool].run(claim.InstanceType, "", purchase{Zone: claim.Zone, CapacityType: claim.CapacityType})
	}
	for _, d := range demands {
		for _, purchases := range d.Running {
			// One that names its reservation goes first, and then covers its claim, which does not.
			slices.SortFunc(purchases, func(a, b purchase) int {
				return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.CapacityType, b.CapacityType), cmp.Compare(b.Reservation, a.Reservation))
			})
		}
	}
	return demands
}

// findClass makes up a class that cannot launch if there is none, so that the pool's nodes still have prices.
func findClass(classes []*trim.Class, kind, name string) (class *trim.Class, exists bool) {
	for _, class := range classes {
		if class.Fact.APIKind == kind && class.Fact.Name == name {
			return class, true
		}
	}
	return &trim.Class{Fact: &events.NodeClass{Name: name, APIKind: kind, NotReady: kind + " " + name + " is missing"}}, false
}

func (d *demand) run(instanceType, zoneID string, p purchase) {
	if d == nil || instanceType == "" {
		return
	}
	p.CapacityType = cmp.Or(p.CapacityType, events.OnDemand)
	if !slices.Contains(d.Running[instanceType], p) {
		d.Running[instanceType] = append(d.Running[instanceType], p)
	}
	if p.Zone != "" {
		d.ZoneIDs[p.Zone] = max(d.ZoneIDs[p.Zone], zoneID)
	}
}

func admissionOf(pool *events.NodePool) admission {
	var a admission
	requirements := slices.Clone(pool.Requirements)
	for _, key := range slices.Sorted(maps.Keys(pool.NodeLabels)) {
		requirements = append(requirements, events.Requirement{Key: key, Operator: "In", Values: []string{pool.NodeLabels[key]}})
	}
	for _, r := range requirements {
		switch {
		case slices.Contains(offeringKeys, r.Key):
			a.Offering = append(a.Offering, r)
		case slices.Contains(typeKeys, r.Key), strings.HasPrefix(r.Key, awsPrefix), strings.HasPrefix(r.Key, kwokPrefix):
			a.Type = append(a.Type, r)
		}
	}
	return a
}

func allows(requirements []events.Requirement, labels map[string]string) bool {
	return !slices.ContainsFunc(requirements, func(r events.Requirement) bool { return !r.Allows(labels) })
}

// mayWant rules a type out by some of its labels, which saves resolving it.
func (d *demand) mayWant(name string, some map[string]string) bool {
	return len(d.Running[name]) > 0 || slices.ContainsFunc(d.Pools, func(a admission) bool {
		return !slices.ContainsFunc(a.Type, func(r events.Requirement) bool {
			_, known := some[r.Key]
			return known && !r.Allows(some)
		})
	})
}

// launchZones are those of the class's subnets. For a class without a status,
// they are those of its nodes, or else those that its pools name, or else a guess.
func (d *demand) launchZones() []string {
	var zones []string
	for _, subnet := range d.Class.Status.Subnets {
		zones = append(zones, subnet.Zone)
	}
	if len(zones) == 0 {
		zones = slices.Collect(maps.Keys(d.ZoneIDs))
	}
	if len(zones) == 0 {
		for _, pool := range d.Pools {
			i := slices.IndexFunc(pool.Offering, func(r events.Requirement) bool {
				return r.Key == corev1.LabelTopologyZone && r.Operator == "In"
			})
			if i >= 0 {
				zones = append(zones, pool.Offering[i].Values...)
			}
		}
	}
	if len(zones) == 0 {
		zones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-[0-9]+`)

// RegionOf returns the AWS region of a zone, or nothing if the name is not one of AWS's.
func RegionOf(zone string) string { return regionPattern.FindString(zone) }

// labelsIn returns the labels that an EC2 node gets from its zone. Offerings share the map.
func (d *demand) labelsIn(zone string) map[string]string {
	if d.Class.Fact.APIKind != trim.EC2NodeClass || zone == "" {
		return nil
	}
	if labels, ok := d.zoneLabels[zone]; ok {
		return labels
	}
	labels := map[string]string{labelEBSZone: zone, corev1.LabelFailureDomainBetaZone: zone}
	if id := d.ZoneIDs[zone]; id != "" {
		labels[labelZoneID] = id
	}
	if region := RegionOf(zone); region != "" {
		labels[corev1.LabelTopologyRegion], labels[corev1.LabelFailureDomainBetaRegion] = region, region
	}
	if d.zoneLabels == nil {
		d.zoneLabels = map[string]map[string]string{}
	}
	d.zoneLabels[zone] = labels
	return labels
}
