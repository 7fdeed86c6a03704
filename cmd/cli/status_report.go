package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// statusReport is how far the rollouts have come.
type statusReport struct {
	At       time.Time      `json:"at"`
	Pools    []poolProgress `json:"pools"`
	InFlight []flight       `json:"inFlight"`
	// Blocked are the nodes that should go, and for which waiting is not enough.
	Blocked []events.Refusal `json:"blocked"`
	// Stale says why the report may be behind the cluster.
	Stale string `json:"stale,omitempty"`
}

type poolProgress struct {
	Name string `json:"name"`
	// Phase is that in the policy's status.
	Phase string `json:"phase,omitempty"`
	// Done nodes are up to date and in use. Outdated ones are drifted, or asked to be replaced.
	Done     int `json:"done"`
	Outdated int `json:"outdated"`
	// Stopped is why Replank does nothing in the pool.
	Stopped string `json:"stopped,omitempty"`
	// Finish is an estimate, and is absent if there is none.
	Finish time.Time `json:"finish,omitzero"`
}

// flight is a node that is coming or going.
type flight struct {
	Node     string `json:"node"`
	NodePool string `json:"nodePool"`
	Image    string `json:"image,omitempty"`
	Phase    string `json:"phase"`
	Pods     int    `json:"pods"`
	Blocker  string `json:"blocker,omitempty"`
}

func outdated(v *state.View, n *events.Node) bool {
	claim := v.ClaimOf(n)
	return claim != nil && !v.Deleting(n) && (claim.Drift != "" || n.Replace != nil)
}

// statusOf reads the marks that Replank leaves on nodes and claims, so it needs no log. An empty pool name means all.
func statusOf(v *state.View, now time.Time, only string) statusReport {
	r := statusReport{At: now, Pools: []poolProgress{}, InFlight: []flight{}, Blocked: []events.Refusal{}}
	e := decide.Explain(v, now, decide.Options{Version: version(), Assumed: true, Brief: true})
	defer e.Close()
	index := map[string]int{}
	for _, pool := range v.Pools.All() {
		if only == "" || pool.Name == only {
			index[pool.Name], r.Pools = len(r.Pools), append(r.Pools, progressOf(v, pool.Name))
		}
	}
	for _, claim := range v.Claims.All() {
		i, shown := index[claim.Pool]
		if !shown {
			continue
		}
		n, f := v.NodeOf(claim), flightOf(v, e, claim, r.Pools[i].Phase)
		switch {
		case n != nil && outdated(v, n):
			r.Pools[i].Outdated++
		case n != nil && f.Phase == "":
			r.Pools[i].Done++
		}
		if f.Phase != "" {
			r.InFlight = append(r.InFlight, f)
		}
	}
	slices.SortFunc(r.InFlight, func(a, b flight) int { return cmp.Or(cmp.Compare(a.NodePool, b.NodePool), cmp.Compare(a.Node, b.Node)) })
	// Only the log knows that a missing replica is one that a drain has just moved.
	unlogged := slices.ContainsFunc(v.Nodes.All(), func(n *events.Node) bool { return n.Marks.Draining && v.DrainOn(n.Name) == nil })
	for _, refusal := range e.Refusals {
		n, unsure := v.Nodes.Get(refusal.Node), unlogged && (refusal.Reason == state.LastReplica || refusal.Reason == state.PDBClosed)
		if i, shown := index[n.Pool()]; shown && refusal.Blocked && !unsure && !n.Marks.Draining && refusal.Message != r.Pools[i].Stopped {
			r.Blocked = append(r.Blocked, refusal)
		}
	}
	return r
}

func progressOf(v *state.View, pool string) poolProgress {
	authority := v.Authority(pool)
	status := state.PoolStatus(authority.Policy, pool)
	progress := poolProgress{Name: pool, Phase: status.Phase}
	if stop := authority.Stop(false); stop != nil {
		progress.Stopped = stop.Message
	} else if status.Halt != nil {
		progress.Stopped = "the rollout is halted: " + status.Halt.Message
	}
	return progress
}

// flightOf has no phase for a claim that is neither coming nor going.
func flightOf(v *state.View, e *decide.Explainer, claim *events.NodeClaim, rollout string) flight {
	f := flight{Node: cmp.Or(claim.Node, claim.Name), NodePool: claim.Pool, Image: claim.Image}
	n := v.NodeOf(claim)
	if n != nil {
		f.Node, f.Pods = n.Name, len(v.Residents(n.Name))
	}
	switch {
	case !claim.Deleted.IsZero() || n != nil && n.Deleting:
		f.Phase = "Terminating"
	case claim.Command != "" && (n == nil || claim.Initialized.IsZero()):
		f.Phase, f.Blocker = "Launching", claim.Problem
	case n == nil:
	case n.Marks.Draining && rollout == "Canary" && claim.Drift != "" && !slices.ContainsFunc(v.Residents(n.Name), func(p *events.Pod) bool { return !p.Surged }):
		f.Phase, f.Blocker = "Soaking", "kept until the canary's pods have stayed Ready"
	case n.Marks.Draining && v.Occupied(n.Name):
		f.Phase, f.Blocker = "Draining", cmp.Or(e.Fate(n.Name).Why, &decide.Cause{}).Message
	case n.Marks.Draining:
		f.Phase = "Emptied"
	case claim.Command != "" && !v.Occupied(n.Name) && !outdated(v, n):
		f.Phase = "Standby"
	}
	return f
}
