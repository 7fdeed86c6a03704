package state

import (
	"context"

	"github.com/replank/replank/events"
)

// Log is the log as a worker uses it: a view that follows it, and fenced appends.
type Log interface {
	// Read lends the view to one caller at a time. The caller does no I/O meanwhile.
	Read(func(*View))
	// Append stores records on a lane if its last pack is still after, which
	// is what View.Last said, and otherwise returns events.ErrConflict. It
	// returns once the view has folded them. Records too large for one pack
	// go in several, in order, so an error may leave a prefix stored.
	Append(ctx context.Context, lane events.Lane, after events.Seq, records []events.Record) error
}
