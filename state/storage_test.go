package state

import (
	"slices"
	"testing"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/fit"
)

func TestAClaimBeingDeletedKeepsItsAttachment(t *testing.T) {
	shape := (&events.Shape{Namespace: "shop"}).Seal()
	v := Restore(slices.Values([]events.Object{
		&events.Node{Name: "n", Ready: true},
		&events.CSINode{Name: "n", Drivers: map[string]int{"disk": 1}},
		&events.Volume{Name: "old", Driver: "disk"},
		&events.Volume{Name: "new", Driver: "disk"},
		&events.VolumeClaim{Key: "shop/old", Volume: "old", Deleting: true},
		&events.VolumeClaim{Key: "shop/new", Volume: "new"},
		&events.Pod{Key: "shop/db", UID: "1", Node: "n", Shape: shape, Claims: []string{"shop/old"}},
	}))
	for claim, want := range map[string]fit.Misfit{"shop/new": fit.VolumeLimit, "shop/old": fit.VolumeElsewhere} {
		if got := v.Fit().Ask(fit.Pod{Shape: shape, Claims: []string{claim}}).Misfit(v.Fit().Node("n")); got != want {
			t.Errorf("a pod with %s: got %q, want %q", claim, got, want)
		}
	}
}
