package audit

import (
	"context"
	"slices"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

// Outcome is what Replank did after a fork. It is counted in the same way on both sides.
type Outcome struct {
	// Finish is the time of the last launch, eviction or deletion.
	Finish        time.Time `json:"finish,omitzero"`
	NodesLaunched int       `json:"nodesLaunched"`
	NodesDeleted  int       `json:"nodesDeleted"`
	Evictions     int       `json:"evictions"`
	Halts         int       `json:"halts"`
	NodesAfter    int       `json:"nodesAfter"`
	DriftedAfter  int       `json:"driftedAfter"`
	// CostAfter is in dollars an hour.
	CostAfter float64 `json:"costAfter"`
}

func (o *Outcome) count(entries []history.Entry) {
	for _, e := range entries {
		switch e.Type {
		case history.LaunchOrdered:
			o.NodesLaunched, o.Finish = o.NodesLaunched+1, e.Time
		case history.NodeDeleted:
			o.NodesDeleted, o.Finish = o.NodesDeleted+1, e.Time
		case history.PodEvicted:
			o.Evictions, o.Finish = o.Evictions+1, e.Time
		case history.RolloutHalted:
			o.Halts++
		}
	}
}

func (o *Outcome) measure(v *state.View) {
	f := simulation.Measure(v)
	o.NodesAfter, o.DriftedAfter, o.CostAfter = f.Nodes, f.Drifted, f.Cost.Dollars()
}

// Recorded returns what the log shows from a fork up to a point.
func Recorded(ctx context.Context, log past.Log, fork *replay.Fork, to past.Point) (o Outcome, err error) {
	r, err := past.Open(ctx, log, past.Point{Seq: fork.Basis})
	if err != nil {
		return o, err
	}
	defer r.Close()
	for pack := range r.Until(to) {
		o.count(history.Narrate(r.View, pack))
	}
	o.measure(r.View)
	return o, r.Err()
}

// Simulated goes on from a fork in a simulated cluster, until a time or, if that is zero, until it rests.
// It uses up the fork's view.
func Simulated(ctx context.Context, fork *replay.Fork, world sim.Options, until time.Time, version string) (o Outcome, f simulation.Forecast, err error) {
	v := fork.View
	reorderUnborn(v, fork.Time)
	world.Start = fork.Time
	told := state.Restore(v.Objects())
	log := &simulation.Memory{View: v, Record: func(pack events.Pack) error {
		o.count(history.Narrate(told, pack))
		return nil
	}}
	loop := simulation.New(sim.New(v.Facts(), world), log, version)
	loop.Options.Assumed = fork.Assumed
	loop.Restart()
	if err := loop.Run(ctx, until); err != nil {
		return o, f, err
	}
	o.measure(v)
	return o, loop.Forecast(), nil
}

// reorderUnborn starts anew the launches that have no machine yet, since a claim does not say which types it asked for.
func reorderUnborn(v *state.View, now time.Time) {
	for _, l := range slices.Clone(v.Launches.All()) {
		if claim := v.Claims.Get(l.Claim); !l.Withdrawn && (claim == nil || !claim.Launched) {
			gone := &events.ObjectDeleted{Object: events.Ref{Kind: events.KindNodeClaim, Key: l.Claim}}
			v.Apply(events.Pack{Seq: v.Seq(), Records: events.Stamp(now, gone, &l.LaunchOrdered)})
		}
	}
}
