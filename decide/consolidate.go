package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/replank/replank/decide/pack"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

const (
	// stalePrices is how long prices may go unrefreshed and still justify a move.
	stalePrices = 72 * time.Hour
	// futileRest is how long a workload is left alone after a consolidation that saved nothing.
	futileRest = 24 * time.Hour
)

// notForSaving says why a node must not be moved just to save money, or
// returns nil. A node that is in the plan already only rests for a passing cause.
func (d *decider) notForSaving(j *job, n *node, planned bool) *state.Obstacle {
	if j.Consolidation == events.WhenEmpty {
		return state.Obstruct(state.ConsolidationOff, j.Ref(), "the node is up to date and in use, and NodePool %s consolidates only WhenEmpty", j.Name)
	}
	passing := d.recentlyUsed(n)
	if passing != nil && (!planned || passing.Until.IsZero()) {
		return passing
	}
	if source := d.v.Sources.Get(events.SourcePrices); source != nil && source.Problem != "" && d.passed(source.Since.Add(stalePrices)) {
		return state.Obstruct(state.StaleInput, source.Ref(), "prices have not been refreshed since %s: %s", stamp(source.Since), source.Problem)
	}
	if _, known := d.v.PriceOf(n.Node); !known {
		return state.Obstruct(state.PriceUnknown, n.Ref(), "the catalog has no price for %s %s in %s", n.claim.CapacityType, n.claim.InstanceType, n.Zone())
	}
	if plan := d.reserved[n.claim.Name]; plan != "" {
		return state.Obstruct(state.Replacement, j.Ref(), "plan %s has reserved the node's room", plan)
	}
	if o := cmp.Or(d.held(n, policy.Underutilized), d.impaired(n)); o != nil {
		return o
	}
	for _, p := range d.v.PodsOn(n.Name) {
		if !p.IsWorkload() {
			continue
		}
		workload := d.v.WorkloadOf(p)
		if w := d.v.Workload(workload); w != nil && w.Deploying {
			passing = cmp.Or(passing, state.Obstruct(state.MidDeploy, workload, "%s is in the middle of a rolling update", workload))
		} else if !planned {
			passing = cmp.Or(passing, d.resting(j, workload))
		}
	}
	if planned && passing != nil {
		j.resting[n] = passing
		return nil
	}
	return passing
}

// resting caps how often a workload moves: once each replica has, it is left alone for the cooldown.
func (d *decider) resting(j *job, workload events.Ref) *state.Obstacle {
	if d.v.Rests.Len() == 0 {
		return nil
	}
	rest := d.v.Rests.Get(workload.String())
	if rest == nil {
		return nil
	}
	if until := rest.Futile.Add(futileRest); until.After(d.now) {
		return state.Obstruct(state.Resting, workload, "%s was last moved for a saving that did not come true", workload).Lasting(until)
	}
	if until := rest.Last.Add(j.Spec.Cooldown()); until.After(d.now) && rest.Evictions >= d.v.Wanted(workload) {
		return state.Obstruct(state.Resting, workload, "%s has had %d evictions lately, and rests for %s", workload, rest.Evictions, j.Spec.Cooldown()).Lasting(until)
	}
	return nil
}

// consolidate finds the set of nodes whose removal saves most, or goes on with the set that a plan has chosen.
func (d *decider) consolidate(j *job) *draft {
	if j.logged != nil {
		sources := slices.Concat(j.draining, slices.DeleteFunc(slices.Clone(j.waiting), func(n *node) bool { return !slices.Contains(j.logged.Sources, n.Name) }))
		d.hold(&job{pool: j.pool, reason: j.reason, waiting: slices.DeleteFunc(slices.Clone(j.waiting), func(n *node) bool { return slices.Contains(sources, n) })},
			state.Obstruct(state.Queued, j.Ref(), "the pool's present plan must end first"))
		// What has been spent on the plan is spent. The rest is worth doing if it still saves anything.
		if dr := d.draft(j, d.packer(j, sources), sources); dr.removes > dr.adds+d.unusedLaunches(j, dr) {
			return dr
		}
		d.hold(j, state.Obstruct(state.NoSaving, j.Ref(), "the rest of the plan no longer saves anything"))
		return nil
	}
	unsaving := cmp.Or(j.bar, state.Obstruct(state.NoSaving, j.Ref(), "no set of nodes with this one can be replaced for %d%% less", j.Spec.MinSavingPercent()))
	if d.underWay(j.pool) {
		d.hold(j, state.Obstruct(state.Queued, j.Ref(), "the pool's other work must end before a saving is looked for"))
		return nil
	}
	if d.Searchable += len(j.waiting); d.Brief {
		d.hold(j, unsaving)
		return nil
	}
	j.untouched = !slices.ContainsFunc(j.nodes, func(n *node) bool { return !d.v.Deleting(n.Node) && n.drain == nil && !d.asPlanned(n) })
	packer := d.packer(j, j.waiting)
	for _, set := range d.promising(j, packer) {
		if dr := d.draft(j, packer, set.nodes); d.worthwhile(j, dr) {
			dr.left = nil
			return dr
		}
	}
	d.hold(j, unsaving)
	return nil
}

// underWay reports whether pods of a pool are being moved, or machines launched for them.
func (d *decider) underWay(p *pool) bool {
	return len(p.limits.draining) > 0 || slices.ContainsFunc(d.v.Launches.All(), func(l *state.Launch) bool { return l.Machine.Pool == p.Name }) ||
		slices.ContainsFunc(d.Wave, func(c events.Proposal) bool { return c.NodePool == p.Name && p.acts && c.Reason != policy.Empty })
}

// unusedLaunches is the price of a draft's targets that have been launched and could still be withdrawn.
func (d *decider) unusedLaunches(j *job, dr *draft) (total events.Price) {
	for _, t := range dr.targets {
		if l, n := d.v.Launches.Get(t.Claim), d.v.NodeOfTarget(t.Claim); l != nil && (n == nil || !d.v.Occupied(n.Name)) {
			total += d.v.PriceOfLaunch(l)
		}
	}
	return total
}

// subset is some nodes and what packing them promises.
type subset struct {
	nodes []*node
	// merit is the saving, less half of the least saving that would justify moving these nodes.
	merit events.Price
}

// Bounds on the search for a subset.
const (
	// maxSingles nodes, the most wasteful, are tried alone. All are tried in company.
	maxSingles = 100
	// maxPruned is the largest subset from which each node is tried for leaving out.
	maxPruned = 48
	maxProofs = 8
)

// promising lists the best subsets first. It ranks the nodes by how much of
// their price is wasted, and tries ever longer runs from the top of that list.
func (d *decider) promising(j *job, packer *pack.Packer) []subset {
	use := map[*node]int64{}
	for _, n := range j.waiting {
		use[n] = int64(packer.Worth(n.Name)) * 1000 / max(int64(d.priceOf([]*node{n})), 1)
	}
	ranked := slices.SortedStableFunc(slices.Values(j.waiting), func(a, b *node) int { return cmp.Compare(use[a], use[b]) })
	var found []subset
	try := func(nodes []*node) bool {
		set, saves := d.appraise(j, packer, nodes)
		if saves {
			found = append(found, set)
		}
		return saves
	}
	// Long runs are dear to pack, and differ little from their neighbours.
	longer := func(size int) int { return max(size+1, size*3/2, (size-maxSingles)*4) }
	for size := 1; ; size = min(longer(size), len(ranked)) {
		if try(ranked[:size]); size == len(ranked) {
			break
		}
	}
	for _, n := range ranked[1:min(len(ranked), maxSingles)] {
		try([]*node{n})
	}
	slices.SortStableFunc(found, func(a, b subset) int { return cmp.Compare(b.merit, a.merit) })
	if len(found) > 0 && len(found[0].nodes) <= maxPruned {
		best := found[0]
		for _, n := range slices.Backward(ranked) {
			rest := slices.DeleteFunc(slices.Clone(best.nodes), func(o *node) bool { return o == n })
			if len(rest) == len(best.nodes) || len(rest) == 0 {
				continue
			}
			if set, saves := d.appraise(j, packer, rest); saves && set.merit > best.merit {
				best = set
			}
		}
		found = slices.Insert(found, 0, best)
	}
	return found[:min(len(found), maxProofs)]
}

func (d *decider) appraise(j *job, packer *pack.Packer, nodes []*node) (subset, bool) {
	if d.priceOf(nodes)-packer.Bound(facts(nodes)) < d.leastSaving(j, nodes) {
		return subset{}, false
	}
	nodes = slices.SortedStableFunc(slices.Values(nodes), func(a, b *node) int { return cmp.Compare(a.Zone(), b.Zone()) })
	result := packer.Pack(facts(nodes), usualStyle)
	for len(result.Stranded) > 0 {
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { _, stranded := result.Stranded[n.Name]; return stranded })
		result = packer.Pack(facts(nodes), usualStyle)
	}
	if pods := packer.Pods(facts(nodes)); pods <= pack.ManyPods/10 {
		if lean := packer.Pack(facts(nodes), pack.Style{Window: usualStyle.Window}); len(lean.Stranded) == 0 && lean.Price*(100+prudence(pods)) < result.Price*100 {
			result = lean
		}
	}
	saving, least := d.priceOf(nodes)-result.Price, d.leastSaving(j, nodes)
	return subset{nodes, saving - least/2}, saving >= least
}

// hindsight is the further percentage that it must save to undo a choice of
// our own while its grounds stand. Any packing has a few machines that another
// try would do a little better, and moving their pods again is not worth that.
const hindsight = 10

// leastSaving is the least that justifies removing some nodes.
func (d *decider) leastSaving(j *job, nodes []*node) events.Price {
	var hundredths events.Price
	for _, n := range nodes {
		hundredths += d.priceOf([]*node{n}) * events.Price(j.Spec.MinSavingPercent()+int64(hindsight*rank(d.asPlanned(n))))
	}
	if j.untouched {
		hundredths = max(hundredths, d.priceOf(j.nodes)*events.Price(j.Spec.MinSavingPercent()))
	}
	return max((hundredths+99)/100, 1)
}

// asPlanned reports whether a node is the machine that a plan chose, and is still about as full as the plan meant.
func (d *decider) asPlanned(n *node) bool {
	purpose := d.v.Purposes.Get(n.claim.Name)
	if purpose == nil || purpose.Revision != n.pool.revision || purpose.Type != n.claim.InstanceType {
		return false
	}
	used := n.Allocatable.Plus(d.stage.Fit.Node(n.Name).Free, -1)
	return used.MilliCPU*100 >= purpose.Requests.MilliCPU*(100-hindsight) && used.Memory*100 >= purpose.Requests.Memory*(100-hindsight)
}

// worthwhile applies the rules that only a whole, proved plan can be judged by.
func (d *decider) worthwhile(j *job, dr *draft) bool {
	headroom := j.Spec.HeadroomPercent()
	if dr.removes-dr.adds-d.unusedLaunches(j, dr) < d.leastSaving(j, dr.sources) ||
		headroom > 0 && (dr.free.MilliCPU*100 < dr.size.MilliCPU*headroom || dr.free.Memory*100 < dr.size.Memory*headroom) {
		return false
	}
	// From a narrow choice, spot would slide to the cheapest pool, which is the first to be taken back.
	fromSpot := slices.ContainsFunc(dr.sources, func(n *node) bool { return n.claim.CapacityType == events.Spot })
	for _, t := range dr.targets {
		if m := t.Machine; fromSpot && m != nil && m.CapacityType == events.Spot && len(m.Types) < pack.SpotTypes {
			return false
		}
	}
	if j.Consolidation != events.Balanced {
		return true
	}
	// The share of the bill that is saved must be at least half of the share of the pool that is disturbed.
	saved := int64(dr.removes-dr.adds) * 1_000_000 / max(int64(d.priceOf(j.nodes)), 1)
	return 2*saved >= d.disruption(dr.sources)*1_000_000/d.disruption(j.nodes)
}

// disruption is Karpenter's measure of what it costs to move some nodes' pods, in thousandths of an ordinary pod.
func (d *decider) disruption(nodes []*node) (total int64) {
	const ordinary = 1000
	for _, n := range nodes {
		total += ordinary
		for _, p := range d.v.Residents(n.Name) {
			total += min(max(ordinary+int64(p.DeletionCost)*ordinary>>27+int64(p.Shape.Priority)*ordinary>>25, 0), 10*ordinary)
		}
	}
	return total
}
