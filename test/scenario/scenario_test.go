// Package scenario runs the stories in testdata: a small cluster, things that
// happen to it, and what Replank does. Each runs the production fold, decider
// and actuator on the simulated cluster, under the checker of the promises.
//
// After a change, run `go test ./test/scenario -rewrite` and read the difference.
//
// The commands:
//
//	cluster [start=TIME] [bad-image=FAULT] [no-capacity=GLOB] [handover]
//	    The lines that follow describe it; see cluster_test.go.
//	    With handover, pools are not assumed to be handed over and enforced.
//	change
//	    The lines that follow happen now; see change_test.go.
//	run [for=DURATION] [until=TYPE] [show=(pods,nodes,none)]
//	    Prints what happens, and then each node and why it stays.
//	plan
//	    Prints the next wave and the refusals.
//	status
//	    Prints each policy's status.
package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/test/promise"
)

// story is one file's state.
type story struct {
	*testing.T
	start   time.Time
	world   *sim.Cluster
	log     *simulation.Memory
	loop    *simulation.Loop
	checker *promise.Checker
	told    int
	// names are short, stable names for what the run makes.
	names map[string]string
}

func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &story{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.T = t
			out := s.command(d)
			for _, breach := range s.checker.Breaches {
				t.Errorf("%s: %s", d.Pos, breach)
			}
			return s.rename(out)
		})
	})
}

func (s *story) command(d *datadriven.TestData) string {
	a := args(d.CmdArgs)
	switch d.Cmd {
	case "cluster":
		s.cluster(a, d.Input)
	case "change":
		s.eachLine(d.Input, s.change)
	case "run":
		return s.run(a)
	case "plan":
		return s.plan()
	case "status":
		return s.status()
	default:
		s.Fatalf("%s: unknown command %s", d.Pos, d.Cmd)
	}
	return ""
}

func (s *story) run(a args) string {
	var until time.Time
	if a.has("for") {
		until = s.world.Now().Add(s.duration(a.get("for", "")))
	}
	s.loop.Stop = func() bool {
		return slices.ContainsFunc(s.world.Timeline[s.told:], func(e sim.Entry) bool { return e.Type == a.get("until", "") })
	}
	s.must(s.loop.Run(s.Context(), until))
	var out strings.Builder
	for _, e := range s.world.Timeline[s.told:] {
		if line := s.describe(e, a.list("show", "nodes")); line != "" {
			fmt.Fprintf(&out, "%s %s\n", s.clock(e.Time), line)
		}
	}
	s.told = len(s.world.Timeline)
	if a.has("until") {
		return out.String()
	}
	f := s.loop.Forecast()
	if s.log.View.Drains.Len()+s.log.View.Launches.Len() == 0 {
		s.checker.Finish(f.Refusals)
	}
	sum := f.Summary
	fmt.Fprintf(&out, "= %d nodes at $%.3f/h, from %d at $%.3f/h; %d evictions\n", sum.NodesAfter, sum.CostAfter, sum.NodesBefore, sum.CostBefore, sum.Evictions)
	s.refusals(&out, f.Refusals)
	for _, w := range f.Warnings {
		fmt.Fprintf(&out, "warning at %s: %s: %s\n", s.clock(w.Since), w.Object, w.Message)
	}
	return out.String()
}

func (s *story) clock(t time.Time) string {
	if t.Sub(s.start) < 12*time.Hour {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Mon Jan 2 15:04:05")
}

func (s *story) describe(e sim.Entry, show []string) string {
	if e.Type == sim.NodeLaunched {
		s.names[e.Node] = fmt.Sprintf("new%d", len(s.names)+1)
	}
	by := ""
	if e.By != "" {
		by = " by " + e.By
	}
	pods, nodes := slices.Contains(show, "pods"), slices.Contains(show, "nodes") || slices.Contains(show, "pods")
	switch {
	case e.Type == sim.Outage:
		return "OUTAGE of " + e.Workload
	case e.Type == sim.PodUnschedulable:
		return "UNSCHEDULABLE " + e.Pod
	case e.Type == sim.RolloutHalted:
		return "halt " + e.NodePool + ": " + e.Reason
	case nodes && e.Type == sim.NodeLaunched:
		return fmt.Sprintf("launch %s: %s %s in %s, pool %s%s", e.Node, e.CapacityType, e.InstanceType, e.Zone, e.NodePool, by)
	case nodes && e.Type == sim.NodeCordoned:
		return "drain " + e.Node
	case nodes && e.Type == sim.NodeUncordoned:
		return "reopen " + e.Node
	case (nodes || by != "") && e.Type == sim.NodeDeleted:
		return "delete " + e.Node + by
	case pods && e.Type == sim.PodEvicted:
		return "  evict " + e.Pod + by
	case pods && e.Type == sim.PodBound:
		return "  bind " + e.Pod + " to " + e.Node
	case pods && e.Type == sim.PodReady:
		return "  ready " + e.Pod
	case pods && e.Type == sim.PodNotReady:
		return "  crash " + e.Pod
	}
	return ""
}

// refusals prints those of nodes that should go, and counts the rest.
func (s *story) refusals(out *strings.Builder, refusals []events.Refusal) {
	var lines []string
	nodes := map[string][]string{}
	for _, r := range refusals {
		line := r.Reason
		if r.Wants != "" {
			line = fmt.Sprintf("%s, held by %s %s: %s", r.Wants, r.Reason, r.Object, r.Message)
		}
		if !r.Until.IsZero() && r.Wants != "" {
			line += "; until " + s.clock(r.Until)
		}
		if nodes[line] == nil {
			lines = append(lines, line)
		}
		nodes[line] = append(nodes[line], cmp.Or(s.names[r.Node], r.Node))
	}
	for _, names := range nodes {
		slices.Sort(names)
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Compare(nodes[a][0], nodes[b][0]) })
	for _, line := range lines {
		fmt.Fprintf(out, "keep %s: %s\n", strings.Join(nodes[line], " "), line)
	}
}

func (s *story) plan() string {
	v := s.world.Truth
	d := decide.Decide(v, s.world.Now(), s.loop.Options)
	var out strings.Builder
	var going []string
	for _, command := range d.Wave {
		going = append(going, command.Remove...)
		fmt.Fprintf(&out, "remove %s: %s\n", strings.Join(command.Remove, " "), command.Reason)
		for _, m := range command.Launch {
			fmt.Fprintf(&out, "  launch %s in %s, pool %s: %s\n", m.CapacityType, m.Zone, m.Pool, strings.Join(m.Types, " "))
		}
	}
	s.refusals(&out, slices.DeleteFunc(d.Refusals, func(r events.Refusal) bool { return slices.Contains(going, r.Node) }))
	return out.String()
}

func (s *story) status() string {
	var out strings.Builder
	for _, p := range s.world.Truth.Policies.All() {
		fmt.Fprintf(&out, "%s: %+v\n", p.Name, p.Status.Counts)
		for _, c := range p.Status.Conditions {
			fmt.Fprintln(&out, strings.TrimRight(fmt.Sprintf("  %s=%s %s %s", c.Type, c.Status, c.Reason, c.Message), " "))
		}
	}
	return out.String()
}

var (
	// made matches the names of claims that never launched, and of successors.
	madeClaim = regexp.MustCompile(`\b[a-z]+-[0-9a-f]{10}\b`)
	madePod   = regexp.MustCompile(`-5d9c7-[0-9a-z]{5}\b`)
	revision  = regexp.MustCompile(`revision [0-9a-f]{10}\b`)
)

func (s *story) rename(text string) string {
	for name, short := range s.names {
		text = strings.ReplaceAll(text, name, short)
	}
	text = madePod.ReplaceAllString(madeClaim.ReplaceAllString(text, "CLAIM"), "-new")
	return strings.ReplaceAll(revision.ReplaceAllString(text, "revision R"), "default/", "")
}
