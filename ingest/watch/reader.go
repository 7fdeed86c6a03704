package watch

import (
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/trim"
)

// Reader asks the API server itself, never a cache, and trims what it gets as Run does.
type Reader struct{ client *cluster.Client }

// NewReader does not contact the server.
func NewReader(config *rest.Config) (*Reader, error) {
	client, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	return &Reader{client}, nil
}

func get[F events.Fact](ctx context.Context, r *Reader, kind *trim.Kind, name string) (F, string, error) {
	object, err := r.client.Get(ctx, kind, name)
	fact, _ := object.Fact.(F)
	return fact, object.Version, err
}

// ReadNode returns nil, and no error, if the node is gone. The version is its resourceVersion.
func (r *Reader) ReadNode(ctx context.Context, name string) (*events.Node, string, error) {
	return get[*events.Node](ctx, r, trim.Nodes, name)
}

// ReadClaim returns nil, and no error, if the claim is gone.
func (r *Reader) ReadClaim(ctx context.Context, name string) (*events.NodeClaim, string, error) {
	return get[*events.NodeClaim](ctx, r, trim.NodeClaims, name)
}

// ReadPods returns the unfinished pods on a node, and each one's resourceVersion by UID.
func (r *Reader) ReadPods(ctx context.Context, node string) ([]*events.Pod, map[string]string, error) {
	objects, _, err := r.client.List(ctx, trim.Pods, fields.OneTermEqualSelector("spec.nodeName", node).String())
	if err != nil {
		return nil, nil, err
	}
	var pods []*events.Pod
	versions := make(map[string]string, len(objects))
	for _, object := range objects {
		if pod, ok := object.Fact.(*events.Pod); ok {
			pods = append(pods, pod)
			versions[pod.UID] = object.Version
		}
	}
	return pods, versions, nil
}

// ReadPool returns a pool and its class, each nil if it is gone, and every policy.
func (r *Reader) ReadPool(ctx context.Context, name string) (pool *events.NodePool, class *events.NodeClass, policies []*events.Policy, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if pool, _, err = get[*events.NodePool](ctx, r, trim.NodePools, name); pool == nil {
			return err
		}
		if kind := trim.ClassKind(pool); kind != nil {
			class, _, err = get[*events.NodeClass](ctx, r, kind, pool.Class)
		}
		return err
	})
	group.Go(func() error {
		objects, _, err := r.client.List(ctx, trim.Policies, "")
		for _, object := range objects {
			if policy, ok := object.Fact.(*events.Policy); ok {
				policies = append(policies, policy)
			}
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, nil, nil, err
	}
	return pool, class, policies, nil
}
