package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/decide/lint"
)

var severityStyles = map[lint.Severity]style{lint.Error: red, lint.Warning: yellow}

// printLint puts the findings last, where the eye lands.
func printLint(p page, report lint.Report) {
	for _, pool := range report.Pools {
		title := fmt.Sprintf("NodePool %s is disrupted by %s", pool.Name, pool.DisruptedBy)
		if pool.Policy != "" {
			title += ", and has the policy " + pool.Policy
		}
		p.line(bold, title+".")
		for _, sentence := range pool.Limits {
			p.row("  " + sentence)
		}
		printWeek(p, pool.Week)
		printHandover(p, pool.Handover)
		p.row()
	}
	if len(report.Findings) == 0 {
		p.line(green, "No findings.")
		return
	}
	p.line(bold, "Findings: "+tally(report.Findings))
	for _, f := range report.Findings {
		p.line(severityStyles[f.Severity], fmt.Sprintf("  %s %s %s", f.Severity, f.Code, f.Object))
		p.row("    " + f.Message)
		if f.Fix != "" {
			p.row("    Fix: " + f.Fix)
		}
	}
}

// printHandover leaves the commands unindented, so that they can be pasted.
func printHandover(p page, h *lint.Handover) {
	if h == nil {
		return
	}
	p.row()
	p.row("  To hand it over once Replank is running (under GitOps, commit the same changes):")
	if h.Policy != "" {
		p.row("kubectl apply -f - <<'EOF'")
		for line := range strings.Lines(h.Policy) {
			p.row(strings.TrimSuffix(line, "\n"))
		}
		p.row("EOF")
	}
	for _, patch := range h.Patches {
		p.row("kubectl patch " + shellWord(patch.Object) + " --type merge -p " + shellWord(patch.Merge))
	}
}

// printWeek draws a cell for each hour. It leaves out a week in which nothing ever differs, since the sentences have said it.
func printWeek(p page, week lint.Week) {
	if len(week.Calendars) == 1 && len(week.Calendars[0].Spans) == 1 && !week.Calendars[0].Spans[0].Closed() {
		return
	}
	for _, c := range week.Calendars {
		reasons := strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Reasons), "[]"), " ", ", ")
		p.row()
		if len(c.Spans) == 1 {
			p.row(fmt.Sprintf("  %s, all week: %s", reasons, meaning(c.Spans[0])))
			continue
		}
		g := grid{spans: c.Spans}
		p.row(fmt.Sprintf("  %s, in %s:", reasons, week.TimeZone))
		p.row("               00 01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19 20 21 22 23")
		for day := c.Spans[0].From.In(week.Location()); day.Before(c.Spans[len(c.Spans)-1].To); day = day.AddDate(0, 0, 1) {
			p.row("    " + day.Format("Mon Jan 02") + g.day(day))
		}
		p.row("    " + g.legend())
	}
}

func meaning(s decide.Span) string {
	switch {
	case s.Closed():
		return "closed"
	case s.Uncovered:
		return "no budget applies"
	}
	return s.Budget + " at once"
}

// grid gives each thing that a calendar allows a letter.
type grid struct {
	spans    []decide.Span
	meanings []string
	mixed    bool
}

func (g *grid) day(midnight time.Time) string {
	var cells strings.Builder
	year, month, day := midnight.Date()
	for hour := range 24 {
		from := time.Date(year, month, day, hour, 0, 0, 0, midnight.Location())
		cells.WriteString(" " + g.cell(from, from.Add(time.Hour)))
	}
	return strings.TrimRight(cells.String(), " ")
}

// cell shows the first thing that an hour allows, with a star if the hour has anything else.
func (g *grid) cell(from, to time.Time) string {
	symbol, spans := ".", 0
	for _, s := range g.spans {
		if !s.From.Before(to) || !s.To.After(from) {
			continue
		}
		if spans++; symbol == "." && !s.Closed() {
			if !slices.Contains(g.meanings, meaning(s)) {
				g.meanings = append(g.meanings, meaning(s))
			}
			symbol = letter(slices.Index(g.meanings, meaning(s)))
		}
	}
	if spans > 1 {
		g.mixed = true
		return symbol + "*"
	}
	return symbol + " "
}

func letter(i int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return string(letters[i%len(letters)])
}

func (g *grid) legend() string {
	var entries []string
	for i, text := range g.meanings {
		entries = append(entries, letter(i)+": "+text)
	}
	if slices.ContainsFunc(g.spans, decide.Span.Closed) {
		entries = append(entries, ".: closed")
	}
	if g.mixed {
		entries = append(entries, "*: for part of the hour")
	}
	return strings.Join(entries, "   ")
}
