package files

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"
)

// maxWholeYAML bounds a document that is parsed in one piece, which takes some forty times its size in memory.
const maxWholeYAML = 64 << 20

var errHugeDocument = fmt.Errorf("the YAML document is larger than %d MiB and is not a whole List as kubectl prints it; if it was not cut short, use `kubectl get -o json`", maxWholeYAML>>20)

func yamlToJSON(document []byte) ([]byte, error) {
	if len(document) > maxWholeYAML {
		return nil, errHugeDocument
	}
	data, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, malformed(err)
	}
	return data, nil
}

// yamlList is a List cut at its items. kubectl prints a whole cluster as one
// document, and the YAML library has no way to stream it. Only the cutting is
// done here; the library parses each part.
type yamlList struct {
	header
	// items are sequences of one.
	items [][]byte
	// whole parses the document in one piece.
	whole func() ([]jsontext.Value, error)
}

// cutList returns nil unless the document is a List whose items are a block sequence.
func cutList(document []byte) *yamlList {
	const key = "items:\n"
	start := len(key)
	if !bytes.HasPrefix(document, []byte(key)) {
		at := bytes.Index(document, []byte("\n"+key))
		if at < 0 {
			return nil
		}
		start += at + 1
	}
	items, end := cutSequence(document, start)
	if len(items) == 0 {
		return nil
	}
	rest, err := yamlToJSON(append(document[:start:start], document[end:]...))
	if err != nil {
		return nil
	}
	if left, err := itemsOf(rest); left != nil || err != nil {
		return nil // the sequence did not end where it seemed to
	}
	list := &yamlList{header: headerOf(rest), items: items}
	if !list.isList() {
		return nil
	}
	list.whole = sync.OnceValues(func() ([]jsontext.Value, error) {
		data, err := yamlToJSON(document)
		if err != nil {
			return nil, err
		}
		return itemsOf(data)
	})
	return list
}

// cutSequence cuts the block sequence at start before each dash of its own indentation, and says where it ends.
func cutSequence(document []byte, start int) (items [][]byte, end int) {
	indent, itemStart := -1, -1
	end = start
	for line := range bytes.Lines(document[start:]) {
		text := bytes.TrimLeft(line, " ")
		depth := len(line) - len(text)
		if content := bytes.TrimSpace(text); len(content) > 0 && content[0] != '#' && (indent < 0 || depth <= indent) {
			if dash := bytes.HasPrefix(text, []byte("- ")) || string(content) == "-"; !dash || depth < indent {
				break
			}
			if itemStart >= 0 {
				items = append(items, document[itemStart:end])
			}
			indent, itemStart = depth, end
		}
		end += len(line)
	}
	if itemStart >= 0 {
		items = append(items, document[itemStart:end])
	}
	return items, end
}

// item returns one item as JSON.
func (l *yamlList) item(i int) ([]byte, error) {
	data, err := yamlToJSON(l.items[i])
	if err == nil && len(data) > 2 && data[0] == '[' {
		if item := jsontext.Value(data[1 : len(data)-1]); item.IsValid(lenient...) {
			return item, nil
		}
	}
	// The item may refer to an anchor in another. If it is simply wrong, this finds the line in the document.
	items, wholeErr := l.whole()
	switch {
	case errors.Is(wholeErr, errHugeDocument) && err != nil:
		return nil, fmt.Errorf("counting lines from the item: %w", err)
	case wholeErr != nil:
		return nil, wholeErr
	case len(items) != len(l.items):
		return nil, errors.New("a value runs on at the indentation of the List's items; indent it further")
	}
	return items[i], nil
}
