package actuate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// maxUnlaunched bounds our claims that have no machine yet. While there is
// any, Karpenter provisions nothing, so they must be quick to get through.
const maxUnlaunched = 20

func (a *agenda) launches() {
	unlaunched := 0
	for _, l := range a.v.Launches.All() {
		if claim := a.v.Claims.Get(l.Claim); !l.Created.IsZero() && !l.Withdrawn && (claim == nil || !claim.Launched) {
			unlaunched++
		}
	}
	// The first ordered are the first needed.
	for _, l := range slices.SortedFunc(slices.Values(a.v.Launches.All()), func(x, y *state.Launch) int { return x.Order - y.Order }) {
		switch {
		case l.Withdrawn:
			a.withdraw(l)
		case !l.Created.IsZero() || l.Rejected != "":
		case l.Seen:
			a.note(&events.ClaimCreated{Claim: l.Claim})
		case unlaunched < maxUnlaunched && a.pool(l.Machine.Pool).acts:
			unlaunched++
			a.attempt("create "+l.Claim, a.create(l, a.pool(l.Machine.Pool)))
		}
	}
}

func (w *Worker) create(l *state.Launch, pool *poolCheck) task {
	return func(ctx context.Context) ([]events.Event, error) {
		if err := pool.confirm(ctx); err != nil || pool.current != l.Revision {
			return nil, err
		}
		switch err := w.cluster.CreateClaim(ctx, &l.LaunchOrdered); {
		case errors.Is(err, ErrRefused):
			return outcome(&events.ClaimRejected{Claim: l.Claim, Message: err.Error()})
		case err != nil:
			return nil, fmt.Errorf("create NodeClaim %s: %w", l.Claim, err)
		}
		return outcome(&events.ClaimCreated{Claim: l.Claim})
	}
}

// withdraw takes back a replacement. It is our own, so this needs no handover.
func (a *agenda) withdraw(l *state.Launch) {
	n := a.v.NodeOfTarget(l.Claim)
	closed := events.Marks{Command: l.Claim, Steering: corev1.TaintEffectNoSchedule, Excluded: true}
	switch {
	case n == nil || a.v.Deleting(n):
	case len(a.v.Residents(n.Name)) > 0:
		a.note(&events.LaunchEnded{Claim: l.Claim, Used: true})
		return
	default:
		if n.Marks != closed {
			a.mark(n, closed)
			return
		}
		if l.Excluded.IsZero() {
			a.note(&events.NodeExcluded{Command: l.Claim})
			return
		}
		if n.Ready && !a.passed(l.Excluded.Add(max(a.pool(l.Machine.Pool).Spec.LoadBalancerDelay(), taintWait))) {
			return
		}
	}
	a.attempt("withdraw "+l.Claim, func(ctx context.Context) ([]events.Event, error) {
		ours := func(c *events.NodeClaim) bool { return c.Command == l.Claim }
		if err := a.deleteClaim(ctx, l.Claim, ours, closed, nil); err != nil {
			return nil, err
		}
		return outcome(&events.LaunchEnded{Claim: l.Claim})
	})
}

// deleteClaim is the one step that cannot be undone. It reads the claim, its
// node and its pods afresh, and goes on only if the node has our marks and no
// workload pod. It returns nil if the claim is not the one meant, or is going already.
func (w *Worker) deleteClaim(ctx context.Context, name string, meant func(*events.NodeClaim) bool, marks events.Marks, held func(*events.Node, []*events.Pod) bool) error {
	claim, version, err := w.cluster.ReadClaim(ctx, name)
	if err != nil {
		return fmt.Errorf("read NodeClaim %s: %w", name, err)
	}
	if claim == nil || !meant(claim) || !claim.Deleted.IsZero() {
		return nil
	}
	if claim.Node != "" {
		node, pods, _, err := w.readNode(ctx, claim.Node)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(pods, (*events.Pod).IsWorkload) || node != nil && (node.Marks != marks || held != nil && held(node, pods)) {
			return ErrChanged
		}
	} else if marks.Draining {
		return ErrChanged // a drained node's claim must say which node it is
	}
	if err := w.cluster.DeleteClaim(ctx, Exact{Key: name, UID: claim.UID, Version: version}); err != nil {
		return fmt.Errorf("delete NodeClaim %s: %w", name, err)
	}
	return nil
}

// readNode reads a node and then its pods, so that the pods are no older than the taints.
func (w *Worker) readNode(ctx context.Context, name string) (*events.Node, []*events.Pod, map[string]string, error) {
	node, _, err := w.cluster.ReadNode(ctx, name)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("read node %s: %w", name, err)
	}
	pods, versions, err := w.cluster.ReadPods(ctx, name)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("list the pods of node %s: %w", name, err)
	}
	return node, pods, versions, nil
}
