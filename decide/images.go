package decide

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// poolImages are those of the class's images that the pool's kinds of node would get.
func (d *decider) poolImages(p *pool) []events.Image {
	used := map[string]bool{}
	for _, n := range p.nodes {
		if t := d.v.TypeOf(p.Name, n.claim.InstanceType); t != nil {
			used[t.Image] = true
		}
	}
	if images := slices.DeleteFunc(slices.Clone(p.images), func(image events.Image) bool { return !used[image.ID] }); len(images) > 0 {
		return images
	}
	return p.images
}

// imageBar says why no reason may launch the pool's present image, or returns nil.
func (d *decider) imageBar(p *pool) *state.Obstacle {
	if p.halted() {
		return state.Obstruct(state.RolloutHalted, p.Ref(), "the rollout is halted: %s", p.rollout.Halt.Message)
	}
	for _, image := range d.poolImages(p) {
		if o := d.unfit(p, image); o != nil {
			return o
		}
	}
	wayBack := p.rollout != nil && p.rollout.Proven
	if p.Spec.Rollout.Approval == policy.Manual && (p.outdated > 0 || len(p.nodes) == 0) && !wayBack && (p.Approve == nil || p.Approve.Revision != p.revision) {
		return state.Obstruct(state.AwaitingApproval, p.Policy.Ref(), "revision %s needs approval; run `replank approve %s --revision %s`", p.revision, p.Name, p.revision)
	}
	return nil
}

// unfit says why the policy rules an image out, or returns nil.
func (d *decider) unfit(p *pool, image events.Image) *state.Obstacle {
	if p.denies(image) {
		return state.Obstruct(state.ImageDenied, p.Policy.Ref(), "image %s is on the policy's deny list", image.ID)
	}
	age := p.Spec.Rollout.MinImageAge.Or(0)
	if age == 0 {
		return nil
	}
	if until := d.existedSince(p, image).Add(age); !d.passed(until) {
		return state.Obstruct(state.ImageTooYoung, p.Policy.Ref(), "image %s is not known to be %s old until %s", image.ID, p.Spec.Rollout.MinImageAge, stamp(until)).Lasting(until)
	}
	return nil
}

func (p *pool) denies(image events.Image) bool {
	return slices.ContainsFunc(p.Spec.Rollout.DenyImages, func(pattern string) bool {
		byID, _ := path.Match(pattern, image.ID)
		byName, _ := path.Match(pattern, image.Name)
		return byID || byName && image.Name != ""
	})
}

// existedSince is an image's creation time. Without AWS's word, it is the
// first sign of the image in the cluster, which can only be later.
func (d *decider) existedSince(p *pool, image events.Image) time.Time {
	if release := d.v.Releases.Get(image.ID); release != nil {
		return release.Created
	}
	since := d.now
	if p.rollout != nil {
		since = p.rollout.Began
	}
	for _, c := range d.v.Claims.All() {
		if c.Image == image.ID {
			since = earliest(since, c.Created)
		}
	}
	// Drift dates the image only if the target has not changed again since.
	if p.rollout != nil && !p.rollout.Follows {
		for _, n := range p.nodes {
			if n.claim.Drift == "AMIDrift" {
				since = earliest(since, n.claim.Drifted)
			}
		}
	}
	return since
}

// poolOrder holds a rollout until the pools that come before it have finished theirs.
func (d *decider) poolOrder(p *pool) *state.Obstacle {
	for _, name := range p.Spec.Rollout.After {
		before := d.byPool[name]
		switch {
		case before == p || p.rollout != nil && p.rollout.Proven:
		case before == nil:
			return state.Obstruct(state.PoolOrder, p.Policy.Ref(), "spec.rollout.after names NodePool %s, which does not exist", name)
		case d.behind(before):
			return state.Obstruct(state.PoolOrder, before.Ref(), "NodePool %s must finish its rollout first", name)
		}
	}
	return nil
}

// behind reports whether a pool has a rollout to do, also if Karpenter has yet to mark its nodes.
func (d *decider) behind(p *pool) bool {
	if r := d.v.Rollouts.Get(p.Name); r != nil && r.Revision == p.revision && (r.Finished.IsZero() || r.Halt != nil) {
		return true
	}
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return p.behind(n) && !d.v.Deleting(n.Node) })
}

func (p *pool) behind(n *node) bool {
	return n.drifted() || n.claim.Image != "" && len(p.images) > 0 && !hasImage(p.images, n.claim.Image)
}

// untried reports, for the plan of a pool, whether a machine would bring in an image that nothing vouches for.
// Only the pool's own rollout does that, since it has a canary and halts.
func (d *decider) untried(own *pool, reason events.Reason) func(*state.Option) bool {
	known := map[string]bool{"": true}
	for _, image := range d.poolImages(own) {
		known[image.ID] = true
	}
	for _, n := range d.nodes {
		if n.claim != nil && n.Ready && n.occupied {
			known[n.claim.Image] = true
		}
	}
	return func(o *state.Option) bool {
		return !known[o.Type.Image] && (o.Pool != own.NodePool || reason == policy.Underutilized)
	}
}

// verdict is a gate's result if it is recent and is an answer, and otherwise nil.
func (d *decider) verdict(p *pool, name, query string) *events.GateResult {
	result := d.v.Gates.Get(p.Policy.Name + "/" + name)
	if result == nil || result.Query != query || result.Problem != "" || d.passed(result.Checked.Add(3*events.GateRefresh)) {
		return nil
	}
	return result
}

func (d *decider) closedGate(p *pool) *state.Obstacle {
	if p.rollout != nil && p.rollout.Proven {
		return nil // the bad image may be what closed it
	}
	for _, gate := range p.Spec.Rollout.Gates {
		switch result, last := d.verdict(p, gate.Name, gate.Query), d.v.Gates.Get(p.Policy.Name+"/"+gate.Name); {
		case result == nil && last != nil && last.Problem != "":
			return state.Obstruct(state.GateClosed, p.Policy.Ref(), "gate %s has no answer: %s", gate.Name, last.Problem)
		case result == nil:
			return state.Obstruct(state.GateClosed, p.Policy.Ref(), "gate %s has no recent answer; only `replank run --prometheus URL` asks for one", gate.Name)
		case !result.Passed:
			return state.Obstruct(state.GateClosed, p.Policy.Ref(), "gate %s does not pass: %s", gate.Name, gate.Query)
		}
	}
	return nil
}

// adviseNewerImage tells a class that stays on an image that AWS has published a newer one.
func (d *decider) adviseNewerImage(p *pool) {
	for _, release := range d.v.Releases.All() {
		if len(p.images) > 0 && slices.Contains(release.NewestFor, p.Class) && !hasImage(p.images, release.ID) {
			d.warn(p.Ref(), WarnNewerImage, "image "+cmp.Or(release.Name, release.ID)+" is newer than what node class "+p.Class+" launches")
			return
		}
	}
}

var releasePattern = regexp.MustCompile(`-(v\d{8}|v\d+\.\d+\.\d+)(-[0-9a-f]+)?$`)

// releaseOf finds, in the name of one of AWS's images, the version that an alias pins it by.
func releaseOf(family, name string) string {
	if found := releasePattern.FindStringSubmatch(name); found != nil && !strings.HasPrefix(family, "windows") {
		return found[1]
	}
	return ""
}

// amiFamily spells an alias's family as spec.amiFamily does.
func amiFamily(alias string) string {
	return strings.NewReplacer("al", "AL", "bottlerocket", "Bottlerocket", "windows", "Windows").Replace(alias)
}
