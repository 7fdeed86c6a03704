package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/replank/replank/events"
)

// Reader streams a file once, from its start to its end.
type Reader struct {
	Header Header

	blocks       blocks
	decompressor *zstd.Decoder
	decoder      *events.Decoder
	// text is the present block, and unread what is left of it.
	text, unread []byte
	last         events.Seq
}

// NewReader reads a file's header.
func NewReader(in io.Reader) (*Reader, error) {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlock))
	if err != nil {
		return nil, err
	}
	r := &Reader{blocks: blocks{in: in}, decompressor: decompressor, decoder: events.NewDecoder()}
	if err := r.fill(); err != nil {
		return nil, err
	}
	if r.blocks.kind != headerBlock {
		return nil, errNotAnExport
	}
	if err := json.Unmarshal(r.line(), &r.Header); err != nil {
		return nil, r.blocks.damaged(err)
	}
	if r.Header.Format != formatVersion || r.Header.Schema != events.SchemaVersion {
		return nil, fmt.Errorf("the file has format %d and schema %d, and this build reads %d and %d; open it with replank %s or later",
			r.Header.Format, r.Header.Schema, formatVersion, events.SchemaVersion, r.Header.Version)
	}
	r.last = r.Header.After
	return r, nil
}

// Snapshot returns the state at Header.After. Call it before Packs, or not at all.
// newObject makes an empty object of a kind, or nil for a kind that it does not know.
func (r *Reader) Snapshot(newObject func(events.Kind) events.Object) ([]events.Object, error) {
	var objects []events.Object
	for {
		if err := r.fill(); err != nil {
			return nil, err
		}
		if r.blocks.kind != snapshotBlock {
			return objects, nil
		}
		var line objectLine
		if err := json.Unmarshal(r.line(), &line); err != nil {
			return nil, r.blocks.damaged(err)
		}
		object := newObject(line.Kind)
		if object == nil {
			return nil, fmt.Errorf("the snapshot holds the unknown kind %q; open it with replank %s", line.Kind, r.Header.Version)
		}
		if err := r.decoder.Object(r.line(), object); err != nil {
			return nil, r.blocks.damaged(err)
		}
		objects = append(objects, object)
	}
}

// Packs yields the packs in order. If it ends with no error, the file is whole.
func (r *Reader) Packs() iter.Seq2[events.Pack, error] {
	return func(yield func(events.Pack, error) bool) {
		for {
			pack, more, err := r.next()
			if err != nil {
				yield(events.Pack{}, fmt.Errorf("after pack %d: %w", r.last, err))
				return
			}
			if !more || !yield(pack, nil) {
				return
			}
		}
	}
}

func (r *Reader) next() (pack events.Pack, more bool, err error) {
	for {
		if err := r.fill(); err != nil {
			return pack, false, err
		}
		switch r.blocks.kind {
		case snapshotBlock:
			r.unread = nil
		case packsBlock:
			pack, err = r.pack()
			return pack, true, err
		case endBlock:
			return pack, false, r.end()
		default:
			return pack, false, r.blocks.damaged(fmt.Errorf("its kind %q does not belong here", r.blocks.kind))
		}
	}
}

func (r *Reader) pack() (events.Pack, error) {
	var line packLine
	if err := json.Unmarshal(r.line(), &line); err != nil {
		return events.Pack{}, r.blocks.damaged(err)
	}
	if line.Seq != r.last+1 || line.Bytes < 0 || line.Bytes > len(r.unread) {
		return events.Pack{}, r.blocks.damaged(fmt.Errorf("found pack %d of %d bytes, want pack %d of at most %d",
			line.Seq, line.Bytes, r.last+1, len(r.unread)))
	}
	records, err := r.decoder.Records(r.unread[:line.Bytes])
	if errors.Is(err, events.ErrUnknownType) {
		return events.Pack{}, fmt.Errorf("%w; open the file with replank %s or later", err, r.Header.Version)
	}
	if err != nil {
		return events.Pack{}, r.blocks.damaged(err)
	}
	r.unread, r.last = r.unread[line.Bytes:], line.Seq
	return events.Pack{Seq: line.Seq, Lane: line.Lane, Records: records}, nil
}

func (r *Reader) end() error {
	var line endLine
	if err := json.Unmarshal(r.unread, &line); err != nil {
		return r.blocks.damaged(err)
	}
	if line.Last != r.last {
		return r.blocks.damaged(fmt.Errorf("the last pack should be %d", line.Last))
	}
	return nil
}

// fill moves to the next block once the present one is used up. It passes over the index.
func (r *Reader) fill() error {
	for len(r.unread) == 0 && r.blocks.kind != endBlock {
		if err := r.blocks.next(); err != nil {
			return err
		}
		if r.blocks.kind == keysBlock || r.blocks.kind == indexBlock {
			continue
		}
		if err := r.inflate(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) inflate() (err error) {
	if r.text, err = r.decompressor.DecodeAll(r.blocks.frame.Bytes(), r.text[:0]); err != nil {
		return r.blocks.damaged(err)
	}
	r.unread = r.text
	return nil
}

func (r *Reader) line() (line []byte) {
	line, r.unread, _ = bytes.Cut(r.unread, []byte{'\n'})
	return line
}
