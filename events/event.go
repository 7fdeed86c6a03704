// Package events is Replank's vocabulary: the facts that ingest observes, the
// commands that the decider issues and the outcomes that the actuator reports.
//
// Events are immutable once made, hold no secrets, and keep their meaning for
// good: a new meaning gets a new type.
package events

import (
	"errors"
	"time"

	"github.com/replank/replank/events/policy"
)

// SchemaVersion is the version of the log's format.
const SchemaVersion = 1

// Seq is a position in the log: the sequence number of a pack. One Seq names one state.
type Seq uint64

// Reason is why a node is disrupted.
type Reason = policy.Reason

// Type names an event in the log.
type Type string

// Event is one thing that happened. Every event is a pointer to a struct in this package.
type Event interface{ Type() Type }

// Record is an event and the time when its writer made it.
type Record struct {
	Time  time.Time
	Event Event
}

// Stamp makes records of events that share a time.
func Stamp(at time.Time, events ...Event) []Record {
	records := make([]Record, len(events))
	for i, e := range events {
		records[i] = Record{Time: at, Event: e}
	}
	return records
}

// Lane is the part of the log that one role writes. Each lane has its own fence.
type Lane string

// The lanes.
const (
	LaneCluster Lane = "fact.k8s"
	LaneCloud   Lane = "fact.ami"
	LaneControl Lane = "ctl"
	LaneResult  Lane = "result"
)

// Pack is one message of the log. Its records were appended atomically.
type Pack struct {
	Seq     Seq
	Lane    Lane
	Records []Record
}

// Kind is a class of stored objects.
type Kind string

// Ref names an object. Key is "name" or "namespace/name".
type Ref struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
}

func (r Ref) String() string {
	if r.Kind == "" {
		return ""
	}
	return string(r.Kind) + "/" + r.Key
}

// IsZero reports whether r names nothing.
func (r Ref) IsZero() bool { return r == Ref{} }

// Object is anything that the projection keeps under a name.
type Object interface{ Ref() Ref }

// Fact is the whole, trimmed state of something outside Replank. A later fact
// with the same Ref replaces it.
type Fact interface {
	Event
	Object
}

// ObjectDeleted says that a fact no longer holds.
type ObjectDeleted struct {
	Object Ref `json:"object"`
}

// Source says whether one source of facts can be trusted.
type Source struct {
	Name string `json:"name"`
	// Problem is empty while the source is in sync. It names the cause and the next step.
	Problem string `json:"problem,omitempty"`
	// Since is when the problem began, or when the last one ended.
	Since time.Time `json:"since"`
}

// The sources.
const (
	// SourceCluster has a problem from the start of a relist to its end, and
	// while a watch fails. Nothing is decided or done meanwhile.
	SourceCluster = "cluster"
	// SourceImages is SSM and EC2's images.
	SourceImages = "images"
	// SourcePrices is EC2's types, offerings and prices. Its problem stops
	// consolidation once it is days old. A fixed catalog never has one.
	SourcePrices = "prices"
)

// ErrConflict means that an append was not stored, because another writer got to its lane first.
var ErrConflict = errors.New("another writer appended first")
