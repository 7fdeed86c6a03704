package replay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// Verdict counts a log's decisions by how they compare with this build's.
type Verdict struct {
	Decisions int `json:"decisions"`
	Agree     int `json:"agree"`
	// Differ counts those that this very version recorded otherwise, which means a bug or a forged log.
	Differ int `json:"differ"`
	// OtherVersion counts those that another version decided otherwise, which it was free to do.
	OtherVersion int `json:"differByVersion"`
	// CutShort counts those that agree as far as they were stored.
	CutShort int `json:"cutShort"`
	// Earlier counts the decisions, not among the above, that rest on a state from before the range.
	Earlier int `json:"basisNotKept"`
	// Versions made the decisions, in order.
	Versions []string `json:"versions"`
	// First is the first that Differ counts, or else the first that OtherVersion does.
	First *Difference `json:"firstDifference,omitempty"`
}

// Difference is where a recorded decision and its recomputation part.
type Difference struct {
	Seq     events.Seq `json:"seq"`
	Basis   events.Seq `json:"basis"`
	Time    time.Time  `json:"time"`
	Version string     `json:"version"`
	// Record counts from 1, after the DecisionMade.
	Record     int    `json:"record"`
	Recorded   string `json:"recorded"`
	Recomputed string `json:"recomputed"`
}

// Verify recomputes each decision between two points from its basis. The version is this build's.
func Verify(ctx context.Context, log past.Log, after, to past.Point, version string) (Verdict, error) {
	// A decision lies after its basis by any number of packs, so one reader finds it while another folds.
	verdict := Verdict{Versions: []string{}}
	ahead, err := past.Open(ctx, log, after)
	if err != nil {
		return verdict, err
	}
	defer ahead.Close()
	behind, err := past.Open(ctx, log, after)
	if err != nil {
		return verdict, err
	}
	defer behind.Close()
	start := ahead.View.Seq()
	ahead.View = nil
	for d := range decisions(ahead, to) {
		if d.Basis < start {
			verdict.Earlier++
			continue
		}
		if err := behind.Seek(past.Point{Seq: min(d.Basis, d.Seq-1)}); err != nil {
			return verdict, err
		}
		verdict.count(d, check(behind.View, d), version)
	}
	return verdict, ahead.Err()
}

func (v *Verdict) count(d *Recorded, difference *Difference, version string) {
	v.Decisions++
	if !slices.Contains(v.Versions, d.Version) {
		v.Versions = append(v.Versions, d.Version)
	}
	switch {
	case difference == nil && len(d.Events) < d.Records:
		v.Agree, v.CutShort = v.Agree+1, v.CutShort+1
	case difference == nil:
		v.Agree++
	case d.Version != version:
		v.OtherVersion, v.First = v.OtherVersion+1, cmp.Or(v.First, difference)
	default:
		if v.Differ++; v.Differ == 1 {
			v.First = difference
		}
	}
}

const nothing = "nothing"

// check returns nil if the view gives the decision.
func check(v *state.View, d *Recorded) *Difference {
	differ := func(i int, recorded, recomputed string) *Difference {
		return &Difference{Seq: d.Seq, Basis: d.Basis, Time: d.Time, Version: d.Version, Record: i + 1, Recorded: recorded, Recomputed: recomputed}
	}
	if v.Seq() != d.Basis {
		return differ(-1, fmt.Sprintf("a basis of %d", d.Basis), fmt.Sprintf("its fence allows only %d to %d", v.Last(events.LaneControl), d.Seq-1))
	}
	again := decide.Decide(v, d.Time, decide.Options{Version: d.Version, Assumed: d.Assumed, Brief: d.Brief}).Events
	for i, event := range d.Events {
		recorded, recomputed := encode(d.Time, event), nothing
		if i < len(again) {
			recomputed = encode(d.Time, again[i])
		}
		if recorded != recomputed {
			return differ(i, recorded, recomputed)
		}
	}
	switch {
	case len(again) > d.Records:
		return differ(d.Records, nothing, encode(d.Time, again[d.Records]))
	case len(again) < d.Records:
		return differ(len(again), fmt.Sprintf("%d records in all", d.Records), nothing)
	case d.Stray != 0:
		return differ(d.Records, fmt.Sprintf("more records, in pack %d", d.Stray), nothing)
	}
	return nil
}

// encode gives an event's line in the log, which is what must be equal.
func encode(at time.Time, e events.Event) string {
	var line bytes.Buffer
	if err := events.WriteRecord(&line, events.Record{Time: at, Event: e}); err != nil {
		return err.Error()
	}
	return string(bytes.TrimSpace(line.Bytes()))
}
