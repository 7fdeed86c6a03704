package journal

import (
	"fmt"
	"testing"

	"github.com/replank/replank/events"
)

func TestMarkersAndTrimming(t *testing.T) {
	for _, n := range []int{1, 3} {
		t.Run(fmt.Sprint(n, " servers"), func(t *testing.T) {
			ctx, j := deadline(t), startServers(t, n).open(t, Options{})
			write := func(lane events.Lane, after events.Seq) (events.Seq, error) {
				return j.Append(ctx, lane, after, note("x"))
			}
			markAndTrim := func() {
				t.Helper()
				at, err := j.Mark(ctx)
				must(t, err)
				marker, err := j.get(ctx, at)
				must(t, err)
				must(t, j.Trim(ctx, Cursor{Epoch: j.epoch, Seq: at, Stored: marker.Time.UnixNano(), ID: marker.Header.Get(headerID)}))
				if usage, err := j.Usage(ctx); err != nil || usage.First != at {
					t.Fatalf("the log starts at %d, want %d (%v)", usage.First, at, err)
				}
			}
			rival, err := write(events.LaneCloud, 0)
			must(t, err)
			quiet, err := write(events.LaneCloud, rival)
			must(t, err)
			decided := fill(t, j, 0, 3)

			must(t, j.Trim(ctx, readAll(t, j)[4].Cursor))
			if usage, _ := j.Usage(ctx); usage.First != quiet {
				t.Errorf("the log starts at %d, and the quiet lane's fence is %d", usage.First, quiet)
			}

			markAndTrim()
			markAndTrim()
			for _, stale := range []events.Seq{0, rival} {
				_, err = write(events.LaneCloud, stale)
				wantError(t, err, events.ErrConflict)
			}
			_, err = write(events.LaneControl, decided)
			wantError(t, err, events.ErrConflict)
			_, err = write(events.LaneCloud, quiet)
			must(t, err)
		})
	}
}
