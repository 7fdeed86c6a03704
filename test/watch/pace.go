package watch

import (
	"slices"
	"time"
)

// clockSlack allows for the watch delivering one change later than another.
const clockSlack = time.Second

func (r *replay) noteEviction(node string) {
	for i, d := range slices.Backward(r.report.Drains) {
		if d.Node == node {
			if d.FirstEviction.IsZero() {
				r.report.Drains[i].FirstEviction = r.now
			}
			return
		}
	}
}

// checkPace counts from a drain's first eviction, or else from its admission, to
// the next admission.
func (r *replay) checkPace() {
	if r.rules.Pace == 0 {
		return
	}
	drains := r.report.Drains
	for i := 1; i < len(drains); i++ {
		previous, next := drains[i-1], drains[i]
		start := previous.FirstEviction
		if start.IsZero() {
			start = previous.Admitted
		}
		if gap := next.Admitted.Sub(start); gap < r.rules.Pace-clockSlack {
			r.now = next.Admitted
			r.breach(WithinPace, "%s began to drain %s after %s, want %s", next.Node, gap.Round(time.Millisecond), previous.Node, r.rules.Pace)
		}
	}
}
