package events

import (
	"fmt"
	"maps"
)

// Resources is an amount of each thing that pods request and nodes offer.
// It is a value: arithmetic never changes a shared Extended map.
type Resources struct {
	MilliCPU int64 `json:"cpu,omitzero"`
	// Memory and Storage (ephemeral) are in bytes.
	Memory  int64 `json:"memory,omitzero"`
	Storage int64 `json:"storage,omitzero"`
	// Pods is 1 in the requests of a pod.
	Pods int64 `json:"pods,omitzero"`
	// Extended holds every other resource by name: GPUs, huge pages.
	Extended map[string]int64 `json:"extended,omitempty"`
}

// Plus returns r + n×o.
func (r Resources) Plus(o Resources, n int64) Resources {
	r.MilliCPU += n * o.MilliCPU
	r.Memory += n * o.Memory
	r.Storage += n * o.Storage
	r.Pods += n * o.Pods
	if len(o.Extended) > 0 {
		sum := make(map[string]int64, len(r.Extended)+len(o.Extended))
		maps.Copy(sum, r.Extended)
		for name, amount := range o.Extended {
			sum[name] += n * amount
		}
		r.Extended = sum
	}
	return r
}

// Max returns the larger of r and o in each resource.
func (r Resources) Max(o Resources) Resources {
	larger := Resources{
		MilliCPU: max(r.MilliCPU, o.MilliCPU),
		Memory:   max(r.Memory, o.Memory),
		Storage:  max(r.Storage, o.Storage),
		Pods:     max(r.Pods, o.Pods),
		Extended: r.Extended,
	}
	if len(o.Extended) > 0 {
		larger.Extended = maps.Clone(o.Extended)
		for name, amount := range r.Extended {
			larger.Extended[name] = max(amount, o.Extended[name])
		}
	}
	return larger
}

// Holds reports whether r covers the request. As in kube-scheduler, a
// resource that is not asked for does not matter, even if it is overdrawn.
func (r *Resources) Holds(request *Resources) bool {
	if short(r.MilliCPU, request.MilliCPU) || short(r.Memory, request.Memory) ||
		short(r.Pods, request.Pods) || short(r.Storage, request.Storage) {
		return false
	}
	if len(request.Extended) == 0 {
		return true
	}
	for name, amount := range request.Extended {
		if short(r.Extended[name], amount) {
			return false
		}
	}
	return true
}

func short(have, want int64) bool { return want > have && want > 0 }

// Price is millionths of a US dollar an hour.
type Price int64

// Dollars is for output only; decisions use the integer.
func (p Price) Dollars() float64 { return float64(p) / 1e6 }

func (p Price) String() string { return fmt.Sprintf("$%.3f/h", p.Dollars()) }
