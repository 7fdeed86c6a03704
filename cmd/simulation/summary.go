package simulation

import (
	"slices"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/decide/pack"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/stage"
)

// Fleet measures the nodes that belong to NodePools and are not being deleted.
type Fleet struct {
	Nodes, Pods, Drifted int
	Cost                 events.Price
	// Unpriced counts the nodes that Cost leaves out.
	Unpriced               int
	Requested, Allocatable events.Resources
}

// Measure measures a view's fleet.
func Measure(v *state.View) (f Fleet) {
	for _, n := range v.Nodes.All() {
		if n.Pool() == "" || v.Deleting(n) {
			continue
		}
		price, known := v.PriceOf(n)
		f.Nodes, f.Cost, f.Pods = f.Nodes+1, f.Cost+price, f.Pods+len(v.Residents(n.Name))
		if !known {
			f.Unpriced++
		}
		if claim := v.ClaimOf(n); claim != nil && claim.Drift != "" {
			f.Drifted++
		}
		f.Allocatable = f.Allocatable.Plus(n.Allocatable, 1)
		for _, p := range v.PodsOn(n.Name) {
			f.Requested = f.Requested.Plus(p.Shape.Requests, 1)
		}
	}
	return f
}

// Floor is the sum of each pool's floor for the pods that it has.
func Floor(v *state.View, now time.Time) (floor events.Price) {
	s := stage.Open(v, now)
	defer s.Close()
	for _, pool := range v.Pools.All() {
		floor += pack.Floor(s, pool, slices.DeleteFunc(slices.Clone(v.Nodes.All()), func(n *events.Node) bool { return n.Pool() != pool.Name || v.Deleting(n) }))
	}
	return floor
}

// Forecast is the result of a run.
type Forecast struct {
	Summary  Summary          `json:"summary"`
	Timeline []sim.Entry      `json:"timeline"`
	Refusals []events.Refusal `json:"refusals"`
	Warnings []events.Warning `json:"warnings"`
}

// Summary is a run in figures. Costs are dollars an hour, and utilisation is requests over allocatable.
type Summary struct {
	Start time.Time `json:"start"`
	// Finish is the time of the last thing that happened.
	Finish          time.Time `json:"finish"`
	DurationSeconds int       `json:"durationSeconds"`
	// Complete says that no node is left that some reason wants gone.
	Complete bool `json:"complete"`
	// Waves is the longest chain of drains in which each began after the one before had evicted its last pod.
	Waves             int      `json:"waves"`
	NodesBefore       int      `json:"nodesBefore"`
	NodesAfter        int      `json:"nodesAfter"`
	NodesLaunched     int      `json:"nodesLaunched"`
	NodesDeleted      int      `json:"nodesDeleted"`
	NodesUnpriced     int      `json:"nodesUnpriced"`
	Pods              int      `json:"pods"`
	Evictions         int      `json:"evictions"`
	PodsUnschedulable int      `json:"podsUnschedulable"`
	Outages           []string `json:"outages"`
	Halts             []Halt   `json:"halts"`
	CostBefore        float64  `json:"costBefore"`
	CostAfter         float64  `json:"costAfter"`
	CostFloor         float64  `json:"costFloor"`
	CPUBefore         float64  `json:"cpuUtilizationBefore"`
	CPUAfter          float64  `json:"cpuUtilizationAfter"`
	MemoryBefore      float64  `json:"memoryUtilizationBefore"`
	MemoryAfter       float64  `json:"memoryUtilizationAfter"`
}

// Halt is a rollout that is stopped at the end of a run.
type Halt struct {
	NodePool string `json:"nodePool"`
	Reason   string `json:"reason"`
	Message  string `json:"message"`
}

// Forecast sums up the run so far.
func (l *Loop) Forecast() Forecast {
	before, after := l.before, Measure(l.World.Truth)
	share := func(part, whole int64) float64 { return float64(part*1000/max(whole, 1)) / 1000 }
	s := Summary{
		Start: l.began.Truncate(time.Second), Finish: l.began.Truncate(time.Second), Outages: []string{}, Halts: []Halt{},
		NodesBefore: before.Nodes, NodesAfter: after.Nodes, NodesUnpriced: max(before.Unpriced, after.Unpriced), Pods: before.Pods,
		CostBefore: before.Cost.Dollars(), CostAfter: after.Cost.Dollars(), CostFloor: Floor(l.World.Truth, l.World.Now()).Dollars(),
		CPUBefore: share(before.Requested.MilliCPU, before.Allocatable.MilliCPU), MemoryBefore: share(before.Requested.Memory, before.Allocatable.Memory),
		CPUAfter: share(after.Requested.MilliCPU, after.Allocatable.MilliCPU), MemoryAfter: share(after.Requested.Memory, after.Allocatable.Memory),
	}
	s.count(l.World.Timeline)
	var last decide.Decision
	l.Log.Read(func(v *state.View) {
		last = decide.Decide(v, l.World.Now(), l.Options)
		s.Complete = v.Drains.Len()+len(last.Wave) == 0 && !slices.ContainsFunc(last.Refusals, func(r events.Refusal) bool { return r.Wants != "" })
		for _, r := range v.Rollouts.All() {
			if pool := v.Pools.Get(r.Pool); r.Halt != nil && pool != nil {
				if revision, _ := v.Revision(pool); revision == r.Revision {
					s.Halts = append(s.Halts, Halt{r.Pool, r.Halt.Reason, r.Halt.Message})
				}
			}
		}
	})
	// A warning that has come true, or has lapsed with its plan, is still part of the forecast.
	return Forecast{s, append([]sim.Entry{}, l.World.Timeline...), append([]events.Refusal{}, last.Refusals...), append([]events.Warning{}, l.warnings...)}
}

func (s *Summary) count(timeline []sim.Entry) {
	wave, finished := map[string]int{}, 0
	last := map[string]int{}
	for i, e := range timeline {
		if e.Type == sim.PodEvicted {
			last[e.Node] = i
		}
	}
	for i, e := range timeline {
		s.Finish = e.Time
		switch e.Type {
		case sim.NodeLaunched:
			s.NodesLaunched++
		case sim.NodeCordoned:
			wave[e.Node] = finished + 1
			s.Waves = max(s.Waves, finished+1)
		case sim.NodeDeleted:
			s.NodesDeleted++
		case sim.PodEvicted:
			s.Evictions++
			if last[e.Node] == i {
				finished = max(finished, wave[e.Node])
			}
		case sim.PodUnschedulable:
			s.PodsUnschedulable++
		case sim.Outage:
			if !slices.Contains(s.Outages, e.Workload) {
				s.Outages = append(s.Outages, e.Workload)
			}
		}
	}
	s.DurationSeconds = int(s.Finish.Sub(s.Start) / time.Second)
}
