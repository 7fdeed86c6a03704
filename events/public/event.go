// Package public is the vocabulary of the CloudEvents that Replank publishes for other systems.
//
// Unlike the log's records, these are a contract: types and fields are added,
// and never renamed, removed or given a new meaning.
package public

//go:generate go run ./generate ../../docs/schemas

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ContentType marks a message as one CloudEvent in structured JSON.
const ContentType = "application/cloudevents+json"

// Context holds the attributes that every event has.
type Context struct {
	// SpecVersion is that of CloudEvents, 1.0.
	SpecVersion string `json:"specversion"`
	// ID is the same however often the event is delivered.
	ID string `json:"id"`
	// Source is /replank/ and the name of the cluster.
	Source string `json:"source"`
	Type   Type   `json:"type"`
	// Subject is the object that the event is about, as Kind/name or Kind/namespace/name.
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	// Cluster is the value of --cluster.
	Cluster string `json:"cluster"`
	// NodePool is absent from an event that belongs to no one pool.
	NodePool string `json:"nodepool,omitempty"`
	// Pack is the position in the log that the event was derived from, in decimal.
	Pack string `json:"pack"`
}

// Event is one CloudEvent.
type Event struct {
	Context
	Data Data `json:"data"`
}

// Data is a pointer to one of this package's payloads. Types says which.
type Data interface {
	// Summary is a line for people. Its wording may change.
	Summary() string
}

// Marshal gives the structured form.
func (e Event) Marshal() ([]byte, error) {
	return json.Marshal(e, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// ErrUnknownType means that a newer build published an event. Its Context is still returned.
var ErrUnknownType = errors.New("unknown event type")

// Unmarshal reads the structured form.
func Unmarshal(text []byte) (e Event, err error) {
	if err := json.Unmarshal(text, &e.Context); err != nil {
		return Event{}, fmt.Errorf("not a CloudEvent: %w", err)
	}
	blank, known := Types[e.Type]
	if !known {
		return e, fmt.Errorf("%w %q", ErrUnknownType, e.Type)
	}
	e.Data = reflect.New(reflect.TypeOf(blank).Elem()).Interface().(Data)
	if err := json.Unmarshal(text, &e); err != nil {
		return Event{}, fmt.Errorf("event %s: %w", e.ID, err)
	}
	return e, nil
}
