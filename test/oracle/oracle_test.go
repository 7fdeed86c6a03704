//go:build e2e

// Package oracle puts generated pods and clusters to the real kube-scheduler
// and to state/fit, and compares their verdicts node by node. docs/testing.md
// gives the method and the figures.
package oracle

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/test/cluster"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the generator")
	clusters = flag.Int("clusters", 8, "how many clusters to generate")
	only     = flag.Int("only", -1, "run just this cluster, and print the objects of each wrong case")
)

const probesPerCluster = 40

func TestMain(m *testing.M) {
	if err := cluster.Isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func TestFitAgreesWithScheduler(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{
		Dir:     t.TempDir(),
		Without: []cluster.Program{cluster.ControllerManager, cluster.Scheduler, cluster.Kwok, cluster.Karpenter},
	})
	must(t, err)
	t.Cleanup(c.Stop)
	api := server{t, c.Client}
	api.create(fixtures()...)
	judge := newScheduler(t, c)

	total := newTally()
	if *only >= 0 {
		compare(t, api, judge, *only, total)
		return
	}
	for i := range *clusters {
		compare(t, api, judge, i, total)
	}
	t.Logf("seed %d, %d clusters\n%s", *seed, *clusters, total)
	for _, gap := range total.gaps() {
		t.Errorf("the generator never gave %s", gap)
	}
}

func compare(t *testing.T, api server, judge *scheduler, index int, total *tally) {
	w := generate(*seed, index)
	api.install(w)
	defer api.clear()
	defer judge.start()()
	view := observe(t, api)

	for _, p := range w.probes {
		stored, theirs := judge.ask(p.pod)
		ours := predict(t, view, stored)
		wrong := total.add(w, p, ours, theirs)
		// The product also asks about templates, which the API server has not defaulted.
		for node, misfit := range predict(t, view, p.pod).misfits {
			if misfit != ours.misfits[node] {
				wrong = append(wrong, fmt.Sprintf("%s: the manifest gives %q, the stored pod %q", node, misfit, ours.misfits[node]))
			}
		}
		if len(wrong) == 0 {
			continue
		}
		t.Errorf("%s %q:\n%s\nreproduce: make e2e-oracle ORACLE='-seed=%d -only=%d'", p.pod.Name, p.features, lines(wrong), *seed, index)
		if *only >= 0 {
			t.Logf("the pod:\n%s", manifests(t, p.pod))
		}
	}
	if *only >= 0 && t.Failed() {
		t.Logf("the cluster:\n%s", manifests(t, w.objects...))
	}
}

func manifests(t *testing.T, objects ...client.Object) []byte {
	text, err := yaml.Marshal(objects)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
