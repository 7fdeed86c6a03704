package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// planDiff is what differs between two points of a log.
type planDiff struct {
	From    past.Point   `json:"from"`
	To      past.Point   `json:"to"`
	Nodes   []nodeDiff   `json:"nodes"`
	Objects []objectDiff `json:"objects"`
}

// nodeDiff is a node whose fate differs. A side is null where the node does not exist.
type nodeDiff struct {
	Node   string `json:"node"`
	Before *fate  `json:"before"`
	After  *fate  `json:"after"`
}

// fate says whether a node stays, is in the next wave, or is draining, and why.
type fate struct {
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	Object  string `json:"object,omitempty"`
	Message string `json:"message,omitempty"`
}

// objectDiff names the facts of a kind that differ.
type objectDiff struct {
	Kind    events.Kind `json:"kind"`
	Added   []string    `json:"added,omitempty"`
	Changed []string    `json:"changed,omitempty"`
	Removed []string    `json:"removed,omitempty"`
}

func diffPlans(from, to moment) planDiff {
	a, b := from.view(), to.view()
	diff := planDiff{From: past.Point{Seq: a.Seq(), Time: from.now}, To: past.Point{Seq: b.Seq(), Time: to.now}, Nodes: []nodeDiff{}, Objects: diffFacts(a, b)}
	before, after := fates(a, from), fates(b, to)
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if before[name].String() != after[name].String() {
			diff.Nodes = append(diff.Nodes, nodeDiff{name, before[name], after[name]})
		}
	}
	return diff
}

func fates(v *state.View, m moment) map[string]*fate {
	all, result := map[string]*fate{}, planOf(m.decide(v))
	for _, r := range result.Refusals {
		all[r.Node] = &fate{"stays", r.Reason, r.Object, r.Message}
	}
	for _, command := range result.Commands {
		for _, name := range command.Remove {
			all[name] = &fate{Verdict: "goes next", Reason: string(command.Reason)}
		}
	}
	for _, d := range v.Drains.All() {
		all[d.Node] = &fate{Verdict: "draining", Reason: string(d.Reason)}
	}
	return all
}

// String leaves out the message, whose numbers change all the time.
func (f *fate) String() string {
	if f == nil {
		return "-"
	}
	return fmt.Sprintf("%s (%s)", f.Verdict, strings.TrimSpace(f.Reason+" "+f.Object))
}

func diffFacts(before, after *state.View) []objectDiff {
	byKind := map[events.Kind]*objectDiff{}
	of := func(r events.Ref) *objectDiff {
		byKind[r.Kind] = cmp.Or(byKind[r.Kind], &objectDiff{Kind: r.Kind})
		return byKind[r.Kind]
	}
	for _, fact := range after.Facts() {
		if r := fact.Ref(); before.Get(r) == nil {
			of(r).Added = append(of(r).Added, r.Key)
		} else if events.Digest(before.Get(r)) != events.Digest(fact) {
			of(r).Changed = append(of(r).Changed, r.Key)
		}
	}
	for _, fact := range before.Facts() {
		if r := fact.Ref(); after.Get(r) == nil {
			of(r).Removed = append(of(r).Removed, r.Key)
		}
	}
	diffs := []objectDiff{}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		diffs = append(diffs, *byKind[kind])
	}
	return diffs
}

func (d planDiff) print(out io.Writer) error {
	p := newPage(out)
	p.row(fmt.Sprintf("From pack %d at %s to pack %d at %s.", d.From.Seq, past.Stamp(d.From.Time), d.To.Seq, past.Stamp(d.To.Time)))
	p.row()
	if len(d.Nodes) == 0 {
		p.row("No node's fate differs.")
	} else {
		p.row("NODE", "BEFORE", "AFTER")
	}
	for _, n := range d.Nodes {
		p.row(n.Node, n.Before.String(), n.After.String())
	}
	if len(d.Objects) > 0 {
		p.row()
		p.row("KIND", "ADDED", "CHANGED", "REMOVED")
	}
	some := func(keys []string) string {
		if len(keys) == 1 {
			return keys[0]
		}
		return fmt.Sprint(len(keys))
	}
	for _, o := range d.Objects {
		p.row(string(o.Kind), some(o.Added), some(o.Changed), some(o.Removed))
	}
	return p.Flush()
}
