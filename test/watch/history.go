// Package watch checks Replank's promises from the outside. It records what the
// API server says about one pool, then replays that history against [Rules].
//
// It shares no code with the product: it knows the public names of a taint and
// a few marks, and works out everything else from Kubernetes' own objects.
package watch

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A History is a starting state and every change since, in the order in which
// etcd committed them. It holds Nodes, NodeClaims, Pods, Deployments and PDBs,
// the last three from one namespace.
type History struct {
	Initial []client.Object
	Changes []Change
}

// A Change is a new version of an object, or its last if Gone is set.
type Change struct {
	At     time.Time // when the watch delivered it
	Object client.Object
	Gone   bool
}
