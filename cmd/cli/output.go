package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/events"
)

// format is the value of --output.
type format string

const (
	asTable format = "table"
	asJSON  format = "json"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != asTable && *f != asJSON {
		return fmt.Errorf("use %s or %s", asTable, asJSON)
	}
	return nil
}

func addOutput(cmd *cobra.Command) *format {
	f := new(asTable)
	cmd.Flags().VarP(f, "output", "o", "table or json")
	completeFlag(cmd, "output", oneOf(asTable, asJSON))
	return f
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// show writes a result for scripts, or has it printed for people.
func show[T any](out io.Writer, f format, result T, print func(page)) error {
	if f == asJSON {
		return writeJSON(out, result)
	}
	p := newPage(out)
	print(p)
	return p.Flush()
}

// page is text for people. Every cell is made printable, since most come from a cluster.
type page struct {
	*tabwriter.Writer
	colour bool
}

func newPage(out io.Writer) page {
	return page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), colourful(out)}
}

// line writes a whole line in a style. Cells have none, since its codes would count toward their width.
func (p page) line(s style, text string) {
	if text = printable(text); p.colour && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(p, text+"\n")
}

func (p page) heading(text string) {
	p.row()
	p.line(bold, text)
}

// row writes one line. Errors come from Flush.
func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	_, _ = io.WriteString(p, strings.Join(cells, "\t")+"\n")
}

// few lists the first of some names.
func few(names []string) string {
	const named = 3
	if more := len(names) - named; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), more)
	}
	return strings.Join(names, ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// lapse gives a length of time in its two largest units.
func lapse(d time.Duration) string {
	seconds := int(max(d, 0).Round(time.Second) / time.Second)
	switch minutes, hours := seconds/60, seconds/3600; {
	case hours >= 48:
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	case hours > 0:
		return fmt.Sprintf("%dh%02dm", hours, minutes%60)
	case minutes > 0:
		return fmt.Sprintf("%dm%02ds", minutes, seconds%60)
	}
	return fmt.Sprintf("%ds", seconds)
}

// refusals lists why nodes stay, grouped by the object to fix, the blocked ones first.
func (p page) refusals(refusals []events.Refusal) { p.gravestRefusals(refusals, len(refusals)) }

// gravestRefusals stops after some number of groups.
func (p page) gravestRefusals(refusals []events.Refusal, shown int) {
	type group struct {
		events.Refusal
		nodes []string
	}
	var groups []*group
	byCause := map[[3]string]*group{}
	for _, r := range refusals {
		cause := [3]string{r.Reason, r.Object, string(r.Wants)}
		if strings.HasPrefix(r.Object, "Node/") || strings.HasPrefix(r.Object, "NodeClaim/") {
			cause[1] = r.Message
		}
		if byCause[cause] == nil {
			byCause[cause] = &group{Refusal: r}
			groups = append(groups, byCause[cause])
		}
		byCause[cause].nodes = append(byCause[cause].nodes, r.Node)
	}
	weight := func(g *group) int { return count(g.Blocked) + count(g.Wants != "") }
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Or(weight(b)-weight(a), len(b.nodes)-len(a.nodes)) })
	for _, g := range groups[:min(len(groups), shown)] {
		nodes := few(g.nodes)
		if g.Wants != "" {
			nodes += " (" + string(g.Wants) + ")"
		}
		message := g.Message
		if !g.Until.IsZero() && !strings.Contains(message, g.Until.Format(time.RFC3339)) {
			message += "; until " + g.Until.Format(time.RFC3339)
		}
		p.row("  " + g.Reason + ": " + nodes)
		p.row("    " + g.Object + ": " + message)
	}
	if more := len(groups) - shown; more > 0 {
		p.row("  and " + counted(more, "more cause") + "; see them all with -o json")
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p page) warnings(warnings []events.Warning) {
	const shown = 5
	if len(warnings) > 0 {
		p.heading("Warnings")
	}
	for _, w := range warnings[:min(len(warnings), shown)] {
		p.row("  " + w.Object.String() + ": " + w.Message)
	}
	if more := len(warnings) - shown; more > 0 {
		p.row(fmt.Sprintf("  and %d more; see them all with -o json", more))
	}
}
