package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// pageSize trades the bytes that a question must inflate against how well a page compresses.
const pageSize = 128 << 10

// stored tolerates text that is not UTF-8, as the log does.
var stored = jsontext.AllowInvalidUTF8(true)

// indexLine is an entry in an export. Its keys come first, so that a line is rejected without being decoded.
type indexLine struct {
	Keys  []Key `json:"keys"`
	Entry Entry `json:"entry"`
}

// Writer writes an export and its index.
type Writer struct {
	file *archive.Writer
	view *state.View
	page bytes.Buffer
	keys []string
}

// NewWriter begins an export with a view, into which it goes on to fold the packs.
func NewWriter(out io.Writer, header archive.Header, view *state.View) (*Writer, error) {
	header.After, header.FoldVersion, header.Index = view.Seq(), state.FoldVersion, Version
	file, err := archive.NewWriter(out, header)
	if err != nil {
		return nil, err
	}
	for object := range view.Objects() {
		if err := file.Object(object); err != nil {
			return nil, err
		}
	}
	return &Writer{file: file, view: view}, nil
}

// Pack adds the next pack.
func (w *Writer) Pack(pack events.Pack) error {
	if err := w.file.Pack(pack); err != nil {
		return err
	}
	for _, e := range Narrate(w.view, pack) {
		line := indexLine{e.Keys(), e}
		for _, key := range line.Keys {
			w.keys = append(w.keys, string(key))
		}
		if err := json.MarshalWrite(&w.page, &line, stored); err != nil {
			return err
		}
		if w.page.WriteByte('\n'); w.page.Len() >= pageSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) flush() error {
	err := w.file.Page(w.keys, w.page.Bytes())
	w.keys = w.keys[:0]
	w.page.Reset()
	return err
}

// Close ends the file. It does not close what the file is written to.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}

// Exported says what an export holds.
type Exported struct {
	First   past.Point `json:"first"`
	Last    past.Point `json:"last"`
	Records int        `json:"records"`
}

// Export writes the packs after one point and up to another, and the state that they start from.
// It starts earlier if the first decision in the range rests on an earlier state.
func Export(ctx context.Context, log past.Log, after, to past.Point, version string, out io.Writer) (x Exported, err error) {
	if after != (past.Point{}) {
		if after.Seq, err = firstBasis(ctx, log, after, to); err != nil {
			return x, err
		}
	}
	r, err := past.Open(ctx, log, past.Point{Seq: after.Seq})
	if err != nil {
		return x, err
	}
	defer r.Close()
	origin := log.Origin()
	w, err := NewWriter(out, archive.Header{Cluster: origin.Cluster, Epoch: origin.Epoch, Simulated: origin.Simulated, Version: version, Time: r.Time}, r.View)
	if err != nil {
		return x, err
	}
	for pack := range r.Until(to) {
		if err := w.Pack(pack); err != nil {
			return x, err
		}
		if x.Last = (past.Point{Seq: pack.Seq, Time: r.Time}); x.First.Seq == 0 {
			x.First = x.Last
		}
		x.Records += len(pack.Records)
	}
	if r.Err() != nil {
		return x, r.Err()
	}
	if x.First.Seq == 0 {
		return x, errors.New("the log has no pack in that range")
	}
	return x, w.Close()
}

// firstBasis is the pack at a point, or the basis of the next decision if that is earlier.
func firstBasis(ctx context.Context, log past.Log, after, to past.Point) (events.Seq, error) {
	r, err := past.Open(ctx, log, after)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for pack := range r.Until(to) {
		for _, record := range pack.Records {
			if made, is := record.Event.(*events.DecisionMade); is {
				return min(made.Basis, r.View.Seq()), nil
			}
		}
	}
	return r.View.Seq(), r.Err()
}

// OfFile returns the index in an export, or folds the file if it has none that this build reads.
func OfFile(ctx context.Context, file *past.File) (Index, error) {
	if file.Header.Index != Version {
		return Read(ctx, file)
	}
	return filed{file.Index}, nil
}

type filed struct{ pages *archive.Index }

func (f filed) Find(ctx context.Context, keys []Key) (found []Entry, err error) {
	names, quoted := make([]string, len(keys)), make(map[string]bool, len(keys))
	for i, key := range keys {
		text, _ := jsontext.AppendQuote(nil, key) // it mends what is not UTF-8, as the writer did
		names[i], quoted[string(text)] = string(key), true
	}
	err = f.pages.Pages(names, func(page []byte) error {
		for text := range bytes.Lines(page) {
			if !listsAny(text, quoted) {
				continue
			}
			var line indexLine
			if err := json.Unmarshal(text, &line); err != nil {
				return fmt.Errorf("%w: a line of its index: %w", archive.ErrDamaged, err)
			}
			found = append(found, line.Entry)
		}
		return ctx.Err()
	})
	return slices.Clip(found), err
}

// listsAny reports whether the keys of an indexLine include one of some JSON strings.
func listsAny(line []byte, quoted map[string]bool) bool {
	rest, _ := bytes.CutPrefix(line, []byte(`{"keys":[`))
	for len(rest) > 0 && rest[0] == '"' {
		end := 1
		for end < len(rest)-1 && rest[end] != '"' {
			if rest[end] == '\\' {
				end++
			}
			end++
		}
		if quoted[string(rest[:min(end+1, len(rest))])] {
			return true
		}
		rest = rest[min(end+2, len(rest)):]
	}
	return false
}
