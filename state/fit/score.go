package fit

import (
	"math"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The weights of the default profile. Each plugin scores from 0 to 100.
// Image locality, worth up to 100, is not modelled: images are not facts.
const (
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
	full               = 100
)

// Sample is how many feasible nodes kube-scheduler looks for, in a cluster of this size, before it scores.
func Sample(nodes int) int {
	const always = 100
	return max(min(nodes, always), nodes*max(50-nodes/125, 5)/100)
}

// Scores rates nodes that the pod fits, relative to each other. The scheduler picks a highest.
func (q *Query) Scores(nodes []*Node) []int {
	scores := make([]int, len(nodes))
	raw := make([]int, len(nodes))
	if len(nodes) == 0 {
		return scores
	}
	// add scales what each node gets, given the least and the most that any does.
	add := func(weight int, of func(*Node) int, scale func(raw, least, most int) int) {
		for i, n := range nodes {
			raw[i] = of(n)
		}
		least, most := slices.Min(raw), slices.Max(raw)
		for i := range nodes {
			scores[i] += weight * scale(raw[i], least, most)
		}
	}
	add(taintWeight, q.softTaints, func(raw, _, most int) int { return full - full*raw/max(most, 1) })
	add(nodeAffinityWeight, q.Likes, func(raw, _, most int) int { return full * raw / max(most, 1) })
	add(podAffinityWeight, q.pull, func(raw, least, most int) int { return full * (raw - least) / max(most-least, 1) })
	add(spreadWeight, q.crowding(nodes), func(raw, least, most int) int {
		if most == 0 {
			return full
		}
		return full * (most + least - raw) / most
	})
	for i, n := range nodes {
		scores[i] += q.roominess(n) + q.balance(n)
	}
	return scores
}

func (q *Query) softTaints(n *Node) int {
	taints := int(q.shape.rule.on(n).softTaints)
	if n.Marks.Steering == corev1.TaintEffectPreferNoSchedule && !q.shape.rule.softSteering {
		taints++
	}
	return taints
}

func (q *Query) pull(n *Node) int {
	sum := 0
	for _, p := range q.shape.preferences {
		sum += p.weight * p.selected[n.Labels[p.key]]
	}
	for _, t := range q.shape.selectedBy {
		if len(t.pull)+len(t.needing) > 0 {
			domain := n.Labels[t.key]
			sum += t.pull[domain] + t.needing[domain]
		}
	}
	return sum
}

func (q *Query) crowding(nodes []*Node) func(*Node) int {
	soft := q.cluster.softSpread(q.shape)
	weights := make([]int, len(soft))
	for i, sp := range soft {
		domains := len(nodes)
		if sp.key != corev1.LabelHostname {
			var seen []string
			for _, n := range nodes {
				if domain := n.Labels[sp.key]; !slices.Contains(seen, domain) {
					seen = append(seen, domain)
				}
			}
			domains = len(seen)
		}
		weights[i] = milliLog(domains + 2)
	}
	return func(n *Node) int {
		sum := 0
		for i, sp := range soft {
			sum += sp.selected[n.Labels[sp.key]]*weights[i] + 1000*(sp.maxSkew-1)
		}
		return (sum + 500) / 1000
	}
}

// milliLog is 1000·ln(n), in integers so that every processor agrees.
func milliLog(n int) int {
	whole := bits.Len(uint(n)) - 1
	// ln(1+f) for f in [0,1) by a Padé form, good to 1%.
	f := 1000*n>>whole - 1000
	return whole*int(math.Round(1000*math.Ln2)) + f*(6000+f)/(6000+4*f)
}

func (q *Query) roominess(n *Node) int {
	left := func(allocatable, requested int64) int {
		return int(max(allocatable-requested, 0) * full / max(allocatable, 1))
	}
	return (left(n.Allocatable.MilliCPU, n.scoredCPU+q.shape.scoredCPU) + left(n.Allocatable.Memory, n.scoredMemory+q.shape.scoredMemory)) / 2
}

func (q *Query) balance(n *Node) int {
	used := func(allocatable, free, request int64) int {
		return int(min((allocatable-free+request)*1000/max(allocatable, 1), 1000))
	}
	cpu := used(n.Allocatable.MilliCPU, n.Free.MilliCPU, q.shape.Requests.MilliCPU)
	memory := used(n.Allocatable.Memory, n.Free.Memory, q.shape.Requests.Memory)
	return (1000 - max(cpu-memory, memory-cpu)/2) / 10
}
