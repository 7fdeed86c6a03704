package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

func TestVerifyPointsToTheFirstDifference(t *testing.T) {
	packs := badRollout(t).packs
	drain, at := find[*events.DrainAdmitted](t, packs)
	contains(t, replank(t, "replay", "--verify", "--log", save(t, packs)), "The log is whole")

	drain.Limits = "none at all"
	out := fails(t, fmt.Sprintf("differ, the first in pack %d", at+1), "replay", "--verify", "--log", save(t, packs))
	contains(t, out, "none at all", "recomputed")

	for _, pack := range packs {
		if made, is := pack.Records[0].Event.(*events.DecisionMade); is {
			made.Version = "v0.0.1"
		}
	}
	fails(t, "the log is whole, but another version", "replay", "--verify", "--log", save(t, packs))
}

func TestVerifyNoticesRecordsAddedOrDropped(t *testing.T) {
	for name, forge := range map[string]func(*events.Pack, *events.DecisionMade){
		"added": func(p *events.Pack, _ *events.DecisionMade) { p.Records = append(p.Records, p.Records[1]) },
		"dropped": func(p *events.Pack, d *events.DecisionMade) {
			p.Records, d.Records = p.Records[:d.Records], d.Records-1
		},
		"later basis": func(p *events.Pack, d *events.DecisionMade) { d.Basis = p.Seq + 1 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, setup{seed: 1, pods: 10})
			r.pass(time.Minute)
			made, at := find[*events.DecisionMade](t, r.packs)
			forge(&r.packs[at], made)
			fails(t, fmt.Sprintf("the first in pack %d", at+1), "replay", "--verify", "--log", save(t, r.packs))
		})
	}
}

func TestEveryCommandRefusesADamagedFile(t *testing.T) {
	whole, err := os.ReadFile(save(t, badRollout(t).packs))
	must(t, err)
	altered, out := slices.Clone(whole), filepath.Join(t.TempDir(), "out")
	altered[len(altered)/2] ^= 1
	for _, bad := range [][]byte{whole[:len(whole)-1], altered} {
		for _, command := range [][]string{{"replay", "--verify"}, {"history"}, {"plan", "--at=1"}, {"export", out}, {"report", out}} {
			fails(t, "at byte ", append(command, "--log", write(t, bad))...)
		}
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("a failed command left a file")
	}
}

func TestARolloutExportsWithItsCauseAndItsEnd(t *testing.T) {
	r := goodRollout(t)
	r.pass(time.Hour)
	first := "general/" + r.log.View.Rollouts.Get("general").Revision
	r.World.SetImage("default", events.Image{ID: "ami-third"})
	r.pass(time.Minute)
	whole, part := save(t, r.packs), filepath.Join(t.TempDir(), "part")
	x := asJSON[history.Exported](t, "export", part, "--log", whole, "--rollout", first)
	if x.First.Seq <= 1 || x.Last.Time.After(r.World.Now().Add(-time.Hour)) {
		t.Errorf("the export holds more than the rollout: %+v", x)
	}
	verify(t, open(t, part))
	if got, want := ask(t, "rollout", first, "--log", part), ask(t, "rollout", first, "--log", whole); !reflect.DeepEqual(got, want) {
		t.Errorf("the export tells %d entries, and the whole log %d", len(got), len(want))
	}
	fails(t, "kept only from pack", "plan", "--log", part, "--at", "1")
	fails(t, "no pack in that range", "export", part, "--log", whole, "--from", "2030-01-01T00:00:00Z")
}

type plan struct {
	Commands []events.Proposal
	Refusals []events.Refusal
}

func TestPlanTravelsInTime(t *testing.T) {
	r := badRollout(t)
	log := "--log=" + save(t, r.packs)
	drain, at := find[*events.DrainAdmitted](t, r.packs)
	before := past.Stamp(start.Add(30 * time.Second))
	if got := asJSON[plan](t, "plan", log, "--at", before); len(got.Commands) > 0 || len(got.Refusals) == 0 {
		t.Errorf("before the image changed: %+v", got)
	}
	if got := asJSON[plan](t, "plan", log, "--at", before, "--drift", "all"); len(got.Commands) == 0 {
		t.Error("supposed drift calls for no command")
	}
	if got := asJSON[plan](t, "plan", log, "--at", fmt.Sprint(at)); len(got.Commands) == 0 || got.Commands[0].Remove[0] != drain.Node {
		t.Errorf("just before %s was admitted: %+v", drain.Node, got.Commands)
	}
	contains(t, replank(t, "plan", log), "RolloutHalted")
	contains(t, replank(t, "plan", log, "--since", before), drain.Node, "stays (RolloutHalted", "NodeClass")
	contains(t, replank(t, "plan", log, "--since", before, "--at", before), "No node's fate differs")
	fails(t, "the log starts later", "plan", log, "--at", "2020-01-01T00:00:00Z")
	fails(t, "the log ends with pack", "plan", log, "--at", "999999")
	fails(t, "neither an RFC 3339 time", "plan", log, "--at", "noon")
}

type whatIf struct {
	FirstDifference     *replay.Fork
	Recorded, Simulated audit.Outcome
}

func TestWhatIf(t *testing.T) {
	log := save(t, goodRollout(t).packs)
	with := func(fields string, more ...string) whatIf {
		return asJSON[whatIf](t, append([]string{"replay", "--log", log, "--policy", write(t, []byte(policyWith(fields)))}, more...)...)
	}
	if got := with(`budgets: [{nodes: "25%"}], pace: [{nodes: 1000, per: 1h}]`); got.FirstDifference != nil {
		t.Errorf("a limit that never binds changed %+v", got.FirstDifference)
	}
	slow := with(`budgets: [{nodes: "25%"}], pace: [{nodes: 1, per: 1h}]`)
	if slow.FirstDifference == nil || slow.Simulated.DriftedAfter > 0 || slow.Simulated.Finish.Sub(slow.Recorded.Finish) < 3*time.Hour {
		t.Errorf("one node an hour should finish, hours later: %+v", slow)
	}
	// No decision is recorded when the shorter soak ends, so only its own deadline finds this.
	soon := with(`budgets: [{nodes: "25%"}], rollout: {canary: {nodes: "1", soak: 97s}}`)
	if soon.FirstDifference == nil || len(soon.FirstDifference.Changed) == 0 || !soon.Simulated.Finish.Before(soon.Recorded.Finish) || soon.Simulated.DriftedAfter > 0 {
		t.Errorf("a shorter soak should finish sooner: %+v", soon)
	}
	if bad := with(`rollout: {canary: {nodes: "0"}}`, "--bad-image", fleet.NewImage.ID+"=crashes-pods"); bad.Simulated.Halts == 0 || bad.Recorded.Halts > 0 {
		t.Errorf("only the simulation should halt: %+v", bad)
	}
	contains(t, replank(t, "replay", "--log", log, "--policy", write(t, []byte(policyWith("suspend: true")))), "only as recorded", "SIMULATED", "Suspended")
	fails(t, "holds no DisruptionPolicy", "replay", "--log", log, "--policy", write(t, []byte(fleet.Class(""))))
}

func TestSimulateRecordsAndDraws(t *testing.T) {
	dir := t.TempDir()
	log, page := filepath.Join(dir, "log"), filepath.Join(dir, "page.html")
	replank(t, "simulate", "--log", save(t, badRollout(t).packs), "--at", past.Stamp(start), "--drift", "all", "--record", log, "--report", page)
	if verify(t, open(t, log)).Decisions < 10 {
		t.Error("the recording has few decisions")
	}
	text, err := os.ReadFile(page)
	must(t, err)
	contains(t, string(text), "default-src 'none'")
}
