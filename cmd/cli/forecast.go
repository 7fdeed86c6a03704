package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// shownCauses keeps a forecast on one screen.
const shownCauses = 6

func printForecast(out io.Writer, f simulation.Forecast) error {
	p, s := newPage(out), f.Summary
	left := slices.DeleteFunc(slices.Clone(f.Refusals), func(r events.Refusal) bool { return r.Wants == "" })
	printOutcome(p, f, len(left))
	printFleet(p, s)
	if len(s.Outages) > 0 {
		p.row()
		p.line(yellow, "Left with no Ready pod for a time: "+few(s.Outages))
	}
	for _, halt := range s.Halts {
		p.row()
		p.line(red, "The rollout of "+halt.NodePool+" halts: "+halt.Message)
	}
	if blockers := slices.DeleteFunc(left, func(r events.Refusal) bool { return r.Reason == state.RolloutHalted }); len(blockers) > 0 {
		p.heading(fmt.Sprintf("Still to go (%d)", len(blockers)))
		p.gravestRefusals(blockers, shownCauses)
	}
	p.warnings(f.Warnings)
	return p.Flush()
}

func printOutcome(p page, f simulation.Forecast, left int) {
	s := f.Summary
	after := fmt.Sprintf("after %s, at %s", lapse(s.Finish.Sub(s.Start)), s.Finish.Format(time.RFC3339))
	switch {
	case len(f.Timeline) == 0 && s.Complete && s.NodesBefore > 0:
		p.line(bold, "Nothing is launched, evicted or deleted. To forecast an AMI rollout, pass --drift all.")
		return
	case len(f.Timeline) == 0:
		p.line(bold, "Nothing is launched, evicted or deleted.")
		return
	case s.Complete:
		p.line(green, "Done "+after+".")
	case left > 0:
		p.line(yellow, fmt.Sprintf("Not done, with %s still to go. The last change comes %s.", counted(left, "node"), after))
	default:
		p.line(yellow, "Not done. The last change comes "+after+".")
	}
	p.row(fmt.Sprintf("%s: %s launched and %d deleted, with %s for %s.",
		counted(s.Waves, "wave"), counted(s.NodesLaunched, "node"), s.NodesDeleted, counted(s.Evictions, "eviction"), counted(s.Pods, "pod")))
}

func printFleet(p page, s simulation.Summary) {
	const hoursInMonth = 730
	percent := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	costs := func(title, format string, hours float64) {
		p.row(title, fmt.Sprintf(format, hours*s.CostBefore), fmt.Sprintf(format, hours*s.CostAfter), fmt.Sprintf(format, hours*s.CostFloor))
	}
	p.row()
	p.row("", "BEFORE", "AFTER", "FLOOR")
	costs("Cost an hour", "$%.2f", 1)
	costs("Cost a month", "$%.0f", hoursInMonth)
	if s.CostFloor > 0 {
		p.row("Above the floor", percent(s.CostBefore/s.CostFloor-1), percent(s.CostAfter/s.CostFloor-1))
	}
	p.row("Nodes", fmt.Sprint(s.NodesBefore), fmt.Sprint(s.NodesAfter))
	p.row("CPU requested", percent(s.CPUBefore), percent(s.CPUAfter))
	p.row("Memory requested", percent(s.MemoryBefore), percent(s.MemoryAfter))
	if s.NodesUnpriced > 0 {
		p.row("The costs leave out " + counted(s.NodesUnpriced, "node") + " that the catalog has no price for.")
	}
	if s.PodsUnschedulable > 0 {
		p.row(counted(s.PodsUnschedulable, "pod") + " would have to wait for a node.")
	}
}
