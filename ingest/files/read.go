// Package files reads manifests and dumps, in any form that kubectl prints or applies.
//
// The result does not depend on the order, the encoding or the split into files
// of the input. Objects are decoded in parallel and trimmed at once, so memory
// grows with the facts and with the largest YAML document, not with the input.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

// Contents is what was read.
type Contents struct {
	// Objects has each object of a known kind once, in no particular order.
	Objects []trim.Object
	// Skipped names the files, found in folders, that hold something other than Kubernetes objects.
	Skipped []string
}

// Read reads files, folders and, for the path "-", stdin. An error names the
// file and the document, and is about the earliest fault in the input.
func Read(ctx context.Context, paths []string, stdin io.Reader) (*Contents, error) {
	sources, err := find(paths, stdin)
	if err != nil {
		return nil, err
	}
	// A read from a terminal or a pipe cannot be interrupted, only left behind.
	r := &reader{copies: map[identity][]found{}, skipped: map[string]bool{}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.run(ctx, sources)
	}()
	select {
	case <-ctx.Done():
	case <-done:
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r.contents()
}

// place is where in the input something is. Documents and items count from 1.
type place struct {
	source   *source
	document int
	item     int
}

func (p place) String() string {
	text := fmt.Sprintf("%s, document %d", p.source.name, p.document)
	if p.item > 0 {
		text += fmt.Sprintf(", item %d", p.item)
	}
	return text
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.source.index, q.source.index), cmp.Compare(p.document, q.document), cmp.Compare(p.item, q.item))
}

// piece is a document or a list's item, not yet decoded.
type piece struct {
	place
	// list is the type of the list that it is an item of.
	list header
	json func() ([]byte, error)
}

type identity struct {
	kind *trim.Kind
	key  string
}

type found struct {
	trim.Object
	place
}

type reader struct {
	mu      sync.Mutex
	copies  map[identity][]found
	skipped map[string]bool
	err     error
	errAt   place
}

// queuedPieces bounds how far splitting runs ahead of decoding.
const queuedPieces = 256

var errStopped = errors.New("stopped")

func (r *reader) run(ctx context.Context, sources []*source) {
	pieces := make(chan piece, queuedPieces)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for p := range pieces {
				data, err := p.json()
				if err != nil {
					r.fail(p.place, err)
					continue
				}
				r.decode(data, p.list, p.place)
			}
		})
	}
	defer workers.Wait()
	defer close(pieces)

	left := int64(MaxBytes)
	for _, source := range sources {
		s := splitter{at: place{source: source}, send: func(p piece) error {
			if ctx.Err() != nil || r.failed() {
				return errStopped
			}
			pieces <- p
			return nil
		}}
		if err := source.read(&left, s.split); err != nil {
			if !errors.Is(err, errStopped) {
				r.fail(s.at, err)
			}
			return
		}
	}
}

func (r *reader) fail(at place, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(err, errNotObject) && at.source.inFolder && at.item == 0 {
		r.skipped[at.source.name] = true
		return
	}
	if r.err != nil && r.errAt.compare(at) <= 0 {
		return
	}
	r.errAt = at
	if at.document == 0 {
		r.err = fmt.Errorf("%s: %w", at.source.name, err)
	} else {
		r.err = fmt.Errorf("%s: %w", at, err)
	}
}

func (r *reader) failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err != nil
}

func (r *reader) add(object trim.Object, at place) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := identity{object.Kind, object.Key}
	r.copies[id] = append(r.copies[id], found{object, at})
}

func (r *reader) contents() (*Contents, error) {
	if r.err != nil {
		return nil, r.err
	}
	contents := &Contents{Objects: make([]trim.Object, 0, len(r.copies))}
	for _, copies := range r.copies {
		newest, rival := choose(copies)
		if rival != nil {
			r.fail(rival.place, fmt.Errorf("%s %s differs from its copy in %s, and resourceVersion does not say which is newer; remove one of them",
				newest.Kind.Name, newest.Key, newest.place))
		}
		contents.Objects = append(contents.Objects, newest.Object)
	}
	if r.err != nil {
		return nil, r.err
	}
	for name := range r.skipped {
		contents.Skipped = append(contents.Skipped, name)
	}
	slices.Sort(contents.Skipped)
	return contents, nil
}

// choose returns the newest copy of an object, and one that differs from it without being older.
func choose(copies []found) (newest found, rival *found) {
	if len(copies) == 1 {
		return copies[0], nil
	}
	slices.SortFunc(copies, func(a, b found) int { return cmp.Or(cmp.Compare(b.version(), a.version()), a.compare(b.place)) })
	newest = copies[0]
	want := events.Digest(newest.Fact) + events.Digest(newest.Class)
	for _, other := range copies[1:] {
		older := other.version() != 0 && other.version() < newest.version()
		if !older && events.Digest(other.Fact)+events.Digest(other.Class) != want {
			return newest, &other
		}
	}
	return newest, nil
}

// version is zero if the object has no resourceVersion that can be ordered.
func (f found) version() uint64 {
	version, err := strconv.ParseUint(f.Version, 10, 64)
	if err != nil {
		return 0
	}
	return version
}
