package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/fit"
)

// Apps makes up apps of mixed sizes, PDBs and rules that have so many pods in all.
func Apps(random *rand.Rand, pods int) []App {
	var apps []App
	for pods > 0 {
		a := App{
			Name:     fmt.Sprintf("app%04d", len(apps)),
			Replicas: min(pick(random, 1, 2, 3, 4, 6, 8, 12, 16, 24, 40), pods),
			MilliCPU: pick[int64](random, 100, 200, 250, 500, 500, 750, 1000, 1000, 1500, 2000),
			Rule:     pick(random, "", "", "", "", HardZoneSpread, HardZoneSpread, SoftHostSpread, SoftHostApart),
		}
		a.Mebibytes = a.MilliCPU * pick[int64](random, 1024, 1024, 2048, 2048, 3072, 4096, 6144) / 1000
		if a.Replicas > 1 {
			a.MaxUnavailable = pick(random, "", "1", "25%", "25%")
		}
		if a.Replicas > 1 && a.Replicas <= 6 && random.IntN(4) == 0 {
			a.Rule = HardHostApart
		}
		apps, pods = append(apps, a), pods-a.Replicas
	}
	return apps
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// recentNodes is how many of the newest nodes a pod tries before another is added.
const recentNodes = 6

// Grow runs apps on a pool the way that a fleet grows: pods come in no order,
// and each that fits on none of the latest nodes gets a machine of some type that will do.
func (f *Fleet) Grow(random *rand.Rand, pool string, apps []App) error {
	type replica struct {
		app     string
		ordinal int
		owner   *events.Workload
	}
	var replicas []replica
	for _, a := range apps {
		owner := f.AddApp(a, a.Shape())
		for i := range a.Replicas {
			replicas = append(replicas, replica{a.Name, i, owner})
		}
	}
	random.Shuffle(len(replicas), func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
	var nodes []string
	// Each zone has a node from the start, so that spread sees them all.
	for _, zone := range Zones {
		nodes = append(nodes, f.growBy(random, pool, []string{zone}, fit.Pod{Shape: replicas[0].owner.Template}))
	}
	for _, r := range replicas {
		pod := fit.Pod{Shape: r.owner.Template}
		cluster := f.View.Fit()
		q, recent := cluster.Ask(pod), nodes[max(len(nodes)-recentNodes, 0):]
		i := slices.IndexFunc(recent, func(name string) bool { return name != "" && q.Misfit(cluster.Node(name)) == fit.Fits })
		if i < 0 {
			nodes = append(nodes, f.growBy(random, pool, Zones, pod))
			recent, i = nodes, len(nodes)-1
		}
		if recent[i] == "" {
			return fmt.Errorf("no machine of pool %s holds a pod of %s", pool, r.app)
		}
		f.Put(f.Replica(r.app, r.ordinal, r.owner, recent[i]))
	}
	return nil
}

// growBy adds a node that holds a pod, most often a large one, and returns its name, or nothing.
func (f *Fleet) growBy(random *rand.Rand, pool string, zones []string, pod fit.Pod) string {
	q, need := f.View.Fit().Ask(pod), pod.Shape.Requests
	for _, d := range f.daemons {
		need = need.Plus(d.Pod.Shape.Requests, 1)
	}
	var options []*state.Option
	for _, zone := range zones {
		for _, o := range f.View.Options(f.View.Pools.Get(pool), zone, nil) {
			if o.Type.Allocatable.Holds(&need) && q.Topology(o.Node) == fit.Fits {
				options = append(options, o)
			}
		}
	}
	if len(options) == 0 {
		return ""
	}
	o := slices.MaxFunc([]*state.Option{pick(random, options...), pick(random, options...), pick(random, options...)}, func(a, b *state.Option) int {
		return int(a.Type.Capacity.MilliCPU - b.Type.Capacity.MilliCPU)
	})
	return f.AddNode(fmt.Sprintf("%s-%04d", pool, f.View.Nodes.Len()), o).Name
}

// AddUsualDaemonSets adds four that take 600m and 1Gi of every node.
func (f *Fleet) AddUsualDaemonSets() {
	f.AddDaemonSet("cni", 50, 128)
	f.AddDaemonSet("proxy", 100, 128)
	f.AddDaemonSet("logs", 200, 256)
	f.AddDaemonSet("metrics", 250, 512)
}
