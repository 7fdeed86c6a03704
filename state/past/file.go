package past

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/state"
)

// File is an export whose sums have all been checked.
type File struct {
	*archive.Index
	file *os.File
}

// OpenFile refuses a file that is cut or altered, and names the place.
func OpenFile(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	index, err := archive.OpenIndex(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return &File{Index: index, file: file}, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Origin is that of the log that was exported.
func (f *File) Origin() Origin {
	return Origin{Cluster: f.Header.Cluster, Epoch: f.Header.Epoch, Simulated: f.Header.Simulated}
}

// Read starts where the file does, since it keeps one state.
func (f *File) Read(context.Context, Point) (Stretch, error) {
	r, err := archive.NewReader(io.NewSectionReader(f.file, 0, math.MaxInt64))
	if err != nil {
		return Stretch{}, f.named(err)
	}
	objects, err := r.Snapshot(state.NewObject)
	if err != nil {
		return Stretch{}, f.named(err)
	}
	view := state.Restore(slices.Values(objects))
	if view.Seq() != r.Header.After {
		return Stretch{}, f.named(fmt.Errorf("%w: its snapshot is of pack %d, and its header says %d", archive.ErrDamaged, view.Seq(), r.Header.After))
	}
	return Stretch{View: view, Time: r.Header.Time, Packs: f.ahead(r.Packs())}, nil
}

// readAhead is how many packs are decoded before they are wanted.
const readAhead = 64

// ahead decodes on one core while the caller folds on another.
func (f *File) ahead(packs iter.Seq2[events.Pack, error]) iter.Seq2[events.Pack, error] {
	return func(yield func(events.Pack, error) bool) {
		decoded, enough := make(chan events.Pack, readAhead), make(chan struct{})
		var failure error
		var decoding sync.WaitGroup
		defer decoding.Wait()
		defer close(enough)
		decoding.Go(func() {
			defer close(decoded)
			for pack, err := range packs {
				if failure = err; err != nil {
					return
				}
				select {
				case decoded <- pack:
				case <-enough:
					return
				}
			}
		})
		for pack := range decoded {
			if !yield(pack, nil) {
				return
			}
		}
		if failure != nil {
			yield(events.Pack{}, f.named(failure))
		}
	}
}

func (f *File) named(err error) error {
	return fmt.Errorf("%s: %w", f.file.Name(), err)
}
