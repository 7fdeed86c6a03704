package lint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events/policy"
)

// Handover is what is left to do for Replank to look after a pool. The policy goes first, so that there is no gap.
type Handover struct {
	// Policy is a manifest to apply, if no policy chooses the pool.
	Policy  string  `json:"policy,omitempty"`
	Patches []Patch `json:"patches,omitempty"`
}

// Patch is a JSON merge patch.
type Patch struct {
	// Object is as kubectl takes it: resource/name.
	Object string `json:"object"`
	Merge  string `json:"merge"`
}

func (p *pool) disruptedBy() string {
	switch {
	case !p.handedOver:
		return "Karpenter"
	case p.Observed == nil && p.Fault == nil:
		return "Replank"
	}
	return "nobody"
}

// handover reports one that is half done, and returns the steps that are left.
func (l *linter) handover(p *pool) *Handover {
	if p.Observed == nil {
		return nil
	}
	enforced := p.Spec.Mode == policy.Enforce
	if p.handedOver {
		l.add(Warning, HalfHandedOver, p.Ref(), `the budget {nodes: "0"} stops Karpenter, and Replank does not act either, so no node is replaced: `+p.Observed.Message,
			"finish the handover, or remove that budget")
	} else if enforced {
		l.add(Warning, HalfHandedOver, p.Ref(), "policy "+p.Policy.Name+" says Enforce, but its limits have no effect: "+p.Observed.Message, "finish the handover")
	}
	h := &Handover{}
	if p.Policy == nil {
		// Go's quoting is a subset of YAML's, and keeps a name such as "on" a string.
		h.Policy = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {nodePools: [%s], mode: %s}\n",
			policy.Resource.GroupVersion(), policy.Kind, strconv.Quote(l.freeName(p.Name)), strconv.Quote(p.Name), policy.Enforce)
	} else if !enforced {
		h.Patches = append(h.Patches, Patch{"disruptionpolicy/" + p.Policy.Name, `{"spec":{"mode":"` + policy.Enforce + `"}}`})
	}
	if !p.handedOver {
		// A merge patch replaces the list, so it repeats the pool's own budgets, which Replank goes on to obey.
		budgets, _ := json.Marshal(append(slices.Clone(p.NodePool.Budgets), policy.Budget{Nodes: intstr.FromString("0")}))
		h.Patches = append(h.Patches, Patch{"nodepool/" + p.Name, `{"spec":{"disruption":{"budgets":` + string(budgets) + `}}}`})
	}
	return h
}

// freeName keeps a new policy from overwriting one that is about other pools.
func (l *linter) freeName(name string) string {
	for l.v.Policies.Get(name) != nil {
		name += "-pool"
	}
	return name
}
