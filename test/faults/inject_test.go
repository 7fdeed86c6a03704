package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

var (
	errInjected = errors.New("injected fault")
	errCrash    = errors.New("injected crash")
)

// call makes a call that may fail or crash before it, or after it has taken effect, or come late from a paused worker.
func (r *run) call(do func() error) error {
	if !r.chance(r.rate) {
		return do()
	}
	switch r.random.IntN(6) {
	case 0:
		return errInjected
	case 1:
		panic(errCrash)
	case 2:
		_ = do()
		return errInjected
	case 3:
		_ = do()
		panic(errCrash)
	}
	r.pause()
	return do()
}

// pause holds a worker in mid-call while the world and its rivals go on.
func (r *run) pause() {
	if r.paused {
		return
	}
	r.paused = true
	defer r.checker.Paused()
	deciders, actuators := r.deciders, r.actuators
	r.restart(0)
	r.restart(1)
	for until := r.world.Now().Add(time.Duration(r.random.IntN(15)) * time.Second); r.world.Now().Before(until); {
		r.tick()
	}
	r.deciders, r.actuators, r.paused = deciders, actuators, false
}

type faultyLog struct{ *run }

func (l faultyLog) Read(read func(*state.View)) { l.memory.Read(read) }

// Append may store only a prefix, as when a writer dies between packs. It may store outcomes twice.
func (l faultyLog) Append(ctx context.Context, lane events.Lane, after events.Seq, records []events.Record) error {
	if len(records) > 1 && l.chance(l.rate/2) {
		_ = l.memory.Append(ctx, lane, after, records[:1+l.random.IntN(len(records)-1)])
		panic(errCrash)
	}
	err := l.call(func() error { return l.memory.Append(ctx, lane, after, records) })
	if err == nil && lane == events.LaneResult && l.chance(l.rate) && outcomesOnly(records) {
		err = l.memory.Append(ctx, lane, l.memory.View.Last(lane), records)
	}
	return err
}

func outcomesOnly(records []events.Record) bool {
	return !slices.ContainsFunc(records, func(r events.Record) bool { return r.Event.Type() == "MoveStarted" })
}

type faultyCluster struct {
	actuate.Cluster
	r *run
}

func (c faultyCluster) ReadNode(ctx context.Context, name string) (n *events.Node, version string, err error) {
	err = c.r.call(func() (err error) {
		n, version, err = c.Cluster.ReadNode(ctx, name)
		return err
	})
	return n, version, err
}

func (c faultyCluster) ReadPods(ctx context.Context, node string) (pods []*events.Pod, versions map[string]string, err error) {
	err = c.r.call(func() (err error) {
		pods, versions, err = c.Cluster.ReadPods(ctx, node)
		return err
	})
	return pods, versions, err
}

func (c faultyCluster) CreateClaim(ctx context.Context, launch *events.LaunchOrdered) error {
	return c.r.call(func() error { return c.Cluster.CreateClaim(ctx, launch) })
}

func (c faultyCluster) DeleteClaim(ctx context.Context, claim actuate.Exact) error {
	return c.r.call(func() error { return c.Cluster.DeleteClaim(ctx, claim) })
}

func (c faultyCluster) SetMarks(ctx context.Context, node actuate.Exact, marks events.Marks) error {
	return c.r.call(func() error { return c.Cluster.SetMarks(ctx, node, marks) })
}

func (c faultyCluster) Evict(ctx context.Context, pod actuate.Exact) error {
	return c.r.call(func() error { return c.Cluster.Evict(ctx, pod) })
}

func (c faultyCluster) Surge(ctx context.Context, pod actuate.Exact) error {
	return c.r.call(func() error { return c.Cluster.Surge(ctx, pod) })
}

func (c faultyCluster) Unsurge(ctx context.Context, pod actuate.Exact) error {
	return c.r.call(func() error { return c.Cluster.Unsurge(ctx, pod) })
}

func (c faultyCluster) Touch(ctx context.Context, pod actuate.Exact) error {
	return c.r.call(func() error { return c.Cluster.Touch(ctx, pod) })
}

func (c faultyCluster) SetStatus(ctx context.Context, name string, status policy.Status) error {
	return c.r.call(func() error { return c.Cluster.SetStatus(ctx, name, status) })
}
