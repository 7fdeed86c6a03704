package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/replank/replank/events"
)

// stored is a pointer to an object's struct.
type stored[T any] interface {
	*T
	events.Object
}

// Table holds the objects of one kind. Only the fold writes to it.
type Table[T any, P stored[T]] struct {
	rows map[string]P
	// keys and sorted are in order, or nil when they must be made again.
	keys   []string
	sorted []P
	// unread counts the objects added or deleted since anyone asked for the order.
	unread int
	// changed keeps the view's indexes in step. Either argument may be nil.
	changed func(before, after P)
}

// Get returns nil if there is no such object.
func (t *Table[T, P]) Get(key string) P { return t.rows[key] }

// Len is the number of objects.
func (t *Table[T, P]) Len() int { return len(t.rows) }

// All returns the objects by key. The caller must not change the slice. If
// the table changes meanwhile, the slice keeps its length and its keys.
func (t *Table[T, P]) All() []P {
	if t.unread = 0; t.keys == nil {
		t.keys = slices.Sorted(maps.Keys(t.rows))
		t.sorted = make([]P, len(t.keys))
		for i, key := range t.keys {
			t.sorted[i] = t.rows[key]
		}
	}
	return t.sorted
}

// maxUnread is where keeping the order costs more than sorting afresh when it is next wanted.
const maxUnread = 64

func (t *Table[T, P]) reorder(key string, before, after P) {
	i, _ := slices.BinarySearch(t.keys, key)
	switch {
	case t.keys == nil:
	case before != nil && after != nil:
		t.sorted[i] = after
	case t.unread >= maxUnread:
		t.keys, t.sorted = nil, nil
	case after != nil:
		t.keys, t.sorted = slices.Insert(t.keys, i, key), slices.Concat(t.sorted[:i], []P{after}, t.sorted[i:])
		t.unread++
	default:
		t.keys, t.sorted = slices.Delete(t.keys, i, i+1), slices.Concat(t.sorted[:i], t.sorted[i+1:])
		t.unread++
	}
}

// table is a Table of any kind.
type table interface {
	blank() events.Object
	get(key string) events.Object
	// set stores an object, or deletes the key if it is nil.
	set(key string, object events.Object)
	objects() []events.Object
}

func (*Table[T, P]) blank() events.Object { return P(new(T)) }

func (t *Table[T, P]) get(key string) events.Object {
	if row := t.rows[key]; row != nil {
		return row
	}
	return nil
}

func (t *Table[T, P]) set(key string, object events.Object) {
	before := t.rows[key]
	after, _ := object.(P)
	switch {
	case after != nil:
		if t.rows == nil {
			t.rows = map[string]P{}
		}
		t.rows[key] = after
	case before != nil:
		delete(t.rows, key)
	default:
		return
	}
	t.reorder(key, before, after)
	if t.changed != nil {
		t.changed(before, after)
	}
}

func (t *Table[T, P]) objects() []events.Object {
	all := make([]events.Object, 0, len(t.rows))
	for _, row := range t.All() {
		all = append(all, row)
	}
	return all
}

// index groups objects under a second key. Each group is sorted by the objects' own keys.
type index[K comparable, P events.Object] map[K][]P

// update moves an object between groups. keyOf returns the zero key for one that is in none.
func update[K comparable, T any, P stored[T]](ix index[K, P], before, after P, keyOf func(P) K) {
	var none K
	if before != nil {
		if k := keyOf(before); k != none {
			i := ix.search(k, before)
			if after != nil && keyOf(after) == k {
				ix[k][i] = after
				return
			}
			if ix[k] = slices.Delete(ix[k], i, i+1); len(ix[k]) == 0 {
				delete(ix, k)
			}
		}
	}
	if after != nil {
		if k := keyOf(after); k != none {
			ix[k] = slices.Insert(ix[k], ix.search(k, after), after)
		}
	}
}

func (ix index[K, P]) search(k K, object P) int {
	i, _ := slices.BinarySearchFunc(ix[k], object.Ref().Key, func(o P, key string) int { return strings.Compare(o.Ref().Key, key) })
	return i
}

// first returns the first object of a group, or nil.
func (ix index[K, P]) first(k K) (object P) {
	if group := ix[k]; len(group) > 0 {
		return group[0]
	}
	return object
}
