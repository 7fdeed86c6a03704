package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/replank/replank/events"
)

// Writer streams a file. Equal input gives equal bytes.
type Writer struct {
	out        io.Writer
	compressor *zstd.Encoder
	chain      chain
	kind       blockKind
	text       bytes.Buffer
	records    bytes.Buffer
	last       events.Seq
}

// NewWriter begins a file.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	w := &Writer{out: out, compressor: compressor, last: header.After}
	header.Format, header.Schema = formatVersion, events.SchemaVersion
	if err := addLine(w, headerBlock, header); err != nil {
		return nil, err
	}
	return w, nil
}

// Object adds to the snapshot, which comes before every pack.
func (w *Writer) Object(object events.Object) error {
	if w.kind != headerBlock && w.kind != snapshotBlock {
		return errors.New("the snapshot must be written before the packs")
	}
	data, err := events.MarshalObject(object)
	if err != nil {
		return err
	}
	if err := addLine(w, snapshotBlock, objectLine{Kind: object.Ref().Kind}); err != nil {
		return err
	}
	w.text.Write(data)
	return w.text.WriteByte('\n')
}

// Pack adds the next pack of the log.
func (w *Writer) Pack(pack events.Pack) error {
	if pack.Seq != w.last+1 {
		return fmt.Errorf("pack %d follows %d, want %d", pack.Seq, w.last, w.last+1)
	}
	w.records.Reset()
	for _, record := range pack.Records {
		if err := events.WriteRecord(&w.records, record); err != nil {
			return fmt.Errorf("pack %d: %w", pack.Seq, err)
		}
	}
	if err := addLine(w, packsBlock, packLine{Seq: pack.Seq, Lane: pack.Lane, Bytes: w.records.Len()}); err != nil {
		return err
	}
	w.text.Write(w.records.Bytes())
	w.last = pack.Seq
	return nil
}

// Close ends the file. It does not close what the file is written to.
func (w *Writer) Close() error {
	if w.kind == endBlock {
		return nil
	}
	if err := addLine(w, endBlock, endLine{Last: w.last}); err != nil {
		return err
	}
	return w.flush()
}

// addLine starts an entry, in a new block if the present one is full or of another kind.
func addLine[Line Header | keysLine | objectLine | packLine | endLine](w *Writer, kind blockKind, line Line) error {
	if w.kind == endBlock {
		return errors.New("the file is closed")
	}
	if w.kind != kind || w.text.Len() >= blockTarget {
		if err := w.flush(); err != nil {
			return err
		}
	}
	w.kind = kind
	if err := json.MarshalWrite(&w.text, line, events.JSON); err != nil {
		return err
	}
	return w.text.WriteByte('\n')
}

func (w *Writer) flush() error {
	if w.text.Len() == 0 {
		return nil
	}
	frame := w.compressor.EncodeAll(w.text.Bytes(), nil)
	w.text.Reset()
	_, err := w.out.Write(append(w.chain.label(w.kind, frame), frame...))
	return err
}
