package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/trim"
)

const (
	firstRetry = 200 * time.Millisecond
	lastRetry  = 30 * time.Second
	// crdPoll is how often an optional CRD that is absent is looked for.
	crdPoll = 30 * time.Second
)

// informer follows one kind. It drives client-go's Reflector itself, because a
// shared informer retries in silence and cannot say when a relist has been
// delivered, and because it would hold a whole list untrimmed.
type informer struct {
	kind   *trim.Kind
	client *cluster.Client
	inbox  *inbox
	logger *slog.Logger
}

func (in *informer) run(ctx context.Context) {
	fresh := wait.Backoff{Duration: firstRetry, Factor: 2, Jitter: 0.2, Steps: 1 << 30, Cap: lastRetry}
	backoff := fresh
	for ctx.Err() == nil {
		began := time.Now()
		err := in.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > lastRetry {
			backoff = fresh
		}
		if err == nil {
			in.inbox.setProblem(in.kind, listing)
		} else {
			in.logger.Debug("watch failed", "kind", in.kind.String(), "error", err)
			in.inbox.setProblem(in.kind, err.Error())
		}
		sleep(ctx, backoff.Step())
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// follow lists, then watches for as long as the server keeps the history. It returns nil if it is time to list again.
func (in *informer) follow(ctx context.Context) error {
	if in.kind.Optional {
		if served, err := in.client.Serves(ctx, in.kind); err != nil {
			return err
		} else if !served {
			in.awaitCRD(ctx)
			return nil
		}
	}
	a := &attempt{informer: in}
	reflector := cache.NewReflectorWithOptions(a, nil, a, cache.ReflectorOptions{Name: "replank", TypeDescription: in.kind.String()})
	if err := reflector.ListAndWatchWithContext(ctx); errors.Is(err, errFailed) {
		return a.err
	} else if err != nil {
		return err
	}
	return nil
}

func (in *informer) awaitCRD(ctx context.Context) {
	in.inbox.replace(in.kind, nil)
	in.inbox.setProblem(in.kind, "")
	for ctx.Err() == nil {
		sleep(ctx, crdPoll)
		// An unreachable server is for the other kinds to report.
		if served, _ := in.client.Serves(ctx, in.kind); served {
			return
		}
	}
}

// errFailed hides a request's error from the Reflector, which would retry some kinds of error in silence.
var errFailed = errors.New("the request failed")

// attempt is the Reflector's source and its store, from one list to the next.
type attempt struct {
	*informer
	err error
}

var (
	_ cache.ListerWatcherWithContext = (*attempt)(nil)
	_ cache.ReflectorStore           = (*attempt)(nil)
)

// IsWatchListSemanticsUnSupported asks for paged lists, which every server and etcd can give.
func (*attempt) IsWatchListSemanticsUnSupported() bool { return true }

// listed carries a whole trimmed list through the Reflector as one item.
type listed struct{ objects []trim.Object }

func (*listed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (l *listed) DeepCopyObject() runtime.Object { return l }

func (a *attempt) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	objects, version, err := a.client.List(ctx, a.kind, "")
	if err != nil {
		a.err = err
		return nil, errFailed
	}
	return &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: version}, Items: []runtime.Object{&listed{objects}}}, nil
}

func (a *attempt) WatchWithContext(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	w, err := a.client.Watch(ctx, a.kind, options)
	if err != nil {
		a.err = err
		return nil, errFailed
	}
	// Only now: a list that nothing follows up is stale at once.
	a.inbox.setProblem(a.kind, "")
	return w, nil
}

// List and Watch complete cache.ListerWatcher. The Reflector prefers the forms with a context.
func (a *attempt) List(options metav1.ListOptions) (runtime.Object, error) {
	return a.ListWithContext(context.Background(), options)
}

func (a *attempt) Watch(options metav1.ListOptions) (apiwatch.Interface, error) {
	return a.WatchWithContext(context.Background(), options)
}

func (a *attempt) Replace(items []any, _ string) error {
	for _, item := range items {
		list, ok := item.(*listed)
		if !ok {
			return fmt.Errorf("got a %T in place of a list of %s", item, a.kind)
		}
		a.inbox.replace(a.kind, list.objects)
	}
	return nil
}

func (a *attempt) Add(item any) error    { return a.deliver(item, false) }
func (a *attempt) Update(item any) error { return a.deliver(item, false) }
func (a *attempt) Delete(item any) error { return a.deliver(item, true) }
func (*attempt) Resync() error           { return nil }

func (a *attempt) deliver(item any, deleted bool) error {
	whole, ok := item.(runtime.Object)
	if !ok {
		return fmt.Errorf("got a %T in place of one of %s", item, a.kind)
	}
	object, err := cluster.Trim(a.kind, whole)
	if err != nil {
		return err
	}
	if deleted {
		object.Fact, object.Class = nil, nil
	}
	a.inbox.change(object)
	return nil
}
