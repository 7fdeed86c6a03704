package archive

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
)

// keysLine says what the next page is about.
type keysLine struct {
	// Hashes has the CRC-32 of each key: four bytes, little-endian, in rising order.
	Hashes []byte `json:"keys"`
}

func hashesOf(keys []string) []uint32 {
	hashes := make([]uint32, len(keys))
	for i, key := range keys {
		hashes[i] = crc32.ChecksumIEEE([]byte(key))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Page adds some lines to the index, to be found under any of the keys. It comes after the snapshot.
func (w *Writer) Page(keys []string, lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	var line keysLine
	for _, hash := range hashesOf(keys) {
		line.Hashes = binary.LittleEndian.AppendUint32(line.Hashes, hash)
	}
	if err := addLine(w, keysBlock, line); err != nil {
		return err
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.kind = indexBlock
	w.text.Write(lines)
	return nil
}

// Index finds pages without reading the packs. It is not for concurrent use.
type Index struct {
	Header Header

	file   io.ReaderAt
	reader *Reader
	pages  []page
}

type page struct {
	hashes []uint32
	// start is the offset of its block, and chain the sum of all before that.
	start int64
	chain chain
}

// OpenIndex checks every sum of a file, and keeps the keys of its pages.
func OpenIndex(file io.ReaderAt) (*Index, error) {
	r, err := NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	x := &Index{Header: r.Header, file: file, reader: r}
	for r.blocks.kind != endBlock {
		if err := r.blocks.next(); err != nil {
			return nil, err
		}
		if r.blocks.kind == keysBlock {
			if err := x.notePage(); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}

func (x *Index) notePage() error {
	r := x.reader
	if err := r.inflate(); err != nil {
		return err
	}
	var line keysLine
	if err := json.Unmarshal(r.line(), &line); err != nil {
		return r.blocks.damaged(err)
	}
	p := page{hashes: make([]uint32, len(line.Hashes)/4), start: r.blocks.end, chain: r.blocks.chain}
	for i := range p.hashes {
		p.hashes[i] = binary.LittleEndian.Uint32(line.Hashes[4*i:])
	}
	x.pages = append(x.pages, p)
	return nil
}

// Pages lends each page that has any of the keys, in order, and now and then one that only seems to.
func (x *Index) Pages(keys []string, each func(lines []byte) error) error {
	wanted, r := hashesOf(keys), x.reader
	for _, p := range x.pages {
		if !overlap(wanted, p.hashes) {
			continue
		}
		r.blocks.in, r.blocks.end, r.blocks.chain = io.NewSectionReader(x.file, p.start, math.MaxInt64-p.start), p.start, p.chain
		if err := r.blocks.next(); err != nil {
			return err
		}
		if r.blocks.kind != indexBlock {
			return r.blocks.damaged(errors.New("it should be a page of the index"))
		}
		if err := r.inflate(); err != nil {
			return err
		}
		if err := each(r.text); err != nil {
			return err
		}
	}
	return nil
}

// overlap takes two sorted lists.
func overlap(a, b []uint32) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return slices.ContainsFunc(a, func(hash uint32) bool {
		_, found := slices.BinarySearch(b, hash)
		return found
	})
}
