package audit

import (
	"errors"
	"flag"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/history/index"
	"github.com/replank/replank/state/past"
	"github.com/replank/replank/state/store"
)

var dayRecords = flag.Int("records", 8_000_000, "the length of the made-up log that the history benchmarks ask")

// foldRecords is the listing of the cluster, a rollout of all of it, and some churn.
const foldRecords = 1_500_000

func exportDay(t testing.TB, records int) (path string, x history.Exported) {
	file, err := os.Create(filepath.Join(t.TempDir(), "day"))
	must(t, err)
	x, err = history.Export(t.Context(), day{records}, past.Point{}, past.End, build, file)
	must(t, errors.Join(err, file.Close()))
	return file.Name(), x
}

// measure also reports processor time, on all cores, which says more than the clock on a shared machine.
func measure(b *testing.B, records int, work func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	for b.Loop() {
		work()
	}
	cpu := (used() - before).Seconds() / float64(b.N)
	b.ReportMetric(cpu, "cpu-s/op")
	if records > 0 {
		b.ReportMetric(float64(records*b.N)/b.Elapsed().Seconds(), "records/s")
		b.ReportMetric(float64(records)/cpu, "records/cpu-s")
	}
}

func BenchmarkFold(b *testing.B) {
	path, x := exportDay(b, foldRecords)
	b.Run("memory", func(b *testing.B) {
		measure(b, x.Records, func() {
			_, _, err := past.At(b.Context(), open(b, path), past.End)
			must(b, err)
		})
	})
	b.Run("pebble", func(b *testing.B) { measure(b, x.Records, func() { project(b, open(b, path)) }) })
}

// project writes a batch for each pack, as the projector does.
func project(b *testing.B, log past.Log) {
	folder, err := store.Lock(b.TempDir())
	must(b, err)
	projection, _, err := store.Open(folder, slog.Default())
	must(b, err)
	r, err := past.Open(b.Context(), log, past.Point{})
	must(b, err)
	defer r.Close()
	r.View.Track()
	for pack := range r.Until(past.End) {
		r.View.Apply(pack)
		var changes []store.Change
		for _, ref := range r.View.Changed() {
			changes = append(changes, store.Change{Ref: ref, Object: r.View.Get(ref)})
		}
		must(b, projection.Write(changes, journal.Cursor{Seq: pack.Seq}))
	}
	must(b, errors.Join(r.Err(), projection.Close(), folder.Unlock()))
}

// askAll times each question from the opening of the index to the whole answer.
func askAll(b *testing.B, with func(use func(history.Index))) {
	for _, q := range []history.Question{
		{Subject: history.Pod, Name: "shop/app-7-5d9c7-0"}, {Subject: history.Node, Name: "old-2500"}, {Subject: history.Command, Name: "drain-2500"},
		{Subject: history.Workload, Name: "shop/app-7"}, {Subject: history.Pool, Name: "general"},
	} {
		q.To = past.End
		if q.Subject == history.Pod {
			with(func(x history.Index) {
				moved, err := x.Find(b.Context(), []history.Key{history.About(history.Node, "new-2500")})
				must(b, err)
				q.Name = moved[1].Pod
			})
		}
		b.Run(string(q.Subject), func(b *testing.B) {
			var entries []history.Entry
			measure(b, 0, func() {
				with(func(x history.Index) {
					var err error
					if entries, err = history.Ask(b.Context(), x, q); err != nil || len(entries) == 0 {
						b.Fatal("no answer: ", err)
					}
				})
			})
			b.ReportMetric(float64(len(entries)), "entries")
		})
	}
}

func BenchmarkHistoryInAnExport(b *testing.B) {
	path, x := exportDay(b, *dayRecords)
	info, err := os.Stat(path)
	must(b, err)
	b.Logf("%d records in %d MB", x.Records, info.Size()/1e6)
	askAll(b, func(use func(history.Index)) {
		found, err := history.OfFile(b.Context(), open(b, path))
		must(b, err)
		use(found)
	})
}

func BenchmarkHistoryInPebble(b *testing.B) {
	dir := b.TempDir()
	with := func(use func(*index.Store)) {
		kept, err := index.Open(dir)
		must(b, err)
		use(kept)
		must(b, kept.Close())
	}
	with(func(kept *index.Store) { must(b, kept.Extend(b.Context(), day{*dayRecords}, math.MaxInt64)) })
	askAll(b, func(use func(history.Index)) { with(func(kept *index.Store) { use(kept) }) })
}
