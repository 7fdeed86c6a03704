package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/past"
)

// Index finds entries.
type Index interface {
	// Find returns the entries that have any of the keys, each once and in order.
	Find(ctx context.Context, keys []Key) ([]Entry, error)
}

// Question asks for what happened to something between two points.
type Question struct {
	// Subject is empty for the course of every rollout.
	Subject Subject
	// Name is NAMESPACE/NAME for a pod or a workload, and POOL or POOL/REVISION for a rollout.
	Name     string
	From, To past.Point
}

// Ask returns the entries about something, and those that explain them wherever they lie, in order.
func Ask(ctx context.Context, index Index, q Question) ([]Entry, error) {
	keys, err := q.keys(ctx, index)
	if err != nil {
		return nil, err
	}
	found, err := index.Find(ctx, keys)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(e Entry) bool { return !q.covers(e) })
	answer, asked := found, map[Key]bool{}
	for len(found) > 0 {
		var causes []Key
		for _, e := range found {
			for _, key := range q.causesOf(e) {
				if !asked[key] {
					asked[key], causes = true, append(causes, key)
				}
			}
		}
		if found, err = index.Find(ctx, causes); err != nil {
			return nil, err
		}
		answer = append(answer, found...)
	}
	return Ordered(answer), nil
}

// Ordered sorts entries and drops repeats.
func Ordered(entries []Entry) []Entry {
	slices.SortFunc(entries, Compare)
	return slices.CompactFunc(entries, func(a, b Entry) bool { return Compare(a, b) == 0 })
}

// causesOf leaves out of a node's history the drains of the other nodes that its pods came from.
func (q Question) causesOf(e Entry) []Key {
	if q.Subject == Node && e.Landed == q.Name {
		return nil
	}
	return e.causes()
}

func (q Question) covers(e Entry) bool {
	started := e.Seq >= q.From.Seq && !e.Time.Before(q.From.Time)
	return started && q.To.Covers(e.Seq, e.Time)
}

func (q Question) keys(ctx context.Context, index Index) ([]Key, error) {
	name := q.Name
	switch slashes := strings.Count(name, "/"); {
	case q.Subject == "":
		return []Key{everyRollout}, nil
	case q.Subject == Rollout:
		span, err := FindRollout(ctx, index, name)
		return []Key{About(Rollout, span.Name)}, err
	case q.Subject != Pod && q.Subject != Workload:
	case slashes == 0:
		name = "default/" + name
	case slashes == 2:
		name = workloadName(name)
	}
	return []Key{About(q.Subject, name)}, nil
}

// Span is the packs of one rollout: from the change that caused it to the last thing that came of it.
type Span struct {
	Name, Pool  string
	First, Last events.Seq
}

// FindRollout takes POOL/REVISION, or POOL for its latest rollout.
func FindRollout(ctx context.Context, index Index, name string) (Span, error) {
	starts, err := index.Find(ctx, []Key{everyRollout})
	if err != nil {
		return Span{}, err
	}
	var known []string
	for _, start := range slices.Backward(starts) {
		if start.Rollout == name || start.Pool == name {
			return spanOf(ctx, index, start)
		}
		known = append(known, start.Rollout)
	}
	if len(known) == 0 {
		return Span{}, fmt.Errorf("no rollout starts in this log, so neither does %s", name)
	}
	const shown = 10
	return Span{}, fmt.Errorf("the log has no rollout %s; the latest are %s", name, strings.Join(known[:min(len(known), shown)], ", "))
}

func spanOf(ctx context.Context, index Index, start Entry) (Span, error) {
	entries, err := index.Find(ctx, []Key{About(Pool, start.Pool)})
	if err != nil {
		return Span{}, err
	}
	span := Span{Name: start.Rollout, Pool: start.Pool}
	commands, nodes := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		early := Compare(e, start) < 0
		switch ours := e.Rollout == start.Rollout; {
		case early && e.Type == RolloutFinished && ours: // a pool can come back to a revision
			span.First = 0
		case ours && span.First == 0:
			span.First = e.Seq
		}
		if early {
			continue
		}
		// The last nodes go after the rollout has finished.
		if e.Rollout == start.Rollout || commands[e.Command] || e.Type == NodeGone && nodes[e.Node] {
			span.Last = e.Seq
			if e.Command != "" {
				commands[e.Command] = true
			}
			nodes[e.Node] = nodes[e.Node] || e.Type == DrainAdmitted || e.Type == LaunchWithdrawn
		}
	}
	return span, nil
}

// List is an Index in memory. Its entries are in order.
type List []Entry

// Find looks at every entry.
func (l List) Find(_ context.Context, keys []Key) ([]Entry, error) {
	var found []Entry
	if len(keys) == 0 {
		return nil, nil
	}
	wanted := setOf(keys)
	for i := range l {
		if wanted.hasAny(l[i].Keys()) {
			found = append(found, l[i])
		}
	}
	return found, nil
}

// Read makes the index of a log that has none, by folding all of it.
func Read(ctx context.Context, log past.Log) (List, error) {
	r, err := past.Open(ctx, log, past.Point{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var list List
	for pack := range r.Until(past.End) {
		list = append(list, Narrate(r.View, pack)...)
	}
	return list, r.Err()
}

type keySet map[Key]bool

func setOf(keys []Key) keySet {
	set := make(keySet, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

func (s keySet) hasAny(keys []Key) bool {
	return slices.ContainsFunc(keys, func(key Key) bool { return s[key] })
}
