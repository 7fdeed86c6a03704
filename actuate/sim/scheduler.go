package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
	"github.com/replank/replank/state/stage"
)

// scheduler is what kube-scheduler keeps between pods.
type scheduler struct {
	due bool
	// next is where the search for feasible nodes goes on, so that samples rotate.
	next int
}

// schedulerLatency is from a change to the bindings that it leads to.
const schedulerLatency = 200 * time.Millisecond

// reschedule asks for a pass over the pending pods.
func (c *Cluster) reschedule() {
	if c.due || len(c.Truth.Unbound()) == 0 {
		return
	}
	c.due = true
	c.After(schedulerLatency, func() {
		c.due = false
		pending := slices.DeleteFunc(c.Truth.Unbound(), func(p *events.Pod) bool { return p.Gated || !p.IsWorkload() || p.Shape.Unsupported != "" })
		// Controllers race, so pods that are made together come in any order.
		c.random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
		slices.SortStableFunc(pending, func(a, b *events.Pod) int { return cmp.Compare(b.Shape.Priority, a.Shape.Priority) })
		for _, p := range pending {
			c.schedule(p)
		}
	})
}

func (c *Cluster) schedule(p *events.Pod) {
	n := c.pick(p)
	if n == nil {
		if !p.Unschedulable {
			edit(c, p, func(p *events.Pod) { p.Unschedulable = true })
			c.Note(Entry{Type: PodUnschedulable, Pod: p.Key, Replaces: c.replaces[p.UID], Reason: c.whyUnschedulable(p)})
			c.After(batchWindow, c.Provision)
		}
		return
	}
	p = edit(c, p, func(p *events.Pod) { p.Node, p.Unschedulable, p.Started = n.Name, false, c.now })
	c.Note(Entry{Type: PodBound, Pod: p.Key, Node: n.Name, Replaces: c.replaces[p.UID]})
	delete(c.replaces, p.UID)
	c.touch(n.Name)
	c.start(p)
	c.reschedule()
}

// Steered is the reason of a pod that would fit somewhere but for a steering taint.
const Steered = "Steered"

func (c *Cluster) whyUnschedulable(p *events.Pod) string {
	q := c.Truth.Fit().Ask(state.AsIs(p))
	if slices.ContainsFunc(c.Truth.Fit().Nodes(), func(n *fit.Node) bool { return stage.Unsteered(q, n) == fit.Fits }) {
		return Steered
	}
	return ""
}

// pick filters until it has a sample, scores that, and breaks ties by chance.
func (c *Cluster) pick(p *events.Pod) *fit.Node {
	cluster := c.Truth.Fit()
	q, nodes := cluster.Ask(state.AsIs(p)), cluster.Nodes()
	var feasible []*fit.Node
	for tried, sample := 0, fit.Sample(len(nodes)); tried < len(nodes) && len(feasible) < sample; tried++ {
		if c.next++; c.next >= len(nodes) {
			c.next = 0
		}
		if n := nodes[c.next]; q.Misfit(n) == fit.Fits {
			feasible = append(feasible, n)
		}
	}
	var best *fit.Node
	top, ties := -1, 0
	for i, score := range q.Scores(feasible) {
		if score > top {
			top, ties = score, 0
		}
		if score == top {
			if ties++; c.random.IntN(ties) == 0 {
				best = feasible[i]
			}
		}
	}
	return best
}
