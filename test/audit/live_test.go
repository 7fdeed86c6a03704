package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/replank/replank/cmd/live"
	"github.com/replank/replank/decide/replay"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history/index"
	"github.com/replank/replank/state/past"
	"github.com/replank/replank/state/snapshot"
)

// folder is a data folder with embedded NATS running in it.
type folder struct {
	*live.Log
	t   testing.TB
	dir string
}

func openFolder(t testing.TB, dir string) folder {
	t.Helper()
	log, err := live.OpenLog(t.Context(), live.LogOptions{DataDir: dir, Journal: journal.Options{Create: true}})
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	must(t, log.Sync(t.Context()))
	return folder{log, t, dir}
}

func (f folder) add(packs []events.Pack) {
	f.t.Helper()
	for _, pack := range packs {
		var fence events.Seq
		f.Read(func(v *state.View) { fence = v.Last(pack.Lane) })
		must(f.t, f.Append(f.t.Context(), pack.Lane, fence, pack.Records))
	}
}

// keep runs the keeper of the index, and returns once that has caught up.
func (f folder) keep() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan error)
	go func() { done <- index.Keeper{Journal: f.Journal, DataDir: f.dir, Logger: slog.Default()}.Run(ctx) }()
	cursor, _ := f.Position()
	for err := errors.ErrUnsupported; err != nil && ctx.Err() == nil; {
		_, err = index.Dial(ctx, f.Journal.JetStream().Conn(), journal.DefaultCluster, cursor.Epoch, cursor.Seq)
	}
	return func() {
		cancel()
		must(f.t, <-done)
	}
}

func TestEveryPlaceGivesTheSameAnswers(t *testing.T) {
	packs := badRollout(t).packs
	want := replank(t, "history", "rollout", "general", "--log", save(t, packs))
	check := func(slow bool, place ...string) {
		t.Helper()
		_, got, notes := try(append([]string{"history", "rollout", "general"}, place...)...)
		if "This log is of a simulation.\n"+got != want || (notes != "") != slow {
			t.Errorf("%s: got %s%s\nwant %s", place, notes, got, want)
		}
		exported := filepath.Join(t.TempDir(), "export")
		replank(t, append([]string{"export", exported}, place...)...)
		if got, want := asJSON[replay.Verdict](t, append([]string{"replay"}, place...)...), verify(t, open(t, exported)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", place, got, want)
		}
		contains(t, replank(t, append([]string{"plan"}, place...)...), "RolloutHalted")
	}
	f := openFolder(t, t.TempDir())
	f.add(packs[:len(packs)/2])
	f.keep()() // so that the index has to go on from its middle
	f.add(packs[len(packs)/2:])
	check(true, "--data", f.dir)

	stop := f.keep()
	check(false, "--data", f.dir)
	address, err := embedded.ReadAddress(f.dir)
	must(t, err)
	t.Setenv("NATS_USER", address.User)
	t.Setenv("NATS_PASSWORD", address.Password)
	check(false, "--nats", address.URL)
	stop()

	must(t, f.Close())
	check(false, "--data", f.dir)
	if cursor, _ := openFolder(t, f.dir).Position(); int(cursor.Seq) != len(packs) {
		t.Errorf("after being read, the log ends at %d, want %d", cursor.Seq, len(packs))
	}
	fails(t, "has no nats.json", "history", "--data", t.TempDir())
}

func TestATrimmedLogIsReadFromItsSnapshot(t *testing.T) {
	packs := badRollout(t).packs
	_, cut := find[*events.DrainAdmitted](t, packs)
	f := openFolder(t, t.TempDir())
	f.add(packs[:cut])
	cursor, _ := f.Position()
	var view *state.View
	f.Read(func(v *state.View) { view = state.Restore(v.Objects()) })
	_, err := snapshot.Save(t.Context(), f.Journal, view, cursor, past.TimeOf(packs[cut-1]))
	must(t, err)
	f.add(packs[cut:])
	must(t, f.Journal.Trim(t.Context(), cursor))
	must(t, f.Close())

	if v := asJSON[replay.Verdict](t, "replay", "--verify", "--data", f.dir); v.Agree == 0 {
		t.Errorf("got %+v", v)
	}
	contains(t, replank(t, "history", "pool", "general", "--data", f.dir), "DrainAdmitted", "RolloutHalted")
	fails(t, fmt.Sprint("kept only from pack ", cut), "plan", "--data", f.dir, "--at", "1")
}
