package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/trim"
)

func catalogNotes(entries []catalog.Entry, builtin bool) []string {
	var notes, unknown []string
	var estimated, spot bool
	for _, entry := range entries {
		class := entry.Class
		if entry.Missing {
			notes = append(notes, fmt.Sprintf("%s %s is missing, so its pools launch nothing. Add it with `kubectl get %s %s -o json`.",
				class.APIKind, class.Name, strings.ToLower(class.APIKind), class.Name))
		}
		if builtin && class.APIKind == trim.KWOKNodeClass {
			notes = append(notes, fmt.Sprintf("%s %s is given EC2's types. Pass the kwok provider's own with --catalog.", class.APIKind, class.Name))
		}
		unknown = append(unknown, entry.Unknown...)
		for _, t := range entry.Types {
			estimated = estimated || builtin && t.Estimated
			spot = spot || builtin && slices.ContainsFunc(t.Offerings, func(o events.Offering) bool { return o.CapacityType == events.Spot })
		}
	}
	if estimated {
		note := "Prices are estimates: built-in us-east-1 list prices"
		if spot {
			note += fmt.Sprintf(", with spot at a made-up %d%% of on-demand", catalog.SpotPercent)
		}
		notes = append(notes, note+". Pass your own with --catalog.")
	}
	if slices.Sort(unknown); len(unknown) > 0 {
		notes = append(notes, "The catalog has no price for "+some(slices.Compact(unknown))+", so those nodes count as free. Pass one that has with --catalog.")
	}
	return notes
}
