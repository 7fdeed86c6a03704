package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes limits the input as a whole. A JSON dump of 5,000 nodes and 150,000 pods takes 1 to 2 GiB.
const MaxBytes = 8 << 30

var (
	errTooLarge = fmt.Errorf("the input is larger than the limit of %d GiB; leave out kinds that Replank does not read, or drop -f to read the cluster itself", MaxBytes>>30)
	errNotText  = errors.New("this is not YAML or JSON text; if it is compressed, unpack it first")
)

// source is one file, or standard input.
type source struct {
	name  string
	index int
	// inFolder says that the user did not name the file itself.
	inFolder bool
	open     func() (io.ReadCloser, error)
}

// find lists the sources, and refuses at once files that are too large together.
func find(paths []string, stdin io.Reader) ([]*source, error) {
	var f finder
	for i, path := range paths {
		var err error
		switch {
		case path != "-":
			err = f.addPath(path)
		case stdin == nil:
			err = errors.New("-f -: there is no standard input")
		case !slices.Contains(paths[:i], "-"):
			f.add(&source{name: "standard input", open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }})
			if file, ok := stdin.(*os.File); ok {
				if info, statErr := file.Stat(); statErr == nil {
					f.bytes += info.Size()
				}
			}
		}
		if err != nil {
			return nil, err
		}
		if f.bytes > MaxBytes {
			return nil, fmt.Errorf("%s: %w", path, errTooLarge)
		}
	}
	return f.sources, nil
}

type finder struct {
	sources []*source
	bytes   int64
}

func (f *finder) add(s *source) {
	s.index = len(f.sources)
	f.sources = append(f.sources, s)
}

func (f *finder) addFile(path string, info fs.FileInfo, inFolder bool) {
	f.bytes += info.Size()
	f.add(&source{name: path, inFolder: inFolder, open: func() (io.ReadCloser, error) { return os.Open(path) }})
}

func (f *finder) addPath(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; -f takes a file, a folder, or - for standard input", path)
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		f.addFile(path, info, false)
		return nil
	}
	before := len(f.sources)
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && err == nil && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		file := filepath.Join(path, name)
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() {
			f.addFile(file, info, true)
		}
		return err
	})
	if err == nil && len(f.sources) == before {
		err = fmt.Errorf("the folder %s has no .yaml, .yml or .json file", path)
	}
	return err
}

// read hands the source's text to use in UTF-8, and takes its size from left.
func (s *source) read(left *int64, use func(io.Reader) error) (err error) {
	file, err := s.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return use(&guard{text: transform.NewReader(file, unicode.BOMOverride(transform.Nop)), left: left})
}

// guard ends input that is endless or binary.
type guard struct {
	text io.Reader
	left *int64
	err  error
}

func (g *guard) Read(p []byte) (n int, err error) {
	// The decoder yields a few kilobytes at a time; fill p to keep the parsers' buffers busy.
	for n < len(p) && g.err == nil {
		var more int
		more, g.err = g.text.Read(p[n:])
		n += more
	}
	if *g.left -= int64(n); *g.left < 0 {
		n, g.err = 0, errTooLarge
	} else if bytes.IndexByte(p[:n], 0) >= 0 {
		n, g.err = 0, errNotText
	}
	if n > 0 {
		return n, nil
	}
	return 0, g.err
}
