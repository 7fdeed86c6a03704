package actuate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// report keeps each policy's status current, and sends Kubernetes Events for what has changed.
func (a *agenda) report() {
	// A drain that waits for its start to be mirrored must not wait for the next second too.
	waiting := slices.ContainsFunc(a.v.Drains.All(), func(d *state.Drain) bool { return d.Active() && d.Cordoned.IsZero() })
	if a.v.Activity() == a.reported || !waiting && !a.passed(a.tried["report"].Add(retryAfter)) {
		return
	}
	a.tried["report"], a.reported = a.now, a.v.Activity()
	for _, p := range a.v.Policies.All() {
		status := a.status(p)
		if digest := events.Digest(status); digest != events.Digest(p.Status) {
			a.reported = state.Activity{} // look again until the view shows it
			a.attempt("status "+p.Name+digest, func(ctx context.Context) ([]events.Event, error) {
				if err := a.cluster.SetStatus(ctx, p.Name, status); err != nil {
					return nil, fmt.Errorf("write the status of DisruptionPolicy %s: %w", p.Name, err)
				}
				return nil, nil
			})
		}
	}
	a.announce()
}

func (a *agenda) status(p *events.Policy) policy.Status {
	status := policy.Status{ObservedGeneration: p.Generation, Conditions: slices.Clone(p.Status.Conditions)}
	var problem *state.Obstacle
	if err := state.Invalid(p); err != nil {
		problem = state.Obstruct(state.PolicyInvalid, p.Ref(), "%v", err)
	}
	for _, name := range p.Spec.NodePools {
		if a.v.Pools.Get(name) == nil {
			problem = cmp.Or(problem, a.pool(name).Fault)
		}
	}
	var halt *policy.Halt
	outdated := 0
	for _, pool := range a.v.Pools.All() {
		if !state.Chooses(p, pool) {
			continue
		}
		check := a.pool(pool.Name)
		if problem = cmp.Or(problem, check.Fault); p.Spec.Mode == policy.Enforce && !a.Assumed {
			problem = cmp.Or(problem, check.Observed)
		}
		ps, requested := a.poolStatus(p, pool)
		status.Pools, halt, outdated = append(status.Pools, ps), cmp.Or(halt, ps.Halt), outdated+ps.Drifted+requested
		status.Nodes += ps.Nodes
		status.Drifted += ps.Drifted
		status.Launching += ps.Launching
		status.Draining += ps.Draining
		status.Blocked += ps.Blocked
	}
	if len(status.Pools) == 0 {
		problem = cmp.Or(problem, state.Obstruct(state.NoNodePool, p.Ref(), "the policy chooses no NodePool"))
	}
	set := func(kind string, holds bool, reason, message string) {
		c := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message,
			ObservedGeneration: p.Generation, LastTransitionTime: metav1.NewTime(a.now.Truncate(time.Second)),
		}
		if holds {
			c.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	if problem != nil {
		set(policy.ConditionReady, false, problem.Code, problem.Message)
	} else {
		set(policy.ConditionReady, true, cmp.Or(p.Spec.Mode, policy.Observe), "")
	}
	busy := status.Launching+status.Draining > 0
	if busy {
		set(policy.ConditionProgressing, true, "InFlight", fmt.Sprintf("%d launching, %d draining", status.Launching, status.Draining))
	} else {
		set(policy.ConditionProgressing, false, "Idle", "")
	}
	if outdated > 0 || busy || len(status.Pools) == 0 {
		set(policy.ConditionUpToDate, false, "NodesToReplace", fmt.Sprintf("%d to replace, %d blocked", outdated, status.Blocked))
	} else {
		set(policy.ConditionUpToDate, true, "NothingToReplace", "")
	}
	if halt != nil {
		set(policy.ConditionHalted, true, halt.Reason, halt.Message)
	} else {
		set(policy.ConditionHalted, false, "NotHalted", "")
	}
	return status
}

func (a *agenda) poolStatus(p *events.Policy, pool *events.NodePool) (status policy.PoolStatus, requested int) {
	v := a.v
	status = policy.PoolStatus{Name: pool.Name, Starts: v.LoggedStarts(pool.Name, p, a.now)}
	if a.pool(pool.Name).Fault != nil {
		status.Starts = state.PoolStatus(p, pool.Name).Starts // a slip in the policy must not erase them
	}
	status.Revision, _ = v.Revision(pool)
	for _, n := range v.Nodes.All() {
		claim := v.ClaimOf(n)
		if n.Pool() != pool.Name || claim == nil || v.Deleting(n) {
			continue
		}
		status.Nodes++
		if claim.Drift != "" {
			status.Drifted++
		} else if n.Replace != nil {
			requested++
		}
		if v.DrainOn(n.Name) != nil {
			status.Draining++
		} else if r := v.Refusals.Get(n.Name); r != nil && r.Blocked {
			status.Blocked++
		}
	}
	for _, l := range v.Launches.All() {
		if l.Machine.Pool == pool.Name {
			status.Launching++
		}
	}
	switch r, before := v.Rollouts.Get(pool.Name), state.PoolStatus(p, pool.Name).Halt; {
	case r == nil && before != nil && before.Revision == status.Revision:
		status.Phase, status.Halt = "Halted", before // the decider has yet to take it into a new log
	case r == nil || r.Revision != status.Revision:
	case r.Halt != nil:
		status.Phase, status.Halt = "Halted", r.Halt
	case !r.Finished.IsZero():
		status.Phase = "Finished"
	case a.pool(pool.Name).Paused != nil:
		status.Phase = "Paused"
	case r.Unproven() && p.Spec.CanaryNodes(status.Nodes) > 0:
		status.Phase = "Canary"
	default:
		status.Phase = "Rolling"
	}
	return status, requested
}
