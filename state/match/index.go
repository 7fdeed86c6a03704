// Package match links label selectors with the things that they select, in
// both directions, without comparing every pair.
package match

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Selector chooses things by namespace and labels.
type Selector struct {
	// Namespace is the only one selected. If it is empty, Namespaces decides.
	Namespace  string
	Namespaces func(name string) bool
	Labels     labels.Selector
}

// Matches reports whether the selector chooses a thing.
func (s Selector) Matches(namespace string, set map[string]string) bool {
	inScope := namespace == s.Namespace || s.Namespace == "" && s.Namespaces(namespace)
	return inScope && s.Labels.Matches(labels.Set(set))
}

// bucket is the things that have one label; with no key, a whole namespace; with nothing, all things.
type bucket struct{ namespace, key, value string }

type thing struct {
	namespace string
	labels    map[string]string
}

// Index holds selectors S and things T. What it returns is in no particular order.
type Index[S, T comparable] struct {
	things    map[bucket]map[T]*thing
	selectors map[bucket]map[S]Selector
	homes     map[S]bucket
}

// NewIndex returns an empty index.
func NewIndex[S, T comparable]() *Index[S, T] {
	return &Index[S, T]{things: map[bucket]map[T]*thing{}, selectors: map[bucket]map[S]Selector{}, homes: map[S]bucket{}}
}

func bucketsOf(namespace string, set map[string]string) []bucket {
	buckets := []bucket{{}, {namespace: namespace}}
	for key, value := range set {
		buckets = append(buckets, bucket{namespace, key, value})
	}
	return slices.Compact(buckets)
}

// AddThing returns the selectors that choose the thing.
func (ix *Index[S, T]) AddThing(id T, namespace string, set map[string]string) []S {
	var chosenBy []S
	t := &thing{namespace, set}
	for _, b := range bucketsOf(namespace, set) {
		put(ix.things, b, id, t)
		for s, selector := range ix.selectors[b] {
			if selector.Matches(namespace, set) {
				chosenBy = append(chosenBy, s)
			}
		}
	}
	return chosenBy
}

// RemoveThing forgets a thing.
func (ix *Index[S, T]) RemoveThing(id T) {
	if t := ix.things[bucket{}][id]; t != nil {
		for _, b := range bucketsOf(t.namespace, t.labels) {
			drop(ix.things, b, id)
		}
	}
}

// AddSelector returns the things that the selector chooses.
func (ix *Index[S, T]) AddSelector(id S, selector Selector) []T {
	home := bucket{namespace: selector.Namespace}
	requirements, _ := selector.Labels.Requirements()
	for _, r := range requirements {
		op, values := r.Operator(), r.ValuesUnsorted()
		if selector.Namespace == "" || len(values) != 1 || op != selection.Equals && op != selection.In {
			continue
		}
		if b := (bucket{selector.Namespace, r.Key(), values[0]}); len(ix.things[b]) <= len(ix.things[home]) {
			home = b
		}
	}
	ix.homes[id] = home
	put(ix.selectors, home, id, selector)
	chosen := slices.Collect(maps.Keys(ix.things[home]))
	return slices.DeleteFunc(chosen, func(t T) bool {
		found := ix.things[home][t]
		return !selector.Matches(found.namespace, found.labels)
	})
}

// RemoveSelector forgets a selector.
func (ix *Index[S, T]) RemoveSelector(id S) {
	drop(ix.selectors, ix.homes[id], id)
	delete(ix.homes, id)
}

func put[K comparable, V any](buckets map[bucket]map[K]V, b bucket, key K, value V) {
	if buckets[b] == nil {
		buckets[b] = map[K]V{}
	}
	buckets[b][key] = value
}

func drop[K comparable, V any](buckets map[bucket]map[K]V, b bucket, key K) {
	delete(buckets[b], key)
	if len(buckets[b]) == 0 {
		delete(buckets, b)
	}
}
