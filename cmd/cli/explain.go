package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// nodeExplanation is the answer about a node, or about one pod on it.
type nodeExplanation struct {
	At time.Time `json:"at"`
	// Pod is set if the question was about one.
	Pod string `json:"pod,omitempty"`
	decide.Fate
	NodePool     string  `json:"nodePool,omitempty"`
	InstanceType string  `json:"instanceType,omitempty"`
	Zone         string  `json:"zone,omitempty"`
	CapacityType string  `json:"capacityType,omitempty"`
	Price        float64 `json:"price,omitzero"`
	Image        string  `json:"image,omitempty"`
	Drift        string  `json:"drift,omitempty"`
	// Expires is when Karpenter deletes the node by force.
	Expires time.Time `json:"expires,omitzero"`
	// NotEnforced is why a controller would not act on the verdict.
	NotEnforced string        `json:"notEnforced,omitempty"`
	Limits      *reasonLimits `json:"limits,omitempty"`
	// Planned says that the destinations are those of the pool's plan, and not of a drain of this node alone.
	Planned  bool             `json:"planned"`
	Pods     []decide.Passage `json:"pods"`
	Warnings []events.Warning `json:"warnings"`
}

type reasonLimits struct {
	Reason events.Reason  `json:"reason"`
	Each   []decide.Limit `json:"each"`
}

type poolExplanation struct {
	At          time.Time        `json:"at"`
	NodePool    string           `json:"nodePool"`
	Policy      string           `json:"policy,omitempty"`
	NotEnforced string           `json:"notEnforced,omitempty"`
	Limits      []reasonLimits   `json:"limits"`
	Nodes       []decide.Fate    `json:"nodes"`
	Warnings    []events.Warning `json:"warnings"`
}

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NODE | pod/[NAMESPACE/]NAME | nodepool/NAME",
		Short: "Say why a node, a pod or a pool goes or stays, and when that may change",
		Long: `Explain gives the verdict, each limit with its numbers, who holds the budget, and where each pod
would go or what stops it. It changes nothing, and treats every pool as handed over and enforced.
A name without a kind may be that of a node, a NodeClaim, a NodePool or a pod.`,
		Example: `  replank explain ip-10-0-1-23.ec2.internal
  replank explain pod/web-5d9c7-x2k4p -n shop
  replank explain nodepool/general --drift general -o json`,
		Args: cobra.RangeArgs(1, 2),
	}
	input, output := addOffline(cmd), addOutput(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "look for the pod in every namespace, not first in the context's")
	cmd.ValidArgsFunction = input.completeSubjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		v := m.view()
		subject, err := findSubject(v, strings.Join(args, "/"), input.podScope(*everywhere))
		if err != nil {
			return err
		}
		e := decide.Explain(v, m.now, decide.Options{Version: version(), Assumed: true})
		defer e.Close()
		x, out := explanations{e, v, m.now}, cmd.OutOrStdout()
		if subject.Kind == events.KindNodePool {
			answer := x.pool(subject.Key)
			return cmp.Or(show(out, *output, answer, answer.print), m.faults())
		}
		answer, err := x.nodeOrPod(subject)
		if err != nil {
			return err
		}
		return cmp.Or(show(out, *output, answer, answer.print), m.faults())
	}
	return cmd
}

type explanations struct {
	*decide.Explainer
	v   *state.View
	now time.Time
}

func (x explanations) nodeOrPod(subject events.Ref) (nodeExplanation, error) {
	if subject.Kind == events.KindNode {
		return x.node(x.v.Nodes.Get(subject.Key)), nil
	}
	pod := x.v.Pods.Get(subject.Key)
	n := x.v.Nodes.Get(pod.Node)
	if n == nil {
		return nodeExplanation{}, fmt.Errorf("pod %s is on no node, so there is nothing to move it from; `kubectl describe pod` says why", pod.Key)
	}
	answer := x.node(n)
	answer.Pod, answer.Pods = pod.Key, slices.DeleteFunc(answer.Pods, func(p decide.Passage) bool { return p.Pod != pod.Key })
	return answer, nil
}

func (x explanations) node(n *events.Node) nodeExplanation {
	claim := cmp.Or(x.v.ClaimOf(n), &events.NodeClaim{})
	price, _ := x.v.PriceOf(n)
	answer := nodeExplanation{
		At: x.now, Fate: x.Fate(n.Name), NodePool: n.Pool(), InstanceType: n.Labels[corev1.LabelInstanceTypeStable], Zone: n.Zone(),
		CapacityType: n.Labels[events.LabelCapacityType], Price: price.Dollars(), Image: claim.Image, Drift: claim.Drift, Expires: claim.Expires,
		Warnings: x.warningsAbout(func(r events.Ref) bool { return r == n.Ref() }),
	}
	// A node that nothing calls for is shown against the limits that would apply if it did not pay its way.
	vacant, reason := !x.v.Occupied(n.Name), cmp.Or(answer.Wants, policy.Underutilized)
	if vacant {
		reason = cmp.Or(answer.Wants, policy.Empty)
	}
	if x.v.Pools.Get(n.Pool()) != nil {
		answer.NotEnforced = x.notEnforced(n.Pool())
		answer.Limits = &reasonLimits{reason, x.Limits(n.Pool(), reason, vacant)}
	}
	answer.Pods, answer.Planned = x.Passages(n.Name, reason)
	return answer
}

func (x explanations) pool(name string) poolExplanation {
	answer := poolExplanation{At: x.now, NodePool: name, NotEnforced: x.notEnforced(name), Nodes: []decide.Fate{}}
	if p := x.v.Authority(name).Policy; p != nil {
		answer.Policy = p.Name
	}
	for _, n := range x.v.Nodes.All() {
		if n.Pool() == name {
			answer.Nodes = append(answer.Nodes, x.Fate(n.Name))
		}
	}
	for _, reason := range policy.Reasons {
		if reason == policy.Drifted || slices.ContainsFunc(answer.Nodes, func(f decide.Fate) bool { return f.Wants == reason }) {
			answer.Limits = append(answer.Limits, reasonLimits{reason, x.Limits(name, reason, reason == policy.Empty)})
		}
	}
	answer.Warnings = x.warningsAbout(func(r events.Ref) bool {
		n := x.v.Nodes.Get(r.Key)
		return r == x.v.Pools.Get(name).Ref() || r.Kind == events.KindNode && n != nil && n.Pool() == name
	})
	return answer
}

func (x explanations) notEnforced(pool string) string {
	return cmp.Or(x.v.Authority(pool).Observed, &state.Obstacle{}).Message
}

func (x explanations) warningsAbout(about func(events.Ref) bool) []events.Warning {
	return slices.DeleteFunc(append([]events.Warning{}, x.Warnings...), func(w events.Warning) bool { return !about(w.Object) })
}
