package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/replank/replank/events"
)

// Mount is a volume as scheduling sees it.
type Mount struct {
	// Unknown says that the claim or its volume is missing or unbound, so no node can be promised.
	Unknown  bool
	Driver   string
	Affinity *corev1.NodeSelector
	// Local data is on one machine, and Shared data can be mounted by several.
	Local, Shared bool
	// Exclusive data can be mounted by only one pod.
	Exclusive bool
}

type mount struct {
	Mount
	claim    string // empty for a volume still to be made
	selector *nodeaffinity.LazyErrorNodeSelector
}

func (c *Cluster) mounts(p Pod) []mount {
	var all []mount
	for i, claim := range p.Claims {
		if !slices.Contains(p.Claims[:i], claim) {
			all = append(all, mount{Mount: c.world.Mount(claim), claim: claim})
		}
	}
	for _, class := range p.Shape.Ephemeral {
		all = append(all, mount{Mount: c.world.NewMount(class)})
	}
	for i, m := range all {
		if m.Affinity != nil {
			all[i].selector = nodeaffinity.NewLazyErrorNodeSelector(m.Affinity)
		}
	}
	return all
}

func (m mount) reaches(n *Node) bool {
	if m.Unknown || m.selector == nil {
		return !m.Unknown
	}
	matches, _ := m.selector.Match(n.object) // terms that do not parse match nothing
	return matches
}

// attaches checks attach limits. It is stricter than the scheduler in two
// ways, each of which would leave a bound pod unable to start: the driver must
// have registered, and an unshared volume must not be in use on a node that stays.
func (q *Query) attaches(n *Node) Misfit {
	for _, m := range q.mounts {
		for user := range q.cluster.mounted[m.claim] {
			if (m.Exclusive || user != n && !m.Shared) && !user.Marks.Draining {
				return VolumeElsewhere
			}
		}
	}
	for driver, needs := range q.Attachments(n) {
		if q.cluster.FreeAttachments(n, driver) < needs {
			return VolumeLimit
		}
	}
	return Fits
}

// Attachments counts by driver the volumes that the pod would add to a node, which may be nil.
func (q *Query) Attachments(n *Node) map[string]int {
	var needs map[string]int
	for _, m := range q.mounts {
		if m.Driver != "" && (n == nil || n.claims[m.claim] == 0) {
			if needs == nil {
				needs = map[string]int{}
			}
			needs[m.Driver]++
		}
	}
	return needs
}

// FreeAttachments is how many more volumes of a driver a node can take.
func (c *Cluster) FreeAttachments(n *Node, driver string) int {
	free, known := c.world.DriverLimit(driver)
	if !known {
		return events.NoAttachLimit
	}
	if !n.Planned {
		free = c.world.Drivers(n.Name)[driver]
	}
	for claim := range n.claims {
		if c.world.Mount(claim).Driver == driver {
			free--
		}
	}
	for s, pods := range n.pods {
		for _, class := range s.Ephemeral {
			if c.world.NewMount(class).Driver == driver {
				free -= pods.all
			}
		}
	}
	return free
}
