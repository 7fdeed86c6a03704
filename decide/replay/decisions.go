// Package replay computes the decisions in a log again: as they were, to check
// them, or under another policy, to find where that would have led elsewhere.
package replay

import (
	"iter"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/past"
)

// Recorded is a decision as the log has it.
type Recorded struct {
	events.DecisionMade
	// Seq is its first pack.
	Seq  events.Seq
	Time time.Time
	// Events are fewer than Records if a crash or a rival cut the decision short.
	Events []events.Event
	// Stray is the first pack after it with records that belong to no decision, if there is one.
	Stray events.Seq
}

// decisions yields those that begin before a point. It reads on to complete the last of them.
func decisions(r *past.Reader, to past.Point) iter.Seq[*Recorded] {
	return func(yield func(*Recorded) bool) {
		// A log that starts from a snapshot may start in the middle of a decision.
		var open *Recorded
		for pack := range r.Until(past.End) {
			beyond := !to.Covers(pack.Seq, past.TimeOf(pack))
			if beyond && (open == nil || len(open.Events) == open.Records) {
				break
			}
			if pack.Lane != events.LaneControl {
				continue
			}
			for _, record := range pack.Records {
				made, begins := record.Event.(*events.DecisionMade)
				switch {
				case begins && open != nil && !yield(open), begins && beyond:
					return
				case begins:
					open = &Recorded{DecisionMade: *made, Seq: pack.Seq, Time: record.Time}
				case open == nil:
				case len(open.Events) < open.Records:
					open.Events = append(open.Events, record.Event)
				case open.Stray == 0:
					open.Stray = pack.Seq
				}
			}
		}
		if open != nil && r.Err() == nil {
			yield(open)
		}
	}
}
