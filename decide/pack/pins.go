package pack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// pins are labels that a pod's next node must have. Rules about domains wider
// than a node depend on the order of moves, so they are settled first, in that
// order, and the packer is left with rules about single nodes.
type pins struct {
	zone string
	// others is "key=value," for each.
	others string
}

func (p pins) allow(labels map[string]string) bool {
	if p.zone != "" && labels[corev1.LabelTopologyZone] != p.zone {
		return false
	}
	for rest := p.others; rest != ""; {
		var pin string
		pin, rest, _ = strings.Cut(rest, ",")
		if key, value, _ := strings.Cut(pin, "="); labels[key] != value {
			return false
		}
	}
	return true
}

func (a *attempt) pin() {
	a.pins = map[*mover]pins{}
	a.pinHardRules()
	a.pinAgainstCollapse()
}

func (a *attempt) pinHardRules() {
	cluster := a.Stage.Fit
	defer cluster.Savepoint()()
	for _, s := range a.queue {
		// A probe is a fresh node like the source, in some zone.
		probes := map[string]*fit.Node{}
		probe := func(zone string) *fit.Node {
			if probes[zone] == nil {
				spec := fit.NodeSpec{Name: "probe:" + s.node.Name + ":" + zone, Labels: maps.Clone(s.node.Labels), Taints: s.node.Taints}
				spec.Labels[corev1.LabelTopologyZone], spec.Labels[corev1.LabelHostname] = zone, spec.Name
				probes[zone] = fit.NewNode(spec)
			}
			return probes[zone]
		}
		for _, m := range s.movers {
			if len(m.domains) > 0 {
				a.pins[m] = a.pinOne(m, s.node, probe)
			}
		}
	}
}

func (a *attempt) pinOne(m *mover, from *events.Node, probe func(zone string) *fit.Node) pins {
	v, cluster := a.Stage.View, a.Stage.Fit
	var p pins
	for _, key := range m.domains {
		if key != corev1.LabelTopologyZone {
			p.others += key + "=" + from.Labels[key] + ","
		}
	}
	if !slices.Contains(m.domains, corev1.LabelTopologyZone) {
		return p
	}
	choose := func() string {
		q := cluster.Ask(m.next)
		for _, zone := range slices.Concat([]string{from.Zone()}, a.zones) {
			if n := probe(zone); a.reachable(m, zone) && q.Topology(n) == fit.Fits {
				return zone
			}
		}
		return ""
	}
	if v.NeedsSurge(m.pod) {
		p.zone = choose()
	}
	cluster.Lift(state.AsIs(m.pod), cluster.Node(from.Name))
	if p.zone == "" {
		p.zone = cmp.Or(choose(), from.Zone())
	}
	cluster.Place(m.next, probe(p.zone))
	return p
}

// reachable reports whether a pod could have a machine in a zone. With nothing to launch, the seats decide.
func (a *attempt) reachable(m *mover, zone string) bool {
	if len(a.Tiers) == 0 {
		return true
	}
	c := &class{classKey: classKey{sort: m.sort}, from: m.home}
	for tier := range a.Tiers {
		if slices.ContainsFunc(a.shelf(tier, zone, c.from).frontier(c), func(o *offer) bool { return o.size.holds(c.need) }) {
			return true
		}
	}
	return false
}

// pinAgainstCollapse keeps each workload that is in several zones in two at least.
func (a *attempt) pinAgainstCollapse() {
	v := a.Stage.View
	moving := map[events.Ref][]*mover{}
	leaving := map[string]bool{}
	weight := map[string]int{}
	for _, s := range a.queue {
		leaving[s.node.Name] = true
		weight[s.node.Zone()] += len(s.movers)
		for _, m := range s.movers {
			moving[m.workload] = append(moving[m.workload], m)
		}
	}
	zoneOf := func(m *mover) string { return v.Nodes.Get(m.pod.Node).Zone() }
	for workload, movers := range moving {
		kept := map[string]bool{}
		for p := range v.PodsOf(workload) {
			// A pod on a draining node has its place already, which may be anywhere.
			if n := v.Nodes.Get(p.Node); n != nil && !leaving[n.Name] && v.DrainOn(n.Name) == nil {
				kept[n.Zone()] = true
			}
		}
		zones := maps.Clone(kept)
		for _, m := range movers {
			zones[zoneOf(m)] = true
			if zone := a.pins[m].zone; zone != "" {
				kept[zone] = true
			}
		}
		if len(zones) < 2 || workload.Kind == events.KindJob {
			continue
		}
		// All workloads lean toward the same zones, so that a small pool needs no third node.
		slices.SortStableFunc(movers, func(x, y *mover) int {
			return cmp.Or(weight[zoneOf(y)]-weight[zoneOf(x)], cmp.Compare(zoneOf(x), zoneOf(y)))
		})
		for _, m := range movers {
			zone, p := zoneOf(m), a.pins[m]
			needed := len(kept) < 2 && !kept[zone]
			wished := a.Careful && m.query.PrefersApart(corev1.LabelTopologyZone)
			if p.zone == "" && (needed || wished) && a.reachable(m, zone) {
				p.zone, kept[zone] = zone, true
				a.pins[m] = p
			}
		}
	}
}
