package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t testing.TB) *Folder {
	folder, err := Lock(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, folder.Unlock()) })
	return folder
}

func pod(n int) *events.Pod {
	shape := &events.Shape{Namespace: "shop", Labels: map[string]string{"app": fmt.Sprint("web-", n%40)}, Requests: events.Resources{MilliCPU: 100, Pods: 1}}
	return &events.Pod{Key: fmt.Sprint("shop/web-", n), UID: fmt.Sprint("uid-", n), Node: fmt.Sprint("node-", n/30), Shape: shape.Seal(), Ready: true}
}

// project folds one pack and writes it, as the follower does.
func project(t testing.TB, s *Store, p *Projection, news ...events.Event) {
	p.View.Track()
	p.Cursor = journal.Cursor{Epoch: "e", Seq: p.Cursor.Seq + 1, Stored: 1, ID: "id"}
	p.View.Apply(events.Pack{Seq: p.Cursor.Seq, Lane: events.LaneCluster, Records: events.Stamp(time.Unix(1e9, 5e8).UTC(), news...)})
	var changes []Change
	for _, ref := range p.View.Changed() {
		changes = append(changes, Change{Ref: ref, Object: p.View.Get(ref)})
	}
	must(t, s.Write(changes, p.Cursor))
}

func filled(t *testing.T, folder *Folder) (*Store, Projection) {
	s, p, err := Open(folder, slog.New(slog.DiscardHandler))
	must(t, err)
	project(t, s, &p, &events.Node{Name: "node-0", UID: "n"}, pod(1), pod(2),
		&events.Workload{Kind: events.KindDaemonSet, Key: "kube-system/agent", Template: pod(0).Shape})
	project(t, s, &p, &events.ObjectDeleted{Object: pod(1).Ref()},
		&events.DrainAdmitted{Command: "d-1", Node: "node-0", NodeUID: "n", Pool: "general", Reason: "Drifted"},
		&events.MoveStarted{Command: "d-1", Pod: pod(2).Key, UID: pod(2).UID})
	return s, p
}

func TestResume(t *testing.T) {
	folder := newFolder(t)
	s, want := filled(t, folder)
	must(t, s.Close())
	var log bytes.Buffer
	s, got, err := Open(folder, slog.New(slog.NewTextHandler(&log, nil)))
	must(t, err)
	defer s.Close()
	if got.Cursor != want.Cursor {
		t.Fatalf("resumed at %+v; the log says %q", got.Cursor, log.String())
	}
	if differences := cmp.Diff(slices.Collect(want.View.Objects()), slices.Collect(got.View.Objects())); differences != "" {
		t.Error(differences)
	}
	if got.View.Pods.Len() != 1 || got.View.DrainOn("node-0") == nil {
		t.Error("the resumed view lacks the deletion or the drain")
	}
}

func TestUnusableStoreComesBackEmpty(t *testing.T) {
	overwrite := func(pattern string) func(*testing.T, *Store) {
		return func(t *testing.T, s *Store) {
			must(t, s.db.Flush())
			must(t, s.Close())
			files, err := filepath.Glob(filepath.Join(s.path, pattern))
			must(t, err)
			for _, name := range files {
				file, err := os.OpenFile(name, os.O_WRONLY, 0)
				must(t, err)
				_, err = file.WriteAt([]byte("damage"), 20)
				must(t, errors.Join(err, file.Close()))
			}
		}
	}
	set := func(key, value string) func(*testing.T, *Store) {
		return func(t *testing.T, s *Store) { must(t, s.db.Set([]byte(key), []byte(value), nil)) }
	}
	for name, spoil := range map[string]func(*testing.T, *Store){
		"table":        overwrite("*.sst"),
		"manifest":     overwrite("MANIFEST-*"),
		"older fold":   set(headKey, `{"schema":1,"fold":0,"cursor":{"seq":2}}`),
		"wrong cursor": set(headKey, fmt.Sprintf(`{"schema":1,"fold":%d,"cursor":{"seq":9}}`, state.FoldVersion)),
		"unknown kind": set("o/Teapot/a", "{}"),
		"bad object":   set("o/Node/a", "{"),
	} {
		t.Run(name, func(t *testing.T) {
			folder := newFolder(t)
			s, _ := filled(t, folder)
			spoil(t, s)
			must(t, s.Close())
			var log bytes.Buffer
			s, p, err := Open(folder, slog.New(slog.NewTextHandler(&log, nil)))
			must(t, err)
			project(t, s, &p, pod(7))
			must(t, s.Close())
			if p.Cursor.Seq != 1 || p.View.Nodes.Len() != 0 || !strings.Contains(log.String(), "rebuilding") {
				t.Errorf("at pack %d with %d nodes; the log says %q", p.Cursor.Seq, p.View.Nodes.Len(), log.String())
			}
		})
	}
}

func TestFolderHasOneOwner(t *testing.T) {
	folder := newFolder(t)
	if _, err := Lock(folder.Path); !errors.Is(err, ErrLocked) {
		t.Fatalf("got %v, want ErrLocked", err)
	}
	must(t, folder.Unlock())
	again, err := Lock(folder.Path)
	must(t, err)
	must(t, again.Unlock())
}

func BenchmarkProject(b *testing.B) {
	s, p, err := Open(newFolder(b), slog.New(slog.DiscardHandler))
	must(b, err)
	defer s.Close()
	packs := make([][]events.Event, 300)
	for n := range 150_000 {
		packs[n/500] = append(packs[n/500], pod(n))
	}
	for i := 0; b.Loop(); i++ {
		project(b, s, &p, packs[i%len(packs)]...)
	}
	b.ReportMetric(float64(b.N*500)/b.Elapsed().Seconds(), "records/s")
}
