package watch

import (
	"maps"
	"slices"

	"github.com/replank/replank/events"
)

// ledger is what the log holds. Its methods return the events that bring the
// log to a new state, and assume that they will be appended.
type ledger map[events.Kind]map[string]entry

// entry compares by digest, which does not tell a fact from its copy that was read back from the log.
type entry struct {
	fact   events.Fact
	digest string
}

func newLedger(known []events.Fact) ledger {
	l := ledger{}
	for _, fact := range known {
		l.put(nil, fact)
	}
	return l
}

func (l ledger) get(ref events.Ref) events.Fact { return l[ref.Kind][ref.Key].fact }

func (l ledger) put(out []events.Event, fact events.Fact) []events.Event {
	ref := fact.Ref()
	old := l[ref.Kind][ref.Key]
	if old.fact == fact {
		return out
	}
	if l[ref.Kind] == nil {
		l[ref.Kind] = map[string]entry{}
	}
	now := entry{fact, events.Digest(fact)}
	l[ref.Kind][ref.Key] = now
	if now.digest == old.digest {
		return out
	}
	return append(out, fact)
}

func (l ledger) remove(out []events.Event, ref events.Ref) []events.Event {
	if l.get(ref) == nil {
		return out
	}
	delete(l[ref.Kind], ref.Key)
	return append(out, &events.ObjectDeleted{Object: ref})
}

// replace makes these the only facts of their kind.
func (l ledger) replace(out []events.Event, kind events.Kind, facts []events.Fact) []events.Event {
	for _, fact := range facts {
		out = l.put(out, fact)
	}
	return l.keepOnly(out, kind, facts)
}

func (l ledger) keepOnly(out []events.Event, kind events.Kind, facts []events.Fact) []events.Event {
	if len(l[kind]) == len(facts) {
		return out // each of them has been put
	}
	gone := maps.Clone(l[kind])
	for _, fact := range facts {
		delete(gone, fact.Ref().Key)
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		out = l.remove(out, events.Ref{Kind: kind, Key: key})
	}
	return out
}

// factsOf returns the facts of a kind, in no order.
func factsOf[F events.Fact](l ledger, kind events.Kind) []F {
	facts := make([]F, 0, len(l[kind]))
	for _, e := range l[kind] {
		if fact, ok := e.fact.(F); ok {
			facts = append(facts, fact)
		}
	}
	return facts
}
