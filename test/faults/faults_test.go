// Package faults runs the production fold, decider and actuator through seeded
// faults, checks the promises at every write, and then stops the faults and
// requires the cluster to converge.
package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/test/promise"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
	trace     = flag.Bool("trace", false, "print every command and outcome")
)

var start = time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC)

const (
	// stormLength is how long faults go on.
	stormLength = 20 * time.Minute
	// maxLag is how far the watch may fall behind without saying so.
	maxLag = 20 * time.Second
)

func TestPromisesHoldThroughFaults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if breaches := newRun(t, seed).play(); len(breaches) > 0 {
			t.Errorf("%s\n\treproduce with: go test ./test/faults -run Promises -seed %d -seeds 1 -trace", breaches[0], seed)
		}
	}
}

// run is one seed's cluster, log and workers.
type run struct {
	*testing.T
	random  *rand.Rand
	world   *sim.Cluster
	memory  *simulation.Memory
	checker *promise.Checker
	// stormy says that faults are on, and rate is how many calls in a hundred meet one.
	stormy bool
	rate   int
	// unsent is what the watch has yet to deliver, and lag how far behind it is.
	unsent []events.Record
	lag    time.Duration
	// Two of each worker run. One that is paused in a call lets the other run meanwhile.
	deciders  [2]*decide.Worker
	actuators [2]*actuate.Worker
	paused    bool
	printed   int
}

func newRun(t *testing.T, seed uint64) *run {
	r := &run{T: t, random: rand.New(rand.NewPCG(seed, 1)), memory: simulation.NewMemory(), stormy: true}
	r.rate = 1 + r.random.IntN(15)
	options := sim.Defaults(start)
	options.Seed = seed
	r.world = sim.New(r.cluster().View.Facts(), options)
	r.checker = promise.New(r.world, r.memory)
	if *trace {
		r.memory.Record = r.print
	}
	for i := range r.deciders {
		r.restart(i)
	}
	r.world.SetImage("default", fleet.NewImage)
	r.mishaps()
	return r
}

func (r *run) print(pack events.Pack) error {
	for _, e := range r.world.Timeline[r.printed:] {
		fmt.Println(e.Time.Format(time.TimeOnly), "  world:", e.Type, e.Pod, e.Node, e.By)
	}
	r.printed = len(r.world.Timeline)
	for _, record := range pack.Records {
		if _, isFact := record.Event.(events.Fact); pack.Lane != events.LaneCluster && (!isFact || record.Event.Type() == "NodeRefused") {
			fmt.Printf("%s %s %+v\n", record.Time.Format("15:04:05.0"), record.Event.Type(), record.Event)
		}
	}
	return nil
}

func (r *run) restart(i int) {
	log := faultyLog{r}
	r.deciders[i] = decide.NewWorker(log, decide.Options{Assumed: true})
	r.actuators[i] = actuate.NewWorker(log, faultyCluster{r.checker, r}, actuate.Options{Parallel: 1, Now: r.world.Now, Assumed: true})
}

func (r *run) chance(percent int) bool { return r.stormy && r.random.IntN(100) < percent }

// play returns the breaches.
func (r *run) play() []string {
	for r.world.Now().Before(start.Add(stormLength)) {
		r.tick()
	}
	r.stormy, r.lag, r.world.NoCapacity = false, 0, nil
	r.deliver()
	loop := simulation.New(r.world, r.memory, "test")
	loop.Cluster = r.checker
	loop.Restart()
	if err := loop.Run(r.Context(), time.Time{}); err != nil {
		return []string{err.Error()}
	}
	f := loop.Forecast()
	r.checker.Finish(f.Refusals)
	rested := r.world.Now()
	if err := loop.Run(r.Context(), rested.Add(24*time.Hour)); err != nil {
		return []string{err.Error()}
	}
	r.checker.Still(rested)
	breaches := r.checker.Breaches
	v := r.memory.View
	if v.Drains.Len()+v.Launches.Len() > 0 {
		breaches = append(breaches, fmt.Sprintf("%d drains and %d launches never end", v.Drains.Len(), v.Launches.Len()))
	}
	// Only a protected pod, or a halt that a lost machine brought about, may keep a drifted node.
	for _, refusal := range f.Refusals {
		if refusal.Wants != "" && !slices.Contains([]string{state.DoNotDisrupt, state.RolloutHalted}, refusal.Reason) {
			breaches = append(breaches, fmt.Sprintf("the rollout does not finish: %+v", refusal))
		}
	}
	if restored := state.Restore(v.Objects()); events.Digest(decide.Decide(restored, r.world.Now(), loop.Options).Refusals) != events.Digest(decide.Decide(v, r.world.Now(), loop.Options).Refusals) {
		breaches = append(breaches, "a view restored from its objects decides otherwise")
	}
	return breaches
}

// tick lets a little time pass and steps the workers in some order.
func (r *run) tick() {
	busy := r.memory.View.Drains.Len() > 0
	step := time.Duration(1+r.random.IntN(5)) * 200 * time.Millisecond
	if !busy {
		step *= 8
	}
	if !r.paused && r.chance(1) && r.chance(10) {
		step = time.Duration(r.random.IntN(600)) * time.Second // to the workers, the clock jumps
	}
	r.world.Advance(r.world.Now().Add(step))
	if r.chance(2) {
		r.lag = time.Duration(r.random.Int64N(2) * r.random.Int64N(int64(maxLag)))
	}
	r.deliver()
	r.work(r.random.IntN(2))
}

func (r *run) work(i int) {
	defer func() {
		if fault := recover(); fault == errCrash { //nolint:errorlint // it is this very value
			r.restart(i)
		} else if fault != nil {
			panic(fault)
		}
	}()
	_, decideErr := r.deciders[i].Step(r.Context(), r.world.Now())
	_, actErr := r.actuators[i].Step(r.Context())
	for _, err := range []error{decideErr, actErr} {
		if err != nil && !errors.Is(err, errInjected) && !errors.Is(err, events.ErrConflict) {
			r.Fatal(err)
		}
	}
}

// deliver appends the facts that are older than the lag.
func (r *run) deliver() {
	r.unsent = append(r.unsent, r.world.News()...)
	due := slices.IndexFunc(r.unsent, func(record events.Record) bool { return r.world.Now().Sub(record.Time) < r.lag })
	if due < 0 {
		due = len(r.unsent)
	}
	if due == 0 {
		return
	}
	records := slices.Clone(r.unsent[:due])
	for i := range records {
		records[i].Time = r.world.Now()
	}
	r.unsent = r.unsent[due:]
	if err := r.memory.Append(context.Background(), events.LaneCluster, r.memory.View.Last(events.LaneCluster), records); err != nil {
		r.Fatal(err)
	}
}
