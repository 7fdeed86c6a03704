package audit

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state/past"
)

var addFixtures = flag.String("add-fixtures", "", "write the fixtures of a new format to this folder of testdata")

// The files in testdata are never made again: every later version must open them as they are.
// So nothing here depends on how decisions are made, or on the words of a history.
func TestFixturesOfEveryFormatOpen(t *testing.T) {
	if *addFixtures != "" {
		writeFixtures(t, filepath.Join("testdata", *addFixtures))
	}
	folders, err := filepath.Glob("testdata/format-*")
	if err != nil || len(folders) == 0 {
		t.Fatal("there are no fixtures: ", err)
	}
	for _, folder := range folders {
		for _, name := range []string{"log.replank", "snapshot-and-tail.replank"} {
			path := filepath.Join(folder, name)
			t.Run(path, func(t *testing.T) {
				v, _, err := past.At(t.Context(), open(t, path), past.End)
				must(t, err)
				if r := v.Rollouts.Get("general"); r == nil || r.Halt == nil || v.Pods.Len() < 40 || v.Nodes.Len() < 3 || v.Stale() != "" {
					t.Errorf("it folds to %d nodes, %d pods and the rollout %+v", v.Nodes.Len(), v.Pods.Len(), r)
				}
				verdict, err := replay.Verify(t.Context(), open(t, path), past.Point{}, past.End, build)
				if must(t, err); verdict.Decisions == 0 || verdict.Differ > 0 {
					t.Errorf("got %+v", verdict)
				}
				contains(t, replank(t, "history", "pool", "general", "--log", path), "PodEvicted", "RolloutHalted")
				replank(t, "plan", "--log", path)
				replank(t, "report", filepath.Join(t.TempDir(), "page.html"), "--log", path)
			})
		}
	}
}

func writeFixtures(t *testing.T, folder string) {
	must(t, os.MkdirAll(filepath.Dir(folder), 0o755))
	must(t, os.Mkdir(folder, 0o755))
	packs := badRollout(t).packs
	for _, pack := range packs {
		if made, is := pack.Records[0].Event.(*events.DecisionMade); is {
			made.Version = "fixture"
		}
	}
	log := save(t, packs)
	_, evicting := find[*events.PodEvicted](t, packs)
	replank(t, "export", filepath.Join(folder, "log.replank"), "--log", log)
	replank(t, "export", filepath.Join(folder, "snapshot-and-tail.replank"), "--log", log, "--from", fmt.Sprint(evicting+1))
}
