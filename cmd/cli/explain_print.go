package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
)

var verdictStyles = map[decide.Verdict]style{decide.Draining: green, decide.Goes: green, decide.Waits: yellow, decide.Blocked: red, decide.Stays: bold}

func verdictOf(f decide.Fate) string {
	words := map[decide.Verdict]string{
		decide.Draining: "is draining", decide.Goes: "goes in the next wave", decide.Waits: "waits its turn",
		decide.Blocked: "should go, but is blocked", decide.Stays: "stays",
	}[f.Verdict]
	if f.Wants != "" {
		words += " (" + string(f.Wants) + ")"
	}
	return words
}

// when gives a time, and how far off it is.
func when(t, now time.Time) string {
	return fmt.Sprintf("%s (in %s)", t.UTC().Format(time.RFC3339), lapse(t.Sub(now)))
}

func (a nodeExplanation) print(p page) {
	if a.Pod != "" {
		p.line(verdictStyles[a.Verdict], fmt.Sprintf("Pod %s is on node %s, which %s.", a.Pod, a.Node, verdictOf(a.Fate)))
	} else {
		p.line(verdictStyles[a.Verdict], fmt.Sprintf("Node %s %s.", a.Node, verdictOf(a.Fate)))
	}
	if why := a.Why; why != nil {
		p.row("  Why:", strings.TrimPrefix(why.Reason+": "+why.Message, ": "))
		p.row("  In the way:", why.Object)
		p.row("  May change:", a.change())
	}
	if a.NotEnforced != "" {
		p.row("  Not enforced:", a.NotEnforced)
	}
	machine := []string{a.InstanceType, a.CapacityType, a.Zone, a.Image}
	if a.Price > 0 {
		machine = append(machine, fmt.Sprintf("$%.3f/h", a.Price))
	}
	for _, detail := range [][2]string{{"NodePool", a.NodePool}, {"Machine", strings.Join(slices.DeleteFunc(machine, isEmpty), ", ")}, {"Drift", a.Drift}} {
		if detail[1] != "" {
			p.row("  "+detail[0]+":", detail[1])
		}
	}
	if a.Expires.After(a.At) {
		p.row("  Expires:", when(a.Expires, a.At))
	}
	if a.Limits != nil {
		a.Limits.print(p, a.At)
	}
	a.printPods(p)
	p.warnings(a.Warnings)
}

func isEmpty(text string) bool { return text == "" }

func (a nodeExplanation) change() string {
	switch {
	case a.Why.Until.After(a.At):
		return when(a.Why.Until, a.At)
	case a.Verdict == decide.Blocked:
		return "not with time alone; change " + a.Why.Object
	case a.Verdict == decide.Stays:
		return "when the node, its pods or its pool change"
	}
	return "as the work ahead of it is done"
}

func (l reasonLimits) print(p page, now time.Time) {
	if len(l.Each) == 0 {
		return
	}
	p.heading("Limits for " + string(l.Reason))
	p.row("  LIMIT", "LEFT", "RULE", "SET BY", "CHANGES")
	var holders []decide.Holder
	for _, limit := range l.Each {
		left, changes := "-", "-"
		if limit.Left != nil {
			left = fmt.Sprint(*limit.Left)
		}
		if limit.Until.After(now) {
			changes = when(limit.Until, now)
		}
		p.row("  "+limit.Kind, left, limit.Rule, limit.Object, changes)
		holders = append(holders, limit.Holders...)
	}
	for _, h := range holders {
		p.row("  " + h.Node + " holds a slot: " + h.Why)
	}
}

func (a nodeExplanation) printPods(p page) {
	switch {
	case len(a.Pods) == 0 && a.Pod != "" && a.NodePool != "":
		p.row()
		p.row("The pod is not moved: it ends with its node, or is ending already.")
		return
	case len(a.Pods) == 0:
		return
	case a.Planned:
		p.heading("Pods, as the pool's plan moves them")
	default:
		p.heading("Pods, if this node alone were drained now")
	}
	p.row("  POD", "GOES TO", "NOTE")
	for _, pod := range a.Pods {
		to, note := cmp.Or(pod.Node, "-"), "-"
		if m := pod.Machine; m != nil {
			to = strings.TrimSuffix(fmt.Sprintf("a new %s in %s, %s", m.Types[0], m.Zone, pod.Claim), ", ")
		}
		switch {
		case pod.Stop != nil:
			note = pod.Stop.Reason + ": " + pod.Stop.Message
			if pod.Stop.Until.After(a.At) {
				note += "; until " + when(pod.Stop.Until, a.At)
			}
		case pod.Moving:
			note = "on its way"
		case pod.Surge:
			note = "its successor starts first"
		case pod.Workload == "":
			note = "nothing recreates it"
		case to == "-":
			note = "not placed, since another pod has nowhere to go"
		}
		p.row("  "+pod.Pod, to, note)
	}
}

func (a poolExplanation) print(p page) {
	verdicts := []decide.Verdict{decide.Draining, decide.Goes, decide.Waits, decide.Blocked, decide.Stays}
	nodes := map[decide.Verdict][]string{}
	var staying []events.Refusal
	for _, f := range a.Nodes {
		nodes[f.Verdict] = append(nodes[f.Verdict], f.Node)
		if f.Why != nil && f.Verdict != decide.Goes && f.Verdict != decide.Draining {
			staying = append(staying, events.Refusal{
				Node: f.Node, Reason: f.Why.Reason, Object: f.Why.Object, Message: f.Why.Message, Until: f.Why.Until, Wants: f.Wants, Blocked: f.Verdict == decide.Blocked,
			})
		}
	}
	p.line(bold, fmt.Sprintf("NodePool %s has %s.", a.NodePool, counted(len(a.Nodes), "node")))
	for _, verdict := range verdicts {
		if len(nodes[verdict]) > 0 {
			p.row("  "+string(verdict)+":", few(nodes[verdict]))
		}
	}
	p.row("  Policy:", cmp.Or(a.Policy, "none, so the defaults apply"))
	if a.NotEnforced != "" {
		p.row("  Not enforced:", a.NotEnforced)
	}
	for _, limits := range a.Limits {
		limits.print(p, a.At)
	}
	if len(staying) > 0 {
		p.heading(fmt.Sprintf("Staying (%d)", len(staying)))
		p.refusals(staying)
	}
	p.warnings(a.Warnings)
}
