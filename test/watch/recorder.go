package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// A Recorder collects a [History].
//
// Each kind has its own watch, and watches overtake one another. All kinds live
// in one etcd, though, so sorting by resourceVersion restores the true order.
type Recorder struct {
	initial []client.Object

	mu      sync.Mutex
	changes []revision
	err     error
}

type revision struct {
	number uint64
	Change
}

// Record follows a pool's nodes and a namespace's workloads until ctx ends.
// Start it while they are at rest: the kinds are listed one after another.
func Record(ctx context.Context, c client.WithWatch, pool, namespace string) (*Recorder, error) {
	r := &Recorder{}
	inPool, inNamespace := client.MatchingLabels{karpv1.NodePoolLabelKey: pool}, client.InNamespace(namespace)
	for list, scope := range map[client.ObjectList]client.ListOption{
		&corev1.NodeList{}:                  inPool,
		&karpv1.NodeClaimList{}:             inPool,
		&corev1.PodList{}:                   inNamespace,
		&appsv1.DeploymentList{}:            inNamespace,
		&policyv1.PodDisruptionBudgetList{}: inNamespace,
	} {
		if err := r.follow(ctx, c, list, scope); err != nil {
			return nil, fmt.Errorf("watch %T: %w", list, err)
		}
	}
	return r, nil
}

func (r *Recorder) follow(ctx context.Context, c client.WithWatch, list client.ObjectList, scope client.ListOption) error {
	if err := c.List(ctx, list, scope); err != nil {
		return err
	}
	if err := meta.EachListItem(list, func(o runtime.Object) error {
		r.initial = append(r.initial, o.(client.Object))
		return nil
	}); err != nil {
		return err
	}
	// Unlike an informer, this never papers over a gap by listing again.
	w, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (apiwatch.Interface, error) {
			return c.Watch(ctx, list, scope, &client.ListOptions{Raw: &o})
		},
	})
	if err != nil {
		return err
	}
	go func() {
		for event := range w.ResultChan() {
			r.add(event)
		}
	}()
	return nil
}

func (r *Recorder) add(event apiwatch.Event) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	object, ok := event.Object.(client.Object)
	if !ok {
		r.err = fmt.Errorf("the history has a gap: %v", event.Object)
		return
	}
	number, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	if err != nil {
		r.err = fmt.Errorf("order the change to %s: %w", object.GetName(), err)
		return
	}
	r.changes = append(r.changes, revision{number, Change{At: now, Object: object, Gone: event.Type == apiwatch.Deleted}})
}

// History returns what has arrived so far. While the pool is changing, its last
// moments may lack a change that a slower watch has yet to deliver.
func (r *Recorder) History() (History, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortFunc(r.changes, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	h := History{Initial: r.initial}
	for _, c := range r.changes {
		h.Changes = append(h.Changes, c.Change)
	}
	return h, r.err
}
