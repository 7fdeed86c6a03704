package state

import "github.com/replank/replank/events"

// memo saves work between questions. Forgetting any of it changes no answer.
type memo struct {
	successors map[successorKey]*events.Shape
	census     map[string]*Census // by node
	options    map[optionsKey][]*Option
}

type successorKey struct {
	pod, template string
	outdated      bool
}

// spareMemos is how many entries a memo may always have.
const spareMemos = 2000

func (m *memo) cluttered(pods int) bool {
	return len(m.successors) > 2*pods+spareMemos || len(m.options) > spareMemos
}

func (m *memo) forgetMachines() { m.options = nil }

func remember[K comparable, V any](in *map[K]V, key K, value V) {
	if *in == nil {
		*in = map[K]V{}
	}
	(*in)[key] = value
}
