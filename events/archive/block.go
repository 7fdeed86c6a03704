package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A file is a row of blocks: a header, any of the snapshot, any of packs and of the index, and an end.
// A block is a label and one zstd frame of JSON lines. The label is a frame
// that zstd skips, so `zstd -dc` prints a file.
//
//	label: magic (8) | kind (1) | length of the frame (4) | SHA-256 (32)
//
// The sum covers the sum before it, the kind, the length and the frame, so a
// block cannot be changed, dropped or moved unnoticed.
type blockKind byte

const (
	headerBlock   blockKind = 'H'
	snapshotBlock blockKind = 'S'
	packsBlock    blockKind = 'P'
	// An indexBlock is a page of the index, and follows the keysBlock that says what is on it.
	keysBlock  blockKind = 'K'
	indexBlock blockKind = 'I'
	endBlock   blockKind = 'E'
)

const (
	// magic is a skippable frame's number and its length, which is the rest of the label.
	magic     = "\x5e\x2a\x4d\x18\x25\x00\x00\x00"
	sumAt     = len(magic) + 1 + 4
	labelSize = sumAt + sha256.Size
	// blockTarget is how much text is gathered before it is compressed. A pack is never split.
	blockTarget = 1 << 20
	// maxBlock bounds what a reader allocates for one block.
	maxBlock = 1 << 30
)

// chain is the running checksum.
type chain [sha256.Size]byte

// label advances the chain over one block and returns the block's label.
func (c *chain) label(kind blockKind, frame []byte) []byte {
	label := binary.LittleEndian.AppendUint32(append([]byte(magic), byte(kind)), uint32(len(frame)))
	sum := sha256.New()
	sum.Write(c[:])
	sum.Write(label)
	sum.Write(frame)
	sum.Sum(c[:0])
	return append(label, c[:]...)
}

// blocks reads a file's blocks and checks each one's sum.
type blocks struct {
	in    io.Reader
	chain chain
	// start is the offset of the present block, and end that of the next.
	start, end int64
	kind       blockKind
	frame      bytes.Buffer
}

var errNotAnExport = errors.New("not a Replank export; make one with `replank export` or `replank simulate --record`")

func (b *blocks) next() error {
	b.start = b.end
	label := make([]byte, labelSize)
	n, err := io.ReadFull(b.in, label)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	b.end += int64(n)
	if b.start == 0 && !bytes.HasPrefix(label, []byte(magic)) {
		return errNotAnExport
	}
	if err != nil {
		return b.cut()
	}
	b.kind = blockKind(label[len(magic)])
	b.frame.Reset()
	// The length is not yet trusted, so the buffer grows only with what arrives.
	copied, err := io.CopyN(&b.frame, b.in, min(int64(binary.LittleEndian.Uint32(label[len(magic)+1:])), maxBlock))
	b.end += copied
	switch {
	case errors.Is(err, io.EOF):
		return b.cut()
	case err != nil:
		return err
	case !bytes.Equal(label, b.chain.label(b.kind, b.frame.Bytes())):
		return b.damaged(errors.New("its checksum is wrong"))
	case b.kind == endBlock:
		return b.nothingFollows()
	}
	return nil
}

func (b *blocks) nothingFollows() error {
	_, err := io.ReadFull(b.in, make([]byte, 1))
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return fmt.Errorf("%w: data follows its end at byte %d", ErrDamaged, b.end)
	}
	return err
}

func (b *blocks) cut() error {
	return fmt.Errorf("%w: it is cut at byte %d, and whole only up to byte %d", ErrDamaged, b.end, b.start)
}

func (b *blocks) damaged(cause error) error {
	return fmt.Errorf("%w: the block at byte %d: %w", ErrDamaged, b.start, cause)
}

// Verify reads a file to its end and checks every sum, without decompressing it.
func Verify(in io.Reader) error {
	b := blocks{in: in}
	for b.kind != endBlock {
		if err := b.next(); err != nil {
			return err
		}
	}
	return nil
}
