// Package catalog says which instance types each node class would launch, with
// which labels, room and prices.
//
// EC2's types go through the resolver of Karpenter's AWS provider, so labels
// and allocatable are the ones that Karpenter itself counts on. Equal input
// gives equal facts, whatever its order.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

// Cluster is the part of a cluster that decides which types matter.
type Cluster struct {
	Classes []*trim.Class
	Pools   []*events.NodePool
	Nodes   []*events.Node
	Claims  []*events.NodeClaim
}

// Add keeps the object if it is of such a kind.
func (c *Cluster) Add(object trim.Object) {
	switch fact := object.Fact.(type) {
	case *events.NodeClass:
		c.Classes = append(c.Classes, object.Class)
	case *events.NodePool:
		c.Pools = append(c.Pools, fact)
	case *events.Node:
		c.Nodes = append(c.Nodes, fact)
	case *events.NodeClaim:
		c.Claims = append(c.Claims, fact)
	}
}

// Entry is one node class and its types, in order of name.
type Entry struct {
	Class *events.NodeClass
	Types []*events.InstanceType
	// Unknown names the types that nodes have and the catalog has no price for.
	// Their facts offer nothing, and price those nodes at zero.
	Unknown []string
	// Missing says that a pool names the class, and there is none.
	Missing bool
}

// Catalog makes InstanceType facts. It is not safe for concurrent use.
type Catalog struct {
	file   []fileType
	market *Market
	// kept is, by class, what an earlier run learnt from EC2. It serves until EC2 answers again.
	kept  map[string]keptClass
	cache map[string]*cached
}

// cached spares the work for a class whose input has not changed.
type cached struct {
	specDigest, demandDigest string
	resolver                 *resolver
	entry                    Entry
}

// Open reads a file in the format of Karpenter's kwok provider. With no path it gives the built-in EC2 catalog.
func Open(path string) (*Catalog, error) {
	c := &Catalog{market: &Market{}}
	if path == "" {
		return c, nil
	}
	var err error
	if c.file, err = readFile(path); err != nil {
		return nil, fmt.Errorf("catalog %s: %w; --catalog takes the JSON of the kwok provider's --instance-types-file-path", path, err)
	}
	return c, nil
}

// SetMarket replaces the built-in EC2 catalog with what a region offers now.
func (c *Catalog) SetMarket(market *Market) {
	if market.Types != nil {
		c.kept = nil
	}
	c.market, c.cache = market, nil
}

// Entries returns an entry for each class, in order of name. It takes time in
// proportion to the nodes, and returns the same pointers while nothing that matters changes.
func (c *Catalog) Entries(cluster *Cluster) []Entry {
	demands := demandsOf(cluster)
	entries := make([]Entry, 0, len(demands))
	cache := make(map[string]*cached, len(demands))
	for _, name := range slices.Sorted(maps.Keys(demands)) {
		d := demands[name]
		now := cmp.Or(c.cache[name], &cached{})
		if digest := events.Digest(d.Class.Spec) + d.Class.Fact.APIKind; digest != now.specDigest {
			now = &cached{specDigest: digest, resolver: newResolver(d.Class)}
		}
		if digest := events.Digest(d); digest != now.demandDigest {
			now.demandDigest, now.entry = digest, c.entry(d, now.resolver)
		}
		cache[name] = now
		entries = append(entries, now.entry)
	}
	c.cache = cache
	return entries
}

// candidate is a type with everything on offer for a class, before its pools have had their say.
type candidate struct {
	events.InstanceType
	// estimated marks the offerings whose price is a stand-in, by index.
	estimated []bool
}

func (c *candidate) offer(offering events.Offering, estimated bool) {
	c.Offerings = append(c.Offerings, offering)
	c.estimated = append(c.estimated, estimated)
}

func (c *Catalog) entry(d *demand, r *resolver) Entry {
	entry := Entry{Class: d.Class.Fact, Missing: d.Missing}
	var candidates []*candidate
	if c.file != nil {
		candidates = fromFile(c.file, d, r)
	} else {
		candidates = c.kept[d.Class.Fact.Name].restore(fromMarket(c.market, d, r), d)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Running)) {
		i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.Name == name })
		if i < 0 {
			i, candidates = len(candidates), append(candidates, &candidate{InstanceType: events.InstanceType{Name: name}})
		}
		if !d.priceRunning(candidates[i]) {
			entry.Unknown = append(entry.Unknown, name)
		}
	}
	for _, candidate := range candidates {
		if fact := d.narrow(candidate); fact != nil {
			entry.Types = append(entry.Types, fact)
		}
	}
	slices.SortFunc(entry.Types, func(a, b *events.InstanceType) int { return cmp.Compare(a.Name, b.Name) })
	return entry
}
