package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// gracePeriod finds a terminationGracePeriod under which Karpenter deletes protected pods.
func (l *linter) gracePeriod(p *pool) {
	var when []string
	if !p.handedOver {
		when = append(when, "drifts")
	}
	if p.ExpireAfter != nil {
		when = append(when, "expires")
	}
	if p.GracePeriod == nil || len(when) == 0 {
		return
	}
	message := fmt.Sprintf("when a node %s, terminationGracePeriod lets Karpenter delete its pods within %s, past do-not-disrupt and PDBs", strings.Join(when, " or "), short(*p.GracePeriod))
	victims := l.protectedIn(p)
	if len(victims) > 0 && l.bare {
		message += "; if they run here, that includes " + some(victims)
	} else if len(victims) > 0 {
		message += "; that includes " + some(victims)
	}
	fix := "remove it if those pods must finish; changing it drifts every node"
	if !p.handedOver {
		fix = "hand the pool over, so that drift respects them, or " + fix
	}
	l.add(warnIf(len(victims) > 0 && (!l.bare || l.v.Pools.Len() == 1)), GracePeriodKills, p.Ref(), message, fix)
}

func (l *linter) protectedIn(p *pool) []string {
	workloads := map[string]bool{}
	for _, pod := range l.samples {
		if n := l.v.Nodes.Get(pod.Node); !l.bare && (n == nil || n.Pool() != p.Name) {
			continue
		}
		annotated := pod.Protection.DoNotDisrupt != "" && state.Protected(pod, policy.Drifted, l.now) != nil
		if annotated || slices.ContainsFunc(l.v.PDBsOf(pod), l.neverOpens) {
			workloads[l.nameOf(pod)] = true
		}
	}
	return slices.Sorted(maps.Keys(workloads))
}

// latest finds a pool that takes each new image with nothing to try it first.
func (l *linter) latest(p *pool) {
	class := l.v.Classes.Get(p.Class)
	if class == nil || !strings.HasSuffix(class.Alias, "@latest") {
		return
	}
	follows := fmt.Sprintf("node class %s follows %s", class.Name, class.Alias)
	switch rollout := p.Spec.Rollout; {
	case p.Policy != nil && p.Spec.CanaryNodes(p.Nodes) == 0:
		l.add(warnIf(rollout.Approval != policy.Manual), LatestWithoutCanary, p.Policy.Ref(),
			follows+" and the canary is off, so each new image reaches NodePool "+p.Name+" untried", "remove spec.rollout.canary.nodes, or pin the alias")
	case !p.handedOver && !closed(p.Calendar(policy.Drifted, l.now, l.now.Add(week))):
		l.add(Note, LatestWithoutCanary, p.Ref(), follows+", and Karpenter rolls each new image out with no canary", "hand the pool over, which gives it one")
	}
}

// DaemonSets eat a type if they take this percentage of its CPU or memory, or twice that of its pods.
const eaten = 25

// overhead finds instance types of which DaemonSets leave little.
func (l *linter) overhead(p *pool) {
	shares := map[string]share{}
	for _, zone := range l.v.Zones(p.NodePool) {
		for _, o := range l.v.Options(p.NodePool, zone, nil) {
			if _, known := shares[o.Type.Name]; !known {
				shares[o.Type.Name] = l.shareOf(o)
			}
		}
	}
	maps.DeleteFunc(shares, func(_ string, s share) bool { return s.percent == 0 })
	if len(shares) == 0 {
		return
	}
	running, nodes := map[string]int{}, 0
	for _, n := range l.v.Nodes.All() {
		if name := n.Labels[corev1.LabelInstanceTypeStable]; n.Pool() == p.Name && shares[name].percent > 0 {
			running[name]++
			nodes++
		}
	}
	names := slices.Sorted(maps.Keys(shares))
	slices.SortStableFunc(names, func(a, b string) int { return running[b] - running[a] })
	message := fmt.Sprintf("DaemonSets take %d%% of the %s of a %s", shares[names[0]].percent, shares[names[0]].of, names[0])
	if len(names) > 1 {
		message += ", and much of " + some(names[1:])
	}
	if nodes > 0 {
		message += fmt.Sprintf("; %d of %d nodes are that small", nodes, p.Nodes)
	}
	l.add(warnIf(nodes > 1 && 2*nodes >= p.Nodes), DaemonSetOverhead, p.Ref(), message,
		"admit larger types and let Replank merge the nodes, or require a larger karpenter.k8s.aws/instance-cpu")
}

type share struct {
	percent int64
	of      string
}

// shareOf is zero for a machine that DaemonSets do not eat.
func (l *linter) shareOf(o *state.Option) share {
	var taken events.Resources
	for _, d := range state.DaemonsOn(o.Node, l.daemons) {
		taken = taken.Plus(d.Pod.Shape.Requests, 1)
	}
	percent := func(part, whole int64) int64 { return 100 * min(part, whole) / max(whole, 1) }
	room := o.Type.Allocatable
	switch cpu, memory, pods := percent(taken.MilliCPU, room.MilliCPU), percent(taken.Memory, room.Memory), percent(taken.Pods, room.Pods); {
	case cpu >= max(eaten, memory):
		return share{cpu, "CPU"}
	case memory >= eaten:
		return share{memory, "memory"}
	case pods >= 2*eaten:
		return share{pods, "pod slots"}
	}
	return share{}
}
