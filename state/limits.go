package state

import (
	"maps"

	"github.com/replank/replank/events"
)

// Limits is how much of its spec.limits each pool has left, by pool and
// resource. Karpenter does not enforce limits on claims that it did not make.
type Limits map[string]map[string]int64

// Clone returns a copy that can be changed.
func (l Limits) Clone() Limits {
	clone := make(Limits, len(l))
	for pool, left := range l {
		clone[pool] = maps.Clone(left)
	}
	return clone
}

func amount(capacity events.Resources, resource string) int64 {
	switch resource {
	case "nodes":
		return 1
	case "cpu":
		return capacity.MilliCPU
	case "memory":
		return capacity.Memory
	case "pods":
		return capacity.Pods
	case "ephemeral-storage":
		return capacity.Storage
	}
	return capacity.Extended[resource]
}

// Allows reports whether a pool may have one more node of this capacity.
func (l Limits) Allows(pool string, capacity events.Resources) bool {
	for resource, left := range l[pool] {
		if n := amount(capacity, resource); n > 0 && n > left {
			return false
		}
	}
	return true
}

// Take counts one more node.
func (l Limits) Take(pool string, capacity events.Resources) { l.add(pool, capacity, -1) }

// Release counts one node less.
func (l Limits) Release(pool string, capacity events.Resources) { l.add(pool, capacity, 1) }

func (l Limits) add(pool string, capacity events.Resources, sign int64) {
	for resource := range l[pool] {
		l[pool][resource] += sign * amount(capacity, resource)
	}
}

// Holds reports whether a node could launch with another capacity than planned and keep its pool within limits.
func (l Limits) Holds(pool string, capacity, planned events.Resources) bool {
	for resource, left := range l[pool] {
		if amount(capacity, resource) > max(left, amount(planned, resource)) {
			return false
		}
	}
	return true
}
