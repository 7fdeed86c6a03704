package watch

import (
	"maps"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/aws"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/gates"
	"github.com/replank/replank/ingest/trim"
)

// fleetKinds decide which types, images and gates matter. A change to one of
// them costs a pass over the nodes; a change to a pod costs none.
var fleetKinds = []*trim.Kind{trim.NodePools, trim.NodeClaims, trim.Nodes, trim.EC2NodeClasses, trim.KWOKNodeClasses, trim.Policies}

func (e *emitter) knowsFleet() bool {
	return !slices.ContainsFunc(fleetKinds, func(kind *trim.Kind) bool { return !e.listed[kind] })
}

func (e *emitter) fleet() *catalog.Cluster {
	return &catalog.Cluster{
		Classes: slices.Collect(maps.Values(e.classes)),
		Pools:   factsOf[*events.NodePool](e.ledger, events.KindNodePool),
		Nodes:   factsOf[*events.Node](e.ledger, events.KindNode),
		Claims:  factsOf[*events.NodeClaim](e.ledger, events.KindNodeClaim),
	}
}

// derive brings the classes and their types up to date. The types go first: if
// the records span packs, a class's new revision is never seen with its old images.
func (e *emitter) derive(out []events.Event) []events.Event {
	entries := e.catalog.Entries(e.fleet())
	var types, classes []events.Fact
	for _, entry := range entries {
		for _, t := range entry.Types {
			types = append(types, t)
		}
	}
	out = e.ledger.replace(out, events.KindInstanceType, types)
	for _, entry := range entries {
		class := entry.Class
		if old, ok := e.ledger.get(class.Ref()).(*events.NodeClass); ok && !entry.Missing && !sameImages(old.Images, class.Images) {
			out = append(out, &events.ImageChanged{Class: class.Name, From: old.Images, To: class.Images})
		}
		out = e.ledger.put(out, class)
		classes = append(classes, class)
	}
	return e.ledger.keepOnly(out, events.KindNodeClass, classes)
}

func sameImages(a, b []events.Image) bool {
	return slices.EqualFunc(a, b, func(x, y events.Image) bool { return x.ID == y.ID })
}

func (e *emitter) tellWatchers() {
	fleet := e.fleet()
	if e.aws != nil {
		e.aws.Want(aws.WantedBy(fleet))
	}
	e.gates.Want(gates.WantedBy(factsOf[*events.Policy](e.ledger, events.KindPolicy), fleet.Pools, fleet.Nodes, fleet.Claims))
}
