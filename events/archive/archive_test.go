package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/replank/replank/events"
)

type contents struct {
	objects []events.Object
	packs   []events.Pack
}

func sample(n int) (c contents) {
	at := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for i := range n {
		node := &events.Node{Name: fmt.Sprint("node-", i), UID: strings.Repeat("u", 500)}
		c.objects = append(c.objects, node)
		c.packs = append(c.packs, events.Pack{Seq: events.Seq(41 + i), Lane: events.LaneCluster,
			Records: events.Stamp(at, node, &events.ObjectDeleted{Object: node.Ref()})})
	}
	c.packs = append(c.packs, events.Pack{Seq: events.Seq(41 + n), Lane: events.LaneResult, Records: []events.Record{}})
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, c contents) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := NewWriter(&file, Header{Cluster: "prod", After: 40})
	must(t, err)
	for _, object := range c.objects {
		must(t, w.Object(object))
	}
	for _, pack := range c.packs {
		must(t, w.Pack(pack))
	}
	must(t, w.Close())
	return file.Bytes()
}

func read(file []byte) (c contents, err error) {
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return c, err
	}
	if c.objects, err = r.Snapshot(func(events.Kind) events.Object { return &events.Node{} }); err != nil {
		return c, err
	}
	for pack, err := range r.Packs() {
		if err != nil {
			return c, err
		}
		c.packs = append(c.packs, pack)
	}
	return c, nil
}

// split returns a file's blocks.
func split(t *testing.T, file []byte) (parts [][]byte) {
	t.Helper()
	for b := (blocks{in: bytes.NewReader(file)}); b.kind != endBlock; {
		must(t, b.next())
		parts = append(parts, file[b.start:b.end])
	}
	return parts
}

func TestRoundTrip(t *testing.T) {
	for _, want := range []contents{{}, sample(0), sample(5000)} {
		file := write(t, want)
		must(t, Verify(bytes.NewReader(file)))
		got, err := read(file)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("a file of %d packs read back differently", len(want.packs))
		}
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	file := write(t, sample(2))
	for at := range file {
		changed := slices.Clone(file)
		changed[at] ^= 0x10
		for how, bad := range map[string][]byte{"cut": file[:at], "changed": changed} {
			_, readErr := read(bad)
			for _, err := range []error{readErr, Verify(bytes.NewReader(bad))} {
				named := errors.Is(err, ErrDamaged) && strings.Contains(err.Error(), "at byte")
				if !named && (at >= len(magic) || !errors.Is(err, errNotAnExport)) {
					t.Fatalf("%s at byte %d: got %v", how, at, err)
				}
			}
		}
	}
}

func TestBlocksCannotBeDroppedOrAdded(t *testing.T) {
	parts := split(t, write(t, sample(5000)))
	if len(parts) < 6 {
		t.Fatalf("the sample has only %d blocks", len(parts))
	}
	for name, bad := range map[string][][]byte{
		"dropped": slices.Delete(slices.Clone(parts), 2, 3),
		"added":   append(slices.Clone(parts), parts[1]),
	} {
		if _, err := read(bytes.Join(bad, nil)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestIndexFindsPagesAndStaysOutOfThePacks(t *testing.T) {
	var file bytes.Buffer
	w, err := NewWriter(&file, Header{After: 40, Index: 1})
	must(t, err)
	packs := sample(1).packs
	must(t, w.Pack(packs[0]))
	must(t, w.Page([]string{"a", "both"}, []byte("first\n")))
	must(t, w.Pack(packs[1]))
	must(t, w.Page([]string{"both", "b"}, []byte("second\n")))
	must(t, w.Close())
	if got, err := read(file.Bytes()); err != nil || !reflect.DeepEqual(got.packs, packs) {
		t.Errorf("got %d packs and %v", len(got.packs), err)
	}
	index, err := OpenIndex(bytes.NewReader(file.Bytes()))
	must(t, err)
	for keys, want := range map[string]string{"a": "first\n", "b": "second\n", "both": "first\nsecond\n", "b both": "first\nsecond\n", "none": ""} {
		var got string
		must(t, index.Pages(strings.Fields(keys), func(page []byte) error { got += string(page); return nil }))
		if got != want {
			t.Errorf("keys %s: got %q, want %q", keys, got, want)
		}
	}
	if _, err := OpenIndex(bytes.NewReader(file.Bytes()[:file.Len()-1])); !errors.Is(err, ErrDamaged) {
		t.Errorf("a cut file: got %v", err)
	}
}

func TestPlainZstdPrintsAFile(t *testing.T) {
	plain, err := zstd.NewReader(bytes.NewReader(write(t, sample(1))))
	must(t, err)
	defer plain.Close()
	text, err := io.ReadAll(plain)
	must(t, err)
	if !bytes.HasPrefix(text, []byte(`{"format":1,`)) || !bytes.HasSuffix(text, []byte("{\"last\":42}\n")) {
		t.Errorf("got %s", text)
	}
}

func TestWriterKeepsTheOrder(t *testing.T) {
	w, err := NewWriter(io.Discard, Header{})
	must(t, err)
	must(t, w.Pack(events.Pack{Seq: 1}))
	if w.Pack(events.Pack{Seq: 3}) == nil {
		t.Error("a gap was accepted")
	}
	if w.Object(&events.Node{}) == nil {
		t.Error("an object was accepted after a pack")
	}
}
