package audit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

const (
	seeds = 200
	// maxCrashes bounds one stretch of a run.
	maxCrashes = 30
)

var errCrash = errors.New("the decider crashed")

// roughLog treats decisions as NATS may: facts slip in after their basis, they span packs, and a crash cuts them short.
type roughLog struct {
	*run
	random *rand.Rand
}

func (l roughLog) Read(read func(*state.View)) { l.log.Read(read) }

func (l roughLog) Append(ctx context.Context, lane events.Lane, after events.Seq, records []events.Record) error {
	if lane != events.LaneControl || l.random.IntN(4) > 0 {
		return l.log.Append(ctx, lane, after, records)
	}
	for part := range slices.Chunk(records, 1+l.random.IntN(len(records))) {
		// A node's readiness, which a replay from the wrong state would notice.
		node := pick(l.random, l.log.View.Nodes.All()...)
		flipped := *node
		flipped.Ready = !node.Ready
		if err := errors.Join(l.slipIn(ctx, &flipped), l.log.Append(ctx, lane, l.log.View.Last(lane), part), l.slipIn(ctx, node)); err != nil {
			return err
		}
		if l.random.IntN(4) == 0 {
			return errCrash
		}
	}
	return nil
}

func (l roughLog) slipIn(ctx context.Context, fact events.Fact) error {
	return l.log.Append(ctx, events.LaneCluster, l.log.View.Last(events.LaneCluster), events.Stamp(l.World.Now(), fact))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// seededRun mixes policies, bad images, other people's deletions and crashes.
func seededRun(t *testing.T, seed uint64) *run {
	random := rand.New(rand.NewPCG(seed, 1))
	r := newRun(t, setup{
		seed: seed, pods: 6 + random.IntN(12),
		consolidation: pick(random, events.WhenEmpty, events.WhenEmptyOrUnderutilized),
		fault:         pick(random, "", "", "", sim.CrashesPods, sim.NeverReady),
		policy: pick(random, `budgets: [{nodes: "1"}]`, `budgets: [{nodes: "50%"}], rollout: {canary: {nodes: "0"}}`,
			`pace: [{nodes: 1, per: 4m}]`, `rollout: {zoneOrder: OneAtATime, canary: {nodes: "1", soak: 1m}}`),
	})
	r.Log = roughLog{r, random}
	r.Restart()
	pass := func(length time.Duration) {
		until := r.World.Now().Add(length)
		err := r.Run(t.Context(), until)
		for crashes := 0; errors.Is(err, errCrash) && crashes < maxCrashes; crashes++ {
			r.Restart()
			err = r.Run(t.Context(), until)
		}
		if errors.Is(err, errCrash) {
			t.Fatalf("the decider does not come to rest at %s, pack %d", past.Stamp(r.World.Now()), len(r.packs))
		}
		must(t, err)
	}
	pass(time.Duration(random.Int64N(int64(time.Minute))))
	r.World.SetImage("default", fleet.NewImage)
	pass(time.Duration(random.Int64N(int64(5 * time.Minute))))
	switch truth := r.World.Truth; random.IntN(4) {
	case 0:
		r.World.Terminate(pick(random, truth.Claims.All()...).Name, "someone")
	case 1:
		r.World.SetImage("default", fleet.OldImage)
	}
	pass(10 * time.Minute)
	return r
}

func verify(t *testing.T, log past.Log) replay.Verdict {
	t.Helper()
	verdict, err := replay.Verify(t.Context(), log, past.Point{}, past.End, build)
	must(t, err)
	if verdict.Agree != verdict.Decisions || verdict.Earlier > 0 {
		t.Fatalf("%+v\nthe first difference: %+v", verdict, verdict.First)
	}
	return verdict
}

// Run one with: go test ./test/audit -run 'TestSeededRuns/^17$'
func TestSeededRuns(t *testing.T) {
	var ran, decisions, cut atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d runs, %d decisions, %d of them cut short", ran.Load(), decisions.Load(), cut.Load())
		if ran.Load() == seeds && (decisions.Load() < 5*seeds || cut.Load() == 0) {
			t.Error("the runs are too tame to show anything")
		}
	})
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := seededRun(t, seed)
			whole := open(t, save(t, r.packs))
			verdict := verify(t, whole)
			ran.Add(1)
			decisions.Add(int64(verdict.Decisions))
			cut.Add(int64(verdict.CutShort))
			tailAgrees(t, r, whole, events.Seq(1+rand.New(rand.NewPCG(seed, 2)).IntN(len(r.packs)-1)))
		})
	}
}

// tailAgrees exports what follows a pack, and compares that file with the whole log.
func tailAgrees(t *testing.T, r *run, whole *past.File, after events.Seq) {
	file, err := os.Create(filepath.Join(t.TempDir(), "tail"))
	must(t, err)
	_, err = history.Export(t.Context(), whole, past.Point{Seq: after}, past.End, build, file)
	must(t, errors.Join(err, file.Close()))
	tail := open(t, file.Name())
	verify(t, tail)

	rest, err := past.Open(t.Context(), tail, past.Point{})
	must(t, err)
	defer rest.Close()
	var got, want []history.Entry
	for pack := range rest.Until(past.End) {
		got = append(got, history.Narrate(rest.View, pack)...)
	}
	must(t, rest.Err())
	if diff := cmp.Diff(dump(t, r.log.View), dump(t, rest.View)); diff != "" {
		t.Errorf("the snapshot at pack %d and its tail differ from the full fold:\n%s", tail.Header.After, diff)
	}
	full := state.NewView()
	for _, pack := range r.packs {
		if entries := history.Narrate(full, pack); pack.Seq > tail.Header.After {
			want = append(want, entries...)
		}
	}
	if fmt.Sprint(keysOf(got)) != fmt.Sprint(keysOf(want)) {
		t.Errorf("the history after pack %d differs:\n%s", tail.Header.After, cmp.Diff(want, got))
	}
}

func keysOf(entries []history.Entry) (all []string) {
	for _, e := range entries {
		all = append(all, fmt.Sprint(e.Seq, e.Type, e.By, e.Message, e.Keys()))
	}
	return all
}

func TestOneFileVerifiesOnOneCoreAndOnTwo(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	path := save(t, newRun(t, setup{seed: 3, pods: 60, consolidation: events.WhenEmptyOrUnderutilized}).roll().packs)
	for _, cores := range []int{1, 2} {
		runtime.GOMAXPROCS(cores)
		if v := asJSON[replay.Verdict](t, "replay", "--verify", "--log", path); v.Agree < 10 || v.Agree != v.Decisions {
			t.Errorf("on %d cores: %+v", cores, v)
		}
	}
}
