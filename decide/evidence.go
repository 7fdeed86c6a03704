package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// The reasons for a halt.
const (
	HaltNeverInitialized = "NeverInitialized"
	HaltBornDrifted      = "BornDrifted"
	HaltNodesNotReady    = "NodesNotReady"
	HaltPodsFailing      = "PodsFailing"
	HaltGateFailed       = "GateFailed"
)

// How many launches in a row must fail to initialize. One may be bad luck.
const (
	unprovenFailures = 2
	provenFailures   = 3
)

// unreadyFor is how long a node or pod that has been Ready must fail before it counts against a revision.
const unreadyFor = time.Minute

// evidence looks for a sign that the pool's revision is bad. The reason is empty if there is none.
func (d *decider) evidence(p *pool) (reason, message string) {
	limit := provenFailures
	if p.unproven() {
		limit = unprovenFailures
	}
	if b := d.v.Backoffs.Get(state.PoolKey(p.Name, events.NeverInitialized)); b != nil && b.Failures >= limit {
		return HaltNeverInitialized, fmt.Sprintf("%d replacements in a row never became usable; the last: %s", b.Failures, b.Message)
	}
	for _, l := range d.v.Launches.All() {
		if c := d.v.Claims.Get(l.Claim); c != nil && l.Machine.Pool == p.Name && l.Revision == p.revision && c.Drift != "" && !l.Withdrawn {
			return HaltBornDrifted, bornDrifted(c)
		}
	}
	if p.rollout == nil || !p.rollout.Finished.IsZero() {
		return "", ""
	}
	if reason, message = d.failingNodes(p); reason != "" {
		return reason, message
	}
	if message = d.failingPods(p); message != "" {
		return HaltPodsFailing, message
	}
	for _, gate := range p.Spec.Rollout.Gates {
		if result := d.verdict(p, gate.Name, gate.Query); result != nil && !result.Passed && p.rollout.Replaced > 0 {
			return HaltGateFailed, fmt.Sprintf("gate %s failed after nodes were replaced: %s", gate.Name, gate.Query)
		}
	}
	return "", ""
}

func bornDrifted(c *events.NodeClaim) string {
	return fmt.Sprintf("replacement %s was drifted from its start (%s), so replacing it would never end", c.Name, c.Drift)
}

// fresh reports whether the pool's rollout launched a node.
func (p *pool) fresh(n *node) bool {
	return n.pool == p && p.rollout != nil && n.claim.Command != "" && n.claim.Created.After(p.rollout.Began.Truncate(time.Second).Add(-1))
}

func (d *decider) failingNodes(p *pool) (reason, message string) {
	var failing []*node
	fresh := 0
	for _, n := range p.nodes {
		if !p.fresh(n) || d.v.Deleting(n.Node) || n.claim.Initialized.IsZero() {
			continue
		}
		if n.drifted() && d.v.Launches.Get(n.claim.Name) == nil && n.claim.Created.After(p.rollout.Began) {
			return HaltBornDrifted, bornDrifted(n.claim)
		}
		fresh++
		if !n.Ready && d.passed(n.ReadyChanged.Add(unreadyFor)) {
			failing = append(failing, n)
		}
	}
	// Among many nodes, one is sure to fail for reasons of its own.
	const tolerated = 10
	if len(failing)*tolerated < max(fresh, 1) {
		return "", ""
	}
	return HaltNodesNotReady, fmt.Sprintf("%d of %d replacements turned NotReady, such as %s", len(failing), fresh, failing[0].Name)
}

// failingPods finds a workload that was steady, and whose moved pods fail on
// the new nodes while those that have not moved do better.
func (d *decider) failingPods(p *pool) string {
	judged := map[events.Ref]bool{}
	for _, pod := range d.v.Unready() {
		m := d.v.MoveTo(pod)
		if !d.onTrial(p, m) || judged[m.Workload] || !d.fails(p, pod, m) {
			continue
		}
		judged[m.Workload] = true
		var moved, failing, stayed, ailing int
		for sibling := range d.v.PodsOf(m.Workload) {
			if move := d.v.MoveTo(sibling); d.onTrial(p, move) {
				moved, failing = moved+1, failing+rank(d.fails(p, sibling, move))
			} else if n := d.byNode[sibling.Node]; n != nil && (n.pool != p || n.drifted()) {
				stayed, ailing = stayed+1, ailing+rank(!sibling.Ready)
			}
		}
		if (p.unproven() || 2*failing >= moved) && (stayed == 0 || failing*stayed > ailing*moved) {
			image := cmp.Or(d.byNode[m.Landed].claim.Image, "the new revision")
			return fmt.Sprintf("%d of %d moved pods of %s are not Ready on %s, such as %s on %s; they were Ready before", failing, moved, m.Workload, image, pod.Key, m.Landed)
		}
	}
	return ""
}

// onTrial reports whether a move, which may be nil, took a steady pod to the pool's present revision.
func (d *decider) onTrial(p *pool, m *state.Move) bool {
	if m == nil || m.Pool != p.Name || !m.Steady || m.Started.Before(p.rollout.Began) {
		return false
	}
	n := d.byNode[m.Landed]
	return n != nil && n.claim != nil && !n.drifted() && (n.pool == p || n.claim.Command != "")
}

// crashRestarts is how many restarts show a crash loop that is Ready now and then.
const crashRestarts = 3

func (d *decider) fails(p *pool, pod *events.Pod, m *state.Move) bool {
	switch {
	case pod.Ready:
		return false
	case m.Ready.IsZero():
		return d.passed(latest(pod.Created, m.Started).Add(p.Spec.PodStartTimeout()))
	}
	return pod.Restarts >= crashRestarts || d.passed(pod.ReadyChanged.Add(unreadyFor))
}
