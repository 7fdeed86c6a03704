// Package bench measures whole rollouts on generated fleets: how near the
// floor they end, how often pods move, and how long deciding takes.
package bench

import (
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/test/watch"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the generated fleets")
	seeds     = flag.Uint64("seeds", 2, "how many seeds of each sort of fleet to try")
	openb     = flag.String("openb", "", "take the large pods from this openb_pod_list_default.csv")
)

var start = time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC)

const (
	usualSizes = "large, xlarge, 2xlarge, 4xlarge"
	allSizes   = usualSizes + ", 8xlarge, 12xlarge, 16xlarge, 24xlarge"
	noCanary   = "---\napiVersion: replank.dev/v1alpha1\nkind: DisruptionPolicy\nmetadata: {name: general}\nspec: {nodePools: [general], rollout: {canary: {nodes: 0}}}\n"
)

// recipe is one sort of fleet.
type recipe struct {
	sizes, consolidation string
	heavyDaemons         bool
	apps                 func(*rand.Rand) []fleet.App
}

func mixed(pods int) func(*rand.Rand) []fleet.App {
	return func(random *rand.Rand) []fleet.App { return fleet.Apps(random, pods) }
}

// halfCores is 1,600 pods that ask for 800 cores in all.
func halfCores(random *rand.Rand) []fleet.App {
	apps := fleet.Apps(random, 1600)
	var total int64
	for _, a := range apps {
		total += a.MilliCPU * int64(a.Replicas)
	}
	for i, a := range apps {
		apps[i].MilliCPU, apps[i].Mebibytes = a.MilliCPU*800_000/total, a.Mebibytes*800_000/total
	}
	return apps
}

// largePods are jobs of 4 to 32 cores. With -openb they are the trace's CPU-only pods.
func largePods(tb testing.TB) func(*rand.Rand) []fleet.App {
	return func(random *rand.Rand) []fleet.App {
		counts := map[[2]int64]int{}
		var sizes [][2]int64
		add := func(milliCPU, mebibytes int64) {
			size := [2]int64{milliCPU, mebibytes}
			if counts[size]++; counts[size] == 1 {
				sizes = append(sizes, size)
			}
		}
		if *openb != "" {
			readTrace(tb, add)
		}
		for len(sizes) == 0 || *openb == "" && len(sizes) < 40 {
			cores, perCore := 4+random.Int64N(29), 1+random.Int64N(5)
			for range 1 + random.IntN(25) {
				add(cores*1000, cores*perCore*1024)
			}
		}
		var apps []fleet.App
		for i, size := range sizes {
			apps = append(apps, fleet.App{Name: fmt.Sprint("job", i), Replicas: counts[size], MilliCPU: size[0], Mebibytes: size[1]})
		}
		return apps
	}
}

func readTrace(tb testing.TB, add func(milliCPU, mebibytes int64)) {
	file, err := os.Open(*openb)
	must(tb, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must(tb, err)
	for _, row := range rows[1:] {
		milliCPU, _ := strconv.ParseInt(row[1], 10, 64)
		mebibytes, _ := strconv.ParseInt(row[2], 10, 64)
		if row[3] == "0" {
			add(milliCPU, mebibytes)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (r recipe) build(tb testing.TB, seed uint64) *fleet.Fleet {
	f, err := fleet.New(tb.Context(), start.Add(-72*time.Hour), fleet.Class("")+fleet.GeneralPool(r.sizes, r.consolidation)+noCanary)
	must(tb, err)
	f.AddUsualDaemonSets()
	if r.heavyDaemons {
		f.AddDaemonSet("security", 500, 1024)
		f.AddDaemonSet("tracing", 400, 768)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	must(tb, f.Grow(random, "general", r.apps(random)))
	return f
}

func world(f *fleet.Fleet, seed uint64) *sim.Cluster {
	options := sim.Defaults(start)
	options.Seed = seed
	return sim.New(f.View.Facts(), options)
}

func drifted(f *fleet.Fleet, seed uint64) *simulation.Loop {
	w := world(f, seed)
	w.SetImage("default", fleet.NewImage)
	return simulation.New(w, simulation.NewMemory(), "test")
}

// market is a fleet's demand and its pool's machines, net of DaemonSets, read without the packer.
func market(v *state.View) (pods []watch.Amount, offers []watch.Offer) {
	amount := func(r events.Resources) watch.Amount {
		return watch.Amount{float64(r.MilliCPU), float64(r.Memory >> 20), float64(r.Pods)}
	}
	for _, p := range v.Pods.All() {
		if p.Owner.Kind != events.KindDaemonSet {
			pods = append(pods, amount(p.Shape.Requests))
		}
	}
	for _, t := range v.Types.All() {
		usable := t.Allocatable
		for _, ds := range v.DaemonSets.All() {
			usable = usable.Plus(ds.Template.Requests, -1)
		}
		offers = append(offers, watch.Offer{Room: amount(usable), Price: t.Offerings[0].Price.Dollars()})
	}
	return pods, offers
}

func floor(v *state.View) float64 {
	pods, offers := market(v)
	var demand watch.Amount
	for _, p := range pods {
		for d := range p {
			demand[d] += p[d]
		}
	}
	return watch.Floor(demand, offers)
}

// scaleDown leaves each app a percentage of its replicas, rounded up.
func scaleDown(f *fleet.Fleet, percent int) {
	v := f.View
	for _, rs := range v.ReplicaSets.All() {
		keep := (rs.Replicas*percent + 99) / 100
		pods := slices.SortedFunc(v.PodsOf(rs.Ref()), func(a, b *events.Pod) int { return cmp.Compare(a.Key, b.Key) })
		for _, p := range pods[keep:] {
			v.Apply(events.Pack{Records: events.Stamp(start, &events.ObjectDeleted{Object: p.Ref()})})
		}
		for _, w := range []events.Workload{*rs, *v.Workload(rs.Owner)} {
			w.Replicas = keep
			f.Put(&w)
		}
	}
}
