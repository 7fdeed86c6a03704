package events

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A record is one line of JSON, with its members in this order:
//
//	{"time":"2026-03-01T09:00:00Z","type":"NodeCordoned","data":{"command":"d-1"}}
type recordLine struct {
	Time time.Time `json:"time"`
	Type Type      `json:"type"`
	Data Event     `json:"data"`
}

// stored tolerates text that is not UTF-8, which cluster objects can hold. Each
// bad byte becomes U+FFFD, so two keys of a map may become one.
var stored = json.JoinOptions(JSON, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// ErrUnknownType means that a record was written by a build with a larger vocabulary.
var ErrUnknownType = errors.New("unknown event type")

var typesByName = func() map[Type]reflect.Type {
	types := map[Type]reflect.Type{}
	for _, e := range Vocabulary() {
		types[e.Type()] = reflect.TypeOf(e).Elem()
	}
	return types
}()

// WriteRecord adds a record to out as one line. On an error, out is as it was.
func WriteRecord(out *bytes.Buffer, r Record) error {
	start := out.Len()
	line := recordLine{Time: r.Time.UTC(), Type: r.Event.Type(), Data: r.Event}
	if err := json.MarshalWrite(out, &line, stored); err != nil {
		out.Truncate(start)
		return fmt.Errorf("encode %s: %w", line.Type, err)
	}
	return out.WriteByte('\n')
}

// MarshalObject encodes an object of the projection.
func MarshalObject(object Object) ([]byte, error) {
	data, err := json.Marshal(object, stored)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", object.Ref(), err)
	}
	return data, nil
}

// maxInternedShapes bounds a Decoder's memory. It starts afresh when it has seen so many.
const maxInternedShapes = 1 << 15

// Decoder reads records and objects. Equal shapes are decoded once and shared,
// which saves most of a pod's time and memory. It is not for concurrent use.
type Decoder struct {
	options json.Options
	shapes  map[string]*Shape
}

// NewDecoder returns a decoder that has seen no shape.
func NewDecoder() *Decoder {
	d := &Decoder{shapes: map[string]*Shape{}}
	d.options = json.JoinOptions(stored, json.WithUnmarshalers(json.UnmarshalFromFunc(d.shape)))
	return d
}

// Records decodes lines that WriteRecord wrote. The result does not refer to them.
func (d *Decoder) Records(lines []byte) ([]Record, error) {
	records := make([]Record, 0, bytes.Count(lines, []byte{'\n'}))
	for line := range bytes.Lines(lines) {
		record, err := d.record(line)
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", len(records)+1, err)
		}
		records = append(records, record)
	}
	return records, nil
}

// Object decodes what MarshalObject wrote into an empty object.
func (d *Decoder) Object(data []byte, into Object) error {
	return json.Unmarshal(data, into, d.options)
}

var errNotARecord = errors.New(`want {"time":…,"type":…,"data":…}`)

// record cuts the fixed frame off by hand, so that the data is scanned once.
func (d *Decoder) record(line []byte) (Record, error) {
	rest, opens := bytes.CutPrefix(line, []byte(`{"time":"`))
	at, rest, hasType := bytes.Cut(rest, []byte(`","type":"`))
	name, rest, hasData := bytes.Cut(rest, []byte(`","data":`))
	data, closes := bytes.CutSuffix(rest, []byte("}\n"))
	if !opens || !hasType || !hasData || !closes {
		return Record{}, errNotARecord
	}
	var r Record
	if err := r.Time.UnmarshalText(at); err != nil {
		return Record{}, err
	}
	eventType, known := typesByName[Type(name)]
	if !known {
		return Record{}, fmt.Errorf("%w %q", ErrUnknownType, name)
	}
	r.Event = reflect.New(eventType).Interface().(Event)
	if err := json.Unmarshal(data, r.Event, d.options); err != nil {
		return Record{}, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (d *Decoder) shape(tokens *jsontext.Decoder, into **Shape) error {
	text, err := tokens.ReadValue()
	if err != nil {
		return err
	}
	shape, seen := d.shapes[string(text)]
	if !seen {
		if err := json.Unmarshal(text, &shape, stored); err != nil {
			return err
		}
		if len(d.shapes) == maxInternedShapes {
			clear(d.shapes)
		}
		d.shapes[string(text)] = shape
	}
	*into = shape
	return nil
}
