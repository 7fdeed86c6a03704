package history

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

func (n *narrator) fact(event events.Event) {
	switch e := event.(type) {
	case *events.NodeClass:
		for _, pool := range n.v.Pools.All() {
			if pool.Class == e.Name {
				n.revised(pool, pool, e)
			}
		}
	case *events.NodePool:
		if before := n.v.Pools.Get(e.Name); before != nil {
			n.revised(before, e, n.v.Classes.Get(e.Class))
			n.steered(before, e)
		}
	case *events.Policy:
		if before := n.v.Policies.Get(e.Name); before == nil || !reflect.DeepEqual(before.Spec, e.Spec) {
			n.policyChanged(e, "is at generation %d, in mode %s", e.Generation, cmp.Or(e.Spec.Mode, policy.Observe))
		}
	case *events.NodeClaim:
		n.claimObserved(e)
	case *events.Node:
		n.nodeObserved(e)
	case *events.ObjectDeleted:
		n.deleted(n.v.Get(e.Object))
	}
}

func (n *narrator) deleted(object events.Object) {
	switch o := object.(type) {
	case *events.Pod:
		n.podStopped(o, o)
	case *events.Policy:
		n.policyChanged(o, "is deleted")
	case *events.NodeClaim:
		if o.Deleted.IsZero() {
			n.removalBegan(n.v.NodeOf(o))
		}
	case *events.Node:
		n.removalBegan(o)
		n.tell(n.node(o.Name), NodeGone, "", "the machine is gone")
	}
}

// revised tells of a change to what a pool launches.
func (n *narrator) revised(before, after *events.NodePool, class *events.NodeClass) {
	if n.v.Classes.Get(before.Class) == nil {
		return
	}
	from, old := n.v.Revision(before)
	to, images := state.Revision(after, class)
	switch about := (Entry{Pool: after.Name, Rollout: rolloutName(after.Name, to)}); {
	case from == to:
	case imageNames(old) != imageNames(images):
		n.tell(about, ImageChanged, Karpenter, "node class %s now launches %s, in place of %s", after.Class, imageNames(images), imageNames(old))
	default:
		n.tell(about, TemplateChanged, Other, "the NodePool or its node class changed, from revision %s to %s", from, to)
	}
}

func (n *narrator) steered(before, after *events.NodePool) {
	about := n.pool(after.Name)
	request := func(verb string, was, is *events.Request) {
		if is != nil && !reflect.DeepEqual(was, is) {
			n.tell(about, Steered, Operator, "%s", state.Describe(verb, is))
		}
	}
	request("paused", before.Pause, after.Pause)
	request("aborted", before.Abort, after.Abort)
	request("approved", before.Approve, after.Approve)
	if cmp.Or(before.Pause, before.Abort) != nil && cmp.Or(after.Pause, after.Abort) == nil {
		n.tell(about, Steered, Operator, "%s", state.Describe("the pause is lifted", cmp.Or(after.Resume, &events.Request{})))
	}
	if !reflect.DeepEqual(before.Budgets, after.Budgets) {
		n.tell(about, PolicyChanged, Operator, "the NodePool's budgets changed")
	}
}

func (n *narrator) policyChanged(p *events.Policy, format string, args ...any) {
	for _, pool := range n.v.Pools.All() {
		if state.Chooses(p, pool) {
			n.tell(n.pool(pool.Name), PolicyChanged, Operator, "DisruptionPolicy %s "+format, append([]any{p.Name}, args...)...)
		}
	}
}

func (n *narrator) claimObserved(c *events.NodeClaim) {
	before := cmp.Or(n.v.Claims.Get(c.Name), &events.NodeClaim{})
	if c.Drift != "" && before.Drift == "" {
		about := Entry{Pool: c.Pool, Node: cmp.Or(c.Node, c.Name)}
		if pool := n.v.Pools.Get(c.Pool); pool != nil {
			revision, _ := n.v.Revision(pool)
			about.Rollout = rolloutName(c.Pool, revision)
		}
		n.tell(about, NodeDrifted, Karpenter, "%s", with(c.Drift, "; it runs ", c.Image))
	}
	if !c.Deleted.IsZero() {
		n.removalBegan(n.v.NodeOf(c))
	}
}

func (n *narrator) nodeObserved(node *events.Node) {
	before, about := n.v.Nodes.Get(node.Name), n.pool(node.Pool())
	about.Node = node.Name
	if before == nil {
		n.nodeJoined(about, node)
		before = &events.Node{Ready: node.Ready}
	} else if node.Deleting {
		n.removalBegan(before)
	}
	if node.Replace != nil && before.Replace == nil {
		n.tell(about, NodeRequested, Operator, "%s", state.Describe("its replacement is requested", node.Replace))
	}
	switch {
	case node.Ready && !before.Ready:
		n.tell(about, NodeReady, "", "the node is Ready")
	case !node.Ready && before.Ready && !n.v.Deleting(node):
		n.tell(about, NodeNotReady, "", "the node is no longer Ready")
	}
}

func (n *narrator) nodeJoined(about Entry, node *events.Node) {
	if n.listing() {
		return
	}
	by, text := Other, DescribeNode(n.v, node)
	if claim := n.v.ClaimOf(node); claim != nil && claim.Command != "" {
		by, about.Command = Replank, claim.Command
	} else if node.Pool() != "" {
		by = Karpenter
	}
	n.tell(about, NodeJoined, by, "%s", text)
}

// DescribeNode puts what a node is in words.
func DescribeNode(v *state.View, node *events.Node) string {
	text := with(cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], "a machine"), " in ", node.Zone())
	if price, known := v.PriceOf(node); known {
		text += ", " + price.String()
	}
	if claim := v.ClaimOf(node); claim != nil {
		text = with(text, ", image ", claim.Image)
	}
	return text
}

// removalBegan tells of the first sign that a node, which may be nil, is being deleted, unless we asked for that.
func (n *narrator) removalBegan(node *events.Node) {
	// A pool's node may outlast its claim, whose end was the first sign.
	if node == nil || n.v.Deleting(node) || node.Pool() != "" && n.v.ClaimOf(node) == nil {
		return
	}
	if by, how := n.remover(node); by != Replank {
		n.tell(n.node(node.Name), NodeTaken, by, "%s", how)
	}
}

// remover says who removes a node, and on what evidence.
func (n *narrator) remover(node *events.Node) (Actor, string) {
	claim := cmp.Or(n.v.ClaimOf(node), &events.NodeClaim{})
	d, l := n.v.DrainOn(node.Name), n.v.Launches.Get(claim.Name)
	// The marks outlast the drain, which may end before the deletion is seen.
	emptied := (d != nil && d.Cancelled.IsZero() || node.Marks.Draining) && !n.v.Occupied(node.Name) && (d == nil || !d.Kept())
	// So may a withdrawn launch. One that ends in any other way has a node in use.
	withdrawn := l != nil && l.Withdrawn || l == nil && claim.Command != "" && (claim.Initialized.IsZero() || node.Marks.Excluded)
	switch {
	case emptied || withdrawn:
		return Replank, "Replank removed it"
	case !claim.Expires.IsZero() && !cmp.Or(claim.Deleted, n.now).Before(claim.Expires):
		return Karpenter, "it expired at " + past.Stamp(claim.Expires)
	case !n.v.Deleting(node) && slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return t.Key == events.TaintDisrupted }):
		return Karpenter, "Karpenter's own disruption tainted it and then deleted it"
	case !node.Ready:
		return Other, "it was deleted while not Ready, and not by Replank: by node repair, with its machine, or by hand"
	case node.Labels[events.LabelCapacityType] == events.Spot:
		return Other, "it was deleted, and not by Replank: by a spot interruption, or by hand"
	}
	return Other, "it was deleted, and not by Replank: by hand, or for an interruption notice"
}
