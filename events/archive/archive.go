// Package archive is the export file: a stretch of the log, and the state that
// it starts from, in one compressed and checksummed file.
//
// To write one:
//
//	w, err := archive.NewWriter(file, archive.Header{Version: version, Simulated: true})
//	err = w.Object(object) // each object of the state at Header.After; none for a whole log
//	err = w.Pack(pack)     // each pack from Header.After+1 on, with no gap
//	err = w.Close()        // without this the file counts as cut; it leaves file open
//
// To read one:
//
//	r, err := archive.NewReader(file)
//	objects, err := r.Snapshot(state.NewObject)
//	view := state.Restore(slices.Values(objects))
//	for pack, err := range r.Packs() { … }
//
// A reader hands out nothing that has not passed its checksum, but it finds a cut
// only on reaching it. Call Verify first to refuse a file before using any of it.
package archive

import (
	"errors"
	"time"

	"github.com/replank/replank/events"
)

// formatVersion is the version of the container. The records have their own.
const formatVersion = 1

// Header says what a file holds.
type Header struct {
	// Format and Schema are set by the writer.
	Format int `json:"format"`
	Schema int `json:"schema"`
	// Cluster and Epoch name the log, if it was a live one.
	Cluster string `json:"cluster,omitempty"`
	Epoch   string `json:"epoch,omitempty"`
	// Version is the build that wrote the file.
	Version   string `json:"version,omitempty"`
	Simulated bool   `json:"simulated,omitzero"`
	// After is the position of the snapshot. It is zero if the file starts where the log does.
	After events.Seq `json:"after,omitzero"`
	// FoldVersion is that of the snapshot's objects.
	FoldVersion int `json:"foldVersion,omitzero"`
	// Time is that of the last record before the snapshot, if it is known.
	Time time.Time `json:"time,omitzero"`
	// Index is the version of the index's lines. It is zero if the file has no index.
	Index int `json:"index,omitzero"`
}

// ErrDamaged means that a file was cut or altered.
var ErrDamaged = errors.New("the file is damaged")

// packLine comes before the lines of a pack's records.
type packLine struct {
	Seq  events.Seq  `json:"pack"`
	Lane events.Lane `json:"lane"`
	// Bytes is the length of those lines.
	Bytes int `json:"bytes"`
}

// objectLine comes before the line of an object of the snapshot.
type objectLine struct {
	Kind events.Kind `json:"object"`
}

// endLine closes a file.
type endLine struct {
	Last events.Seq `json:"last"`
}
