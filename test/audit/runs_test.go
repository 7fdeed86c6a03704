// Package audit tests history, replay, export and report on the logs of simulated runs.
package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/cli"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

// build is the version of a test binary.
const build = "devel"

var start = time.Date(2027, 1, 6, 9, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A run is a simulated cluster under Replank, and its log so far.
type run struct {
	*simulation.Loop
	t     testing.TB
	log   *simulation.Memory
	packs []events.Pack
}

type setup struct {
	seed          uint64
	pods          int
	consolidation string
	// policy is the fields of a policy's spec, in YAML's flow style.
	policy string
	fault  sim.Fault
}

func policyWith(fields string) string {
	return "---\napiVersion: replank.dev/v1alpha1\nkind: DisruptionPolicy\nmetadata: {name: general}\nspec: {nodePools: [general], mode: Enforce, " + fields + "}\n"
}

func (s setup) manifests() string {
	if s.consolidation == "" {
		s.consolidation = events.WhenEmpty
	}
	return fleet.Class("") + fleet.GeneralPool("large, xlarge", s.consolidation) + policyWith(s.policy)
}

func newRun(t testing.TB, s setup) *run {
	t.Helper()
	f, err := fleet.New(t.Context(), start.Add(-72*time.Hour), s.manifests())
	must(t, err)
	f.AddDaemonSet("cni", 50, 128)
	random := rand.New(rand.NewPCG(s.seed, 0))
	must(t, f.Grow(random, "general", fleet.Apps(random, s.pods)))
	return runOf(t, f.View.Facts(), s)
}

func runOf(t testing.TB, facts []events.Fact, s setup) *run {
	options := sim.Defaults(start)
	if options.Seed = s.seed; s.fault != "" {
		options.BadImages = map[string]sim.Fault{fleet.NewImage.ID: s.fault}
	}
	r := &run{t: t, log: simulation.NewMemory()}
	r.log.Record = func(pack events.Pack) error {
		r.packs = append(r.packs, pack)
		return nil
	}
	r.Loop = simulation.New(sim.New(facts, options), r.log, build)
	return r
}

func (r *run) pass(length time.Duration) {
	r.t.Helper()
	must(r.t, r.Run(r.t.Context(), r.World.Now().Add(length)))
}

// roll gives the pool a new image after a minute, and runs until all is at rest.
func (r *run) roll() *run {
	r.t.Helper()
	r.pass(time.Minute)
	r.World.SetImage("default", fleet.NewImage)
	must(r.t, r.Run(r.t.Context(), time.Time{}))
	return r
}

func goodRollout(t testing.TB) *run {
	return newRun(t, setup{seed: 1, pods: 40, policy: `budgets: [{nodes: "25%"}]`}).roll()
}

func badRollout(t testing.TB) *run {
	return newRun(t, setup{seed: 1, pods: 40, fault: sim.CrashesPods}).roll()
}

// save writes packs to an export, and returns its path.
func save(t testing.TB, packs []events.Pack) string {
	t.Helper()
	var file bytes.Buffer
	w, err := history.NewWriter(&file, archive.Header{Version: build, Simulated: true}, state.NewView())
	must(t, err)
	for _, pack := range packs {
		must(t, w.Pack(pack))
	}
	must(t, w.Close())
	return write(t, file.Bytes())
}

func write(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func open(t testing.TB, path string) *past.File {
	t.Helper()
	file, err := past.OpenFile(path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file
}

// dump is a view as it would be stored.
func dump(t testing.TB, v *state.View) string {
	t.Helper()
	var all strings.Builder
	for object := range v.Objects() {
		text, err := events.MarshalObject(object)
		must(t, err)
		all.Write(text)
		all.WriteByte('\n')
	}
	return all.String()
}

// find returns the first event of a type, and the index of its pack.
func find[E events.Event](t testing.TB, packs []events.Pack) (event E, pack int) {
	t.Helper()
	for i, p := range packs {
		for _, r := range p.Records {
			if e, is := r.Event.(E); is {
				return e, i
			}
		}
	}
	t.Fatalf("the log has no %s", event.Type())
	return event, 0
}

func try(args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = cli.Run(context.Background(), args, strings.NewReader(""), &out, &errOut)
	return code, out.String(), errOut.String()
}

func replank(t testing.TB, args ...string) string {
	t.Helper()
	code, stdout, stderr := try(args...)
	if code != 0 {
		t.Fatalf("replank %s: %s", strings.Join(args, " "), stderr)
	}
	return stdout
}

func fails(t testing.TB, want string, args ...string) (stdout string) {
	t.Helper()
	code, stdout, stderr := try(args...)
	if code == 0 || !strings.Contains(stderr, want) {
		t.Errorf("replank %s: exit code %d and %q, want a failure with %q", strings.Join(args, " "), code, stderr, want)
	}
	return stdout
}

func asJSON[T any](t testing.TB, args ...string) (result T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(replank(t, append(slices.Clip(args), "-o", "json")...)), &result))
	return result
}

func ask(t testing.TB, args ...string) []history.Entry {
	t.Helper()
	return asJSON[struct{ Entries []history.Entry }](t, append([]string{"history"}, args...)...).Entries
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
