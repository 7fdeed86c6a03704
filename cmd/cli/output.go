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
	return f
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// page is text for people. Every cell is made printable, since most come from a cluster.
type page struct{ *tabwriter.Writer }

func newPage(out io.Writer) page { return page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

// row writes one line. Errors come from Flush.
func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	_, _ = io.WriteString(p, strings.Join(cells, "\t")+"\n")
}

// namedNodes is how many nodes of a group are listed.
const namedNodes = 3

// refusals lists why nodes stay, grouped by the object to fix, the blocked ones first.
func (p page) refusals(refusals []events.Refusal) {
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
	for _, g := range groups {
		nodes := strings.Join(g.nodes[:min(len(g.nodes), namedNodes)], ", ")
		if more := len(g.nodes) - namedNodes; more > 0 {
			nodes += fmt.Sprintf(" and %d more", more)
		}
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
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p page) warnings(warnings []events.Warning) {
	const shown = 10
	if len(warnings) > 0 {
		p.row()
		p.row("Warnings")
	}
	for _, w := range warnings[:min(len(warnings), shown)] {
		p.row("  " + w.Object.String() + ": " + w.Message)
	}
	if more := len(warnings) - shown; more > 0 {
		p.row(fmt.Sprintf("  and %d more; see them all with -o json", more))
	}
}
