package live

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/coordination/v1/fake"
	clienttest "k8s.io/client-go/testing"
)

// replica wants a lease from an API server that it can be cut off from.
type replica struct {
	cut    chan bool
	active chan bool
	stop   context.CancelFunc
}

func newReplica(t *testing.T, name string, objects clienttest.ObjectTracker) *replica {
	r := &replica{cut: make(chan bool, 1), active: make(chan bool, 8)}
	api := &clienttest.Fake{}
	api.AddReactor("*", "*", func(clienttest.Action) (bool, runtime.Object, error) {
		return len(r.cut) > 0, nil, errors.New("no route")
	})
	api.AddReactor("*", "*", clienttest.ObjectReaction(objects))
	l := &leases{client: &fake.FakeCoordinationV1{Fake: api}, namespace: "replank", cluster: "default", identity: name, logger: quiet}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(t.Context())
	go func() {
		err := l.hold(ctx, Decider, func(ctx context.Context) error {
			r.active <- true
			<-ctx.Done()
			r.active <- false
			return ctx.Err()
		})
		if err != nil {
			t.Error(err)
		}
	}()
	return r
}

// The clock is virtual.
func TestOneReplicaWorksAndAnotherTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects := clienttest.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
		takesOver := func(from, to *replica, limit time.Duration) {
			t.Helper()
			began := time.Now()
			if <-to.active; time.Since(began) > limit || len(from.active) != 1 || <-from.active {
				t.Errorf("the standby took %s, or the holder had not stopped", time.Since(began))
			}
		}
		a := newReplica(t, "a", objects)
		<-a.active
		b := newReplica(t, "b", objects)
		select {
		case <-b.active:
			t.Fatal("both work")
		case <-time.After(time.Hour):
		}
		a.cut <- true
		takesOver(a, b, 15*time.Second)
		<-a.cut
		b.stop()
		takesOver(b, a, 3*time.Second)
	})
}
