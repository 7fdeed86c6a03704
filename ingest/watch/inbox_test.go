package watch

import (
	"slices"
	"testing"

	"github.com/replank/replank/ingest/trim"
)

func TestInboxKeepsTheLatestStateOfEachObject(t *testing.T) {
	object := func(kind *trim.Kind, key, version string) trim.Object {
		return trim.Object{Kind: kind, Key: key, Version: version}
	}
	in := newInbox()
	in.change(object(trim.Nodes, "overtaken by the list", "1"))
	in.change(object(trim.Pods, "a", "2"))
	in.change(object(trim.Pods, "b", "3"))
	in.replace(trim.Nodes, nil)
	in.change(object(trim.Pods, "a", "4"))
	in.change(object(trim.Nodes, "a", "5"))
	want := []trim.Object{object(trim.Pods, "a", "4"), object(trim.Pods, "b", "3"), object(trim.Nodes, "a", "5")}
	if got := in.take().changes; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if again := in.take(); again.changes != nil || again.lists != nil {
		t.Errorf("taken twice: %+v", again)
	}
}
