// Package actuate carries out commands. It owns every write to the cluster.
//
// Each step records its intent, acts, and records the outcome, and may safely
// run twice or late. The log is a delayed view, so a step that cannot be undone
// reads the cluster again first.
package actuate

import (
	"context"
	"errors"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// Cluster is a real or a simulated cluster. Its methods may be called concurrently.
type Cluster interface {
	Reader
	Writer
}

// Reader asks the API server itself, never a cache.
type Reader interface {
	// ReadNode returns nil, and no error, if the node is gone. The version is its resourceVersion.
	ReadNode(ctx context.Context, name string) (node *events.Node, version string, err error)
	// ReadPods returns the unfinished pods on a node, and each one's resourceVersion by UID.
	ReadPods(ctx context.Context, node string) (pods []*events.Pod, versions map[string]string, err error)
	// ReadClaim returns nil, and no error, if the claim is gone.
	ReadClaim(ctx context.Context, name string) (claim *events.NodeClaim, version string, err error)
	// ReadPool returns a pool and its class, each nil if it is gone, and every policy.
	ReadPool(ctx context.Context, name string) (*events.NodePool, *events.NodeClass, []*events.Policy, error)
}

// Writer changes the cluster. A write with a UID and a version takes effect
// only on that version of that object, and otherwise returns ErrChanged.
type Writer interface {
	// CreateClaim builds a NodeClaim from the pool's present template. It
	// returns nil if this command's claim exists already, ErrChanged if the
	// pool is not settled, and ErrRefused if the claim can never be created.
	CreateClaim(ctx context.Context, launch *events.LaunchOrdered) error
	// DeleteClaim returns nil if the claim is gone already.
	DeleteClaim(ctx context.Context, claim Exact) error
	// SetMarks makes our taints, annotation and label on a node equal to marks, and touches nothing else.
	SetMarks(ctx context.Context, node Exact, marks events.Marks) error
	// Evict uses the Eviction API, once. It returns ErrRefused if a PDB forbids it, and ErrChanged if the pod is gone.
	Evict(ctx context.Context, pod Exact) error
	// DeletePod bypasses PDBs, with the pod's own grace period. Only a policy's deadline leads here.
	DeletePod(ctx context.Context, pod Exact) error
	// Surge releases a pod from its ReplicaSet, which then makes a successor.
	Surge(ctx context.Context, pod Exact) error
	// Unsurge gives a released pod back to its ReplicaSet.
	Unsurge(ctx context.Context, pod Exact) error
	// Touch changes a pod's version and nothing else, so that a write that was prepared for this version fails.
	Touch(ctx context.Context, pod Exact) error
	// SetStatus replaces a policy's status.
	SetStatus(ctx context.Context, name string, status policy.Status) error
	// Announce sends a Kubernetes Event.
	Announce(ctx context.Context, notice Notice) error
}

// Exact names one version of one object.
type Exact struct {
	// Key is "name" or "namespace/name".
	Key     string
	UID     string
	Version string
}

// Notice is a Kubernetes Event about a Node, Pod, NodeClaim, NodePool or DisruptionPolicy.
type Notice struct {
	Object  events.Ref
	UID     string
	Warning bool
	Reason  string
	Message string
}

var (
	// ErrChanged means that the object is not as it was read. The step is tried again.
	ErrChanged = errors.New("the object has changed")
	// ErrRefused means that the API server understood the write and said no.
	ErrRefused = errors.New("refused")
)
