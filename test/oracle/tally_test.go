//go:build e2e

package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replank/replank/state/fit"
)

var misfits = []fit.Misfit{
	fit.NoRoom, fit.Tainted, fit.NotSelected, fit.PortTaken, fit.VolumeElsewhere,
	fit.VolumeLimit, fit.Skewed, fit.AwayFromPeers, fit.Repelled,
}

// A tally counts verdicts, each about one pod on one node.
type tally struct {
	cases, verdicts, feasible int
	unsafe                    int
	agreed                    map[fit.Misfit]int
	cautious                  map[caution]int
	byFeature                 map[string]map[fit.Misfit]int // of those agreed

	// Of the cases with a choice of nodes: in how many the pick was among our
	// best, and in how many a blind pick would have been.
	choices, foreseen int
	byChance          float64
}

func newTally() *tally {
	t := &tally{agreed: map[fit.Misfit]int{}, cautious: map[caution]int{}, byFeature: map[string]map[fit.Misfit]int{}}
	for _, f := range features {
		t.byFeature[f.name] = map[fit.Misfit]int{}
	}
	return t
}

// add counts one case, and returns what is wrong with our answer.
func (t *tally) add(w *world, p probe, ours prediction, theirs verdict) (wrong []string) {
	t.cases++
	t.verdicts += len(w.nodes)
	t.feasible += len(theirs.feasible)
	for _, node := range w.nodes {
		misfit, known := ours.misfits[node.Name]
		switch feasible := slices.Contains(theirs.feasible, node.Name); {
		case !known:
			wrong = append(wrong, node.Name+": not in the view")
		case feasible == (misfit == fit.Fits):
			t.agreed[misfit]++
			for _, f := range p.features {
				t.byFeature[f][misfit]++
			}
		case !feasible:
			t.unsafe++
			wrong = append(wrong, fmt.Sprintf("%s: we say it fits; the scheduler allows only %q (%s)", node.Name, theirs.feasible, theirs.message))
		default:
			why := w.excuse(p.pod, node, misfit)
			t.cautious[why]++
			if why == unexplained {
				wrong = append(wrong, fmt.Sprintf("%s: the scheduler allows it; we say it has %s", node.Name, misfit))
			}
		}
	}
	if theirs.pick != "" && len(theirs.feasible) > 1 {
		best := ours.best(theirs.feasible)
		t.choices++
		t.byChance += float64(len(best)) / float64(len(theirs.feasible))
		if slices.Contains(best, theirs.pick) {
			t.foreseen++
		}
	}
	return wrong
}

// gaps names what a run must contain to mean anything, and this one does not.
func (t *tally) gaps() []string {
	var gaps []string
	for _, m := range misfits {
		if t.agreed[m] == 0 {
			gaps = append(gaps, "a node with "+string(m))
		}
	}
	for _, f := range features {
		if t.byFeature[f.name][fit.Fits] == 0 {
			gaps = append(gaps, fmt.Sprintf("a pod with %s that fits", f.name))
		}
		if f.causes != fit.Fits && t.byFeature[f.name][f.causes] == 0 {
			gaps = append(gaps, fmt.Sprintf("a pod with %s and a node with %s", f.name, f.causes))
		}
	}
	if t.choices == 0 {
		gaps = append(gaps, "a choice of nodes")
	}
	return gaps
}

func (t *tally) String() string {
	var b strings.Builder
	row := func(n, of int, what string) {
		fmt.Fprintf(&b, "%7d %5.1f%%  %s\n", n, 100*float64(n)/float64(max(of, 1)), what)
	}
	fmt.Fprintf(&b, "%d cases, %d verdicts\n", t.cases, t.verdicts)
	row(t.unsafe, t.verdicts, "we say that it fits, and the scheduler does not")
	row(t.agreed[fit.Fits], t.verdicts, "both say that it fits")
	for _, m := range misfits {
		row(t.agreed[m], t.verdicts, "both refuse: "+string(m))
	}
	fmt.Fprintf(&b, "of the %d that the scheduler allows, we refuse\n", t.feasible)
	for _, why := range slices.Sorted(maps.Keys(t.cautious)) {
		row(t.cautious[why], t.feasible, string(why))
	}
	fmt.Fprintf(&b, "of %d picks from two or more nodes\n", t.choices)
	row(t.foreseen, t.choices, "have our highest score")
	row(int(t.byChance), t.choices, "would by chance")
	return b.String()
}

func lines(all []string) string { return "\t" + strings.Join(all, "\n\t") }
