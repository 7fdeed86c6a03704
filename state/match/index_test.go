package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestIndexAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	oneOf := func(from ...string) string { return from[random.IntN(len(from))] }
	ix, things, selectors := NewIndex[int, int](), map[int]thing{}, map[int]Selector{}
	matches := 0
	for step := range 5000 {
		id := random.IntN(30)
		var got, want []int
		if random.IntN(2) == 0 {
			ix.RemoveThing(id)
			th := thing{oneOf("a", "b"), map[string]string{oneOf("app", "tier"): oneOf("x", "y", ""), oneOf("app", "zone"): oneOf("x", "y")}}
			things[id], got = th, ix.AddThing(id, th.namespace, th.labels)
			for s, selector := range selectors {
				if selector.Matches(th.namespace, th.labels) {
					want = append(want, s)
				}
			}
		} else {
			ix.RemoveSelector(id)
			parsed, err := labels.Parse(oneOf("", "app=x", "app=", "app in (y)", "app in (x,y)", "app!=x", "!tier", "app=y,zone=x"))
			if err != nil {
				t.Fatal(err)
			}
			selector := Selector{Namespace: oneOf("a", "b", ""), Namespaces: func(name string) bool { return name == "b" }, Labels: parsed}
			selectors[id], got = selector, ix.AddSelector(id, selector)
			for i, th := range things {
				if selector.Matches(th.namespace, th.labels) {
					want = append(want, i)
				}
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: the index gives %v, a scan %v", step, got, want)
		}
		matches += len(want)
	}
	if matches == 0 {
		t.Error("nothing ever matched")
	}
}
