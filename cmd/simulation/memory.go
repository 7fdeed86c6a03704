package simulation

import (
	"context"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Memory is a state.Log that keeps only the view. It is not safe for concurrent use.
type Memory struct {
	View *state.View
	// Record, if set, is given each pack before it is folded.
	Record func(events.Pack) error
}

// NewMemory returns an empty log.
func NewMemory() *Memory { return &Memory{View: state.NewView()} }

func (m *Memory) Read(read func(*state.View)) { read(m.View) }

func (m *Memory) Append(_ context.Context, lane events.Lane, after events.Seq, records []events.Record) error {
	if m.View.Last(lane) != after {
		return events.ErrConflict
	}
	pack := events.Pack{Seq: m.View.Seq() + 1, Lane: lane, Records: records}
	if m.Record != nil {
		if err := m.Record(pack); err != nil {
			return err
		}
	}
	m.View.Apply(pack)
	return nil
}
