package watch

import (
	"math"
	"testing"
)

func TestFloor(t *testing.T) {
	offers := []Offer{{Room: Amount{4, 8, 10}, Price: 1}, {Room: Amount{4, 32, 10}, Price: 2}}
	for name, c := range map[string]struct {
		demand Amount
		want   float64
	}{
		"CPU decides":       {Amount{10, 1, 1}, 2.5},
		"memory decides":    {Amount{1, 64, 1}, 4},
		"pod count decides": {Amount{1, 1, 35}, 3.5},
		"a mix is cheapest": {Amount{8, 40, 1}, 3},
		"no demand":         {Amount{}, 0},
	} {
		if got := Floor(c.demand, offers); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: floor is %v, want %v", name, got, c.want)
		}
	}
}
