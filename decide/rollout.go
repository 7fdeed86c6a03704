package decide

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// superviseRollout starts, halts, resumes, promotes and finishes a pool's
// rollout, and works out whether its image may be launched.
func (d *decider) superviseRollout(p *pool) {
	drifted := 0
	for _, n := range p.nodes {
		drifted += rank(n.drifted() && !d.v.Deleting(n.Node))
		p.outdated += rank(p.behind(n) && !d.v.Deleting(n.Node))
	}
	current := p.rollout != nil && p.rollout.Revision == p.revision
	if !current && p.rollout != nil && drifted == 0 && p.rollout.Finished.IsZero() && p.rollout.Halt == nil {
		d.emit(&events.RolloutFinished{Pool: p.Name}) // its drift was taken back
	}
	switch {
	case drifted > 0 && (!current || !p.rollout.Finished.IsZero() && p.rollout.Halt == nil):
		d.startRollout(p, drifted)
	case !current:
		p.rollout = nil
	}
	if mirrored := state.PoolStatus(p.Policy, p.Name).Halt; mirrored != nil && mirrored.Revision == p.revision && d.v.Rollouts.Get(p.Name) == nil &&
		(p.Resume == nil || p.Resume.At.Before(mirrored.At.Time)) {
		d.halt(p, mirrored.Reason, mirrored.Message) // the log that recorded it is lost
	}
	if r := p.rollout; r != nil && r.Halt != nil && r == d.v.Rollouts.Get(p.Name) && p.Resume != nil && !reflect.DeepEqual(p.Resume, r.Resume) {
		d.emit(&events.RolloutResumed{Pool: p.Name, Request: *p.Resume})
		p.unsettled = true
	}
	if !p.halted() {
		if reason, evidence := d.evidence(p); reason != "" {
			d.halt(p, reason, evidence+"."+d.advice(p))
		}
	}
	if r := p.rollout; r != nil && r.Halt == nil && r.Finished.IsZero() {
		d.soak(p)
		if drifted == 0 && !slices.ContainsFunc(p.drains, func(drain *state.Drain) bool { return drain.Reason == policy.Drifted || drain.Kept() }) {
			d.emit(&events.RolloutFinished{Pool: p.Name})
		}
	}
	p.bar = d.imageBar(p)
	if drifted > 0 {
		p.hold = cmp.Or(p.bar, d.poolOrder(p), d.closedGate(p))
	}
	d.adviseNewerImage(p)
}

func (p *pool) halted() bool { return p.rollout != nil && p.rollout.Halt != nil }

// unproven reports whether the pool's revision still waits for a canary.
func (p *pool) unproven() bool {
	return p.rollout != nil && p.rollout.Unproven() && p.Spec.CanaryNodes(p.limits.total) > 0
}

// proving reports whether a reason's drains are steps of the pool's rollout.
// Whatever the reason, pods that move go to the new revision.
func (d *decider) proving(p *pool, reason events.Reason) bool {
	return p.rollout != nil && p.rollout.Finished.IsZero() && !p.halted() && reason != policy.Underutilized && (reason != policy.Expiring || !p.lastMoment)
}

// canary reports whether a reason's next drain would be a canary.
func (d *decider) canary(p *pool, reason events.Reason) bool {
	return d.proving(p, reason) && p.unproven()
}

// suspect reports whether a node runs a revision that is barred or unproven, while others of its pool still run an older one.
func (n *node) suspect() bool {
	return n.pool != nil && !n.drifted() && n.pool.outdated > 0 && (n.pool.bar != nil || n.pool.unproven())
}

func (d *decider) startRollout(p *pool, drifted int) {
	before := d.v.Rollouts.Get(p.Name)
	e := &events.RolloutStarted{Pool: p.Name, Revision: p.revision, Images: p.images, Nodes: drifted, LastGood: d.runningImages(p)}
	if before != nil && (before.Halt != nil || before.Finished.IsZero()) && len(before.LastGood) > 0 {
		e.LastGood = before.LastGood
		e.Proven = !slices.ContainsFunc(d.poolImages(p), func(image events.Image) bool { return !hasImage(before.LastGood, image.ID) })
	}
	d.command(p, e)
	p.rollout = state.NextRollout(before, e, d.now)
	// Another edit does not clear an image that a halt has blamed.
	blamed := func(image events.Image) bool {
		return hasImage(before.Images, image.ID) && !hasImage(before.LastGood, image.ID)
	}
	if before != nil && before.Halt != nil && before.Halt.Reason != HaltBornDrifted && len(before.LastGood) > 0 && slices.ContainsFunc(d.poolImages(p), blamed) {
		d.halt(p, before.Halt.Reason, before.Halt.Message)
	}
}

func hasImage(images []events.Image, id string) bool {
	return slices.ContainsFunc(images, func(image events.Image) bool { return image.ID == id })
}

// runningImages lists the images of the pool's nodes that are not among its present ones.
func (d *decider) runningImages(p *pool) []events.Image {
	var images []events.Image
	for _, n := range p.nodes {
		if id := n.claim.Image; id != "" && n.Ready && !hasImage(p.images, id) && !hasImage(images, id) {
			images = append(images, cmp.Or(d.v.Releases.Get(id), &events.ImageRelease{Image: events.Image{ID: id}}).Image)
		}
	}
	return images
}

func (d *decider) halt(p *pool, reason, message string) {
	if p.rollout == nil {
		d.startRollout(p, 0)
	}
	d.command(p, &events.RolloutHalted{Pool: p.Name, Revision: p.revision, Reason: reason, Message: message})
	halted := *p.rollout
	halted.Halt = &policy.Halt{Revision: p.revision, Reason: reason, Message: message}
	p.rollout, p.unsettled = &halted, p.acts
}

// advice tells how to get back to the last good image. Karpenter goes on
// launching the bad one for scale-ups until the node class changes.
func (d *decider) advice(p *pool) string {
	good := d.runningImages(p)
	if p.rollout != nil {
		good = p.rollout.LastGood
	}
	resume := fmt.Sprintf(" To try again, run `replank resume %s`.", p.Name)
	if len(good) == 0 {
		return resume
	}
	var ids, terms []string
	for _, image := range good {
		ids, terms = append(ids, image.ID), append(terms, fmt.Sprintf(`{"id":%q}`, image.ID))
	}
	spec := fmt.Sprintf(`"amiSelectorTerms":[%s]`, strings.Join(terms, ","))
	if family, _, aliased := strings.Cut(cmp.Or(d.v.Classes.Get(p.Class), &events.NodeClass{}).Alias, "@"); aliased {
		// An alias keeps the GPU variants. Without one, the class must name the family that the alias implied.
		if version := releaseOf(family, good[0].Name); version != "" && len(good) == 1 {
			spec = fmt.Sprintf(`"amiSelectorTerms":[{"alias":"%s@%s"}]`, family, version)
		} else {
			spec = fmt.Sprintf(`"amiFamily":%q,%s`, amiFamily(family), spec)
		}
	}
	return fmt.Sprintf(" The last good image is %s. Karpenter still launches the new one for scale-ups; to pin the old one, run: kubectl patch ec2nodeclass %s --type merge -p '{\"spec\":{%s}}'.%s",
		strings.Join(ids, ", "), p.Class, spec, resume)
}

// soak promotes a rollout whose canaries' pods have stayed Ready on the new revision.
func (d *decider) soak(p *pool) {
	var kept []*state.Drain
	var since time.Time
	ready := true
	for _, drain := range p.drains {
		if !drain.Kept() {
			continue
		}
		from, tested := d.readySince(p, drain)
		if !p.unproven() || drain.Admitted.Before(p.rollout.Began) || !drain.Settled.IsZero() && !tested {
			// Pods that went elsewhere, or were failing anyway, prove nothing, so another node has to be the canary.
			d.emit(&events.CanaryReleased{Command: drain.Command})
			continue
		}
		kept, since, ready = append(kept, drain), latest(since, from), ready && !from.IsZero()
	}
	more := slices.ContainsFunc(p.nodes, func(n *node) bool { return n.drifted() && n.occupied && !n.taken && d.held(n, policy.Drifted) == nil })
	if len(kept) == 0 || !ready || more && len(kept) < p.Spec.CanaryNodes(p.limits.total) {
		return
	}
	d.Waiting = true
	if !d.passed(since.Add(p.Spec.Soak())) || d.closedGate(p) != nil {
		return
	}
	d.emit(&events.RolloutPromoted{Pool: p.Name})
	for _, drain := range kept {
		d.emit(&events.CanaryReleased{Command: drain.Command})
	}
}

// readySince is since when all of a canary's moved pods have been Ready, or
// zero if they are not. tested says that one that was steady is on a new node.
func (d *decider) readySince(p *pool, drain *state.Drain) (since time.Time, tested bool) {
	since = drain.Progress
	ready, _ := stage.Arrived(d.v, drain, d.now)
	for _, m := range d.v.MovesOf(drain.Command) {
		pod, n := d.v.Pod(m.Successor, m.SuccessorUID), d.byNode[m.Landed]
		if pod == nil || n == nil || n.claim == nil || n.drifted() || n.pool != p && n.claim.Command == "" {
			continue
		}
		if ready = ready && n.Ready; m.Steady {
			since, ready, tested = latest(since, pod.ReadyChanged), ready && pod.Ready, true
		}
	}
	if !ready {
		return time.Time{}, tested
	}
	return since, tested
}

// step narrows a turn to the rollout's present step: the canary, and then waves that double.
func (d *decider) step(p *pool, t turn) turn {
	r, canaries := p.rollout, p.Spec.CanaryNodes(p.limits.total)
	if r == nil || r.Proven || canaries == 0 {
		return t
	}
	kept, unsettled := 0, 0
	for _, drain := range p.drains {
		kept += rank(drain.Kept())
		unsettled += rank(!drain.Vacant && drain.Settled.IsZero())
	}
	kept += p.admitted
	unsettled += p.admitted
	size := r.Replaced + canaries
	now, ahead := size-unsettled, 3*size-unsettled
	why := state.Obstruct(state.Canary, p.Ref(), "waves grow after the canary; this one has %d nodes", size)
	if p.unproven() {
		now, ahead = canaries-kept, canaries-kept
		why = state.Obstruct(state.Canary, p.Ref(), "the canary must stay healthy for %s first", p.Spec.Soak())
	}
	if now < t.now {
		t.now, t.why = max(now, 0), why
	}
	t.ahead = min(t.ahead, max(ahead, 0))
	return t
}
