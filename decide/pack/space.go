package pack

import (
	"github.com/replank/replank/events"
)

// vector is an amount in each dimension of a space.
type vector []int64

// The dimensions that every space has. Bytes are counted in KiB.
const (
	cpu = iota
	memory
	pods
	storage
	fixedDimensions
)

// space is the dimensions of one problem, and what a unit of each is worth.
type space struct {
	extended, drivers []string
	// unit is in millionths of an events.Price.
	unit vector
}

const unitScale = 1_000_000

func (s *space) dimensions() int { return fixedDimensions + len(s.extended) + len(s.drivers) }

// vector rounds a need up and a supply down, so that what fits in KiB fits in bytes.
func (s *space) vector(r events.Resources, need bool, attachments func(driver string) int) vector {
	kib := func(bytes int64) int64 {
		if need {
			bytes += 1023
		}
		return bytes >> 10
	}
	v := append(make(vector, 0, s.dimensions()), r.MilliCPU, kib(r.Memory), r.Pods, kib(r.Storage))
	for _, name := range s.extended {
		v = append(v, r.Extended[name])
	}
	for _, driver := range s.drivers {
		v = append(v, int64(attachments(driver)))
	}
	for d := range v {
		v[d] = max(v[d], 0)
	}
	return v
}

func (s *space) worth(v vector) int64 {
	var worth int64
	for d, unit := range s.unit {
		worth += unit * v[d]
	}
	return worth / unitScale
}

func (v vector) holds(need vector) bool {
	for d, amount := range need {
		if amount > v[d] {
			return false
		}
	}
	return true
}

func (v vector) add(o vector, n int) {
	for d, amount := range o {
		v[d] += int64(n) * amount
	}
}
