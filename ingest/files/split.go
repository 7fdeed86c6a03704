package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// splitter cuts one source into pieces that can be decoded side by side.
type splitter struct {
	at   place
	send func(piece) error
}

// window is how much is looked at to choose a parser.
const window = 64 << 10

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (s *splitter) split(text io.Reader) error {
	buffered := bufio.NewReaderSize(text, window)
	start, err := buffered.Peek(window)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case !yaml.IsJSONBuffer(start):
		return s.splitYAML(buffered)
	case beginsJSONStream(start):
		return s.splitJSON(buffered)
	default:
		return s.splitMixed(buffered)
	}
}

func beginsJSONStream(start []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(start), lenient...)
	for {
		if err := decoder.SkipValue(); err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

func (s *splitter) nextDocument() { s.at.document, s.at.item = s.at.document+1, 0 }

func (s *splitter) sendJSON(at place, list header, data []byte) error {
	return s.send(piece{place: at, list: list, json: func() ([]byte, error) { return data, nil }})
}

// splitMixed leaves to kubectl's own decoder what begins like JSON and is not:
// YAML in flow style, JSON between YAML's separators, or a mistake.
func (s *splitter) splitMixed(text io.Reader) error {
	decoder := yaml.NewYAMLOrJSONDecoder(text, window)
	for {
		s.nextDocument()
		var data jsontext.Value
		if err := decoder.Decode(&data); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		if err := s.sendJSON(s.at, header{}, data); err != nil {
			return err
		}
	}
}

func (s *splitter) splitYAML(text *bufio.Reader) error {
	documents := yaml.NewYAMLReader(text)
	for {
		s.nextDocument()
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		// The reader cuts only at line feeds, and the parser would drop all but the first of these in silence.
		if bytes.Contains(document, []byte("\r---")) {
			return errors.New("its lines end in a bare carriage return, which hides where documents begin; save it with LF or CRLF")
		}
		list := cutList(document)
		if list == nil {
			if err := s.send(piece{place: s.at, json: func() ([]byte, error) { return yamlToJSON(document) }}); err != nil {
				return err
			}
			continue
		}
		for i := range list.items {
			s.at.item = i + 1
			if err := s.send(piece{place: s.at, list: list.header, json: func() ([]byte, error) { return list.item(i) }}); err != nil {
				return err
			}
		}
	}
}

// splitJSON never holds more than one item of a list, unless the items need the list's kind and that comes last.
func (s *splitter) splitJSON(text io.Reader) error {
	decoder := jsontext.NewDecoder(text, lenient...)
	for {
		s.nextDocument()
		if decoder.PeekKind() == '{' {
			if err := s.splitJSONObject(decoder); err != nil {
				return malformed(err)
			}
			continue
		}
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		if err := s.sendJSON(s.at, header{}, value.Clone()); err != nil {
			return err
		}
	}
}

func (s *splitter) splitJSONObject(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	rest := []byte{'{'} // the object with its items taken out
	var held []heldItem
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(rest) > 1 {
			rest = append(rest, ',')
		}
		isItems := string(name) == `"items"`
		rest = append(append(rest, name...), ':')
		if isItems && decoder.PeekKind() == '[' {
			rest = append(rest, "[]"...)
			more, err := s.splitJSONItems(decoder, headerOf(rest))
			if err != nil {
				return err
			}
			held = append(held, more...)
			continue
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		rest = append(rest, value...)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	rest = append(rest, '}')
	if len(held) > 0 {
		if list := headerOf(rest); list.isList() {
			for _, item := range held {
				if err := s.sendJSON(item.place, list, item.data); err != nil {
					return err
				}
			}
		}
	}
	s.at.item = 0
	return s.sendJSON(s.at, header{}, rest)
}

// heldItem waits for its list's kind.
type heldItem struct {
	place
	data []byte
}

func (s *splitter) splitJSONItems(decoder *jsontext.Decoder, list header) (held []heldItem, err error) {
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() != ']' {
		s.at.item++
		item, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		if known := list.isList() && list.apiVersion != ""; !known && headerOf(item).kind == "" {
			held = append(held, heldItem{s.at, item.Clone()})
		} else if err := s.sendJSON(s.at, list, item.Clone()); err != nil {
			return nil, err
		}
	}
	_, err = decoder.ReadToken()
	return held, err
}

// malformed adds the next step to a parser's error.
func malformed(err error) error {
	switch {
	case errors.Is(err, errStopped), errors.Is(err, errTooLarge), errors.Is(err, errNotText):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	default:
		return fmt.Errorf("%w; correct the file, or render it first if it is a template", err)
	}
}
