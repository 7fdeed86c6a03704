package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/replank/replank/ingest/trim"
)

var (
	errNotObject = errors.New("this is not a Kubernetes object: it needs apiVersion and kind; -f takes manifests and the output of `kubectl get -o yaml` or `-o json`")
	errCutShort  = errors.New("the input ends in the middle, so the dump was cut short; take it again")
)

// header is the type of an object.
type header struct{ apiVersion, kind string }

func (h header) isList() bool { return strings.HasSuffix(h.kind, "List") }

// headerOf reads no further than it must. What it cannot read stays empty.
func headerOf(data []byte) (h header) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), lenient...)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return h
	}
	for h.apiVersion == "" || h.kind == "" {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() != '"' {
			return h
		}
		name := token.String()
		if name != "apiVersion" && name != "kind" || decoder.PeekKind() != '"' {
			if decoder.SkipValue() != nil {
				return h
			}
			continue
		}
		if token, err = decoder.ReadToken(); err != nil {
			return h
		}
		if name == "kind" {
			h.kind = token.String()
		} else {
			h.apiVersion = token.String()
		}
	}
	return h
}

// itemsOf returns nil if the object has no items.
func itemsOf(data []byte) ([]jsontext.Value, error) {
	var list struct {
		Items []jsontext.Value `json:"items"`
	}
	if json.Unmarshal(data, &list, lenient...) != nil {
		return nil, errors.New("the items of a List must be a list")
	}
	return list.Items, nil
}

// decode trims one object, or each item of a list.
func (r *reader) decode(data []byte, list header, at place) {
	if len(data) == 0 || string(data) == "null" || string(data) == "{}" {
		return
	}
	h := headerOf(data)
	if h.kind == "" {
		// The API server names the kind only on the list, as in PodList.
		h = header{cmp.Or(h.apiVersion, list.apiVersion), strings.TrimSuffix(list.kind, "List")}
	}
	var err error
	switch {
	case h.isList():
		err = r.decodeList(data, h, at)
	case h.kind != "" && h.apiVersion != "":
		err = r.decodeObject(data, h, at)
	case h.kind != "":
		err = fmt.Errorf("the %s has no apiVersion", h.kind)
		if !knownNames[h.kind] {
			err = errNotObject
		}
	default:
		err = errNotObject
		if items, _ := itemsOf(data); items != nil && h.apiVersion != "" {
			err = errCutShort // kubectl prints a List's kind after its items
		}
	}
	if err != nil {
		r.fail(at, err)
	}
}

func (r *reader) decodeList(data []byte, list header, at place) error {
	items, err := itemsOf(data)
	for i, item := range items {
		r.decode(item, list, place{at.source, at.document, cmp.Or(at.item, i+1)})
	}
	return err
}

var knownKinds, knownNames = func() (map[schema.GroupKind]*trim.Kind, map[string]bool) {
	kinds, names := map[schema.GroupKind]*trim.Kind{}, map[string]bool{}
	for _, kind := range trim.Kinds {
		kinds[schema.GroupKind{Group: kind.Resource.Group, Kind: kind.Name}] = kind
		names[kind.Name] = true
	}
	return kinds, names
}()

func (r *reader) decodeObject(data []byte, h header, at place) error {
	gvk := schema.FromAPIVersionAndKind(h.apiVersion, h.kind)
	kind := knownKinds[gvk.GroupKind()]
	karpenter := gvk.Group == trim.GroupKarpenter || gvk.Group == trim.GroupAWS
	switch {
	case karpenter && (gvk.Kind == "Provisioner" || kind != nil && gvk.Version == "v1beta1"):
		return fmt.Errorf("the %s is %s, and Replank reads Karpenter's v1 API; on Karpenter 1.0 or later, "+
			"`kubectl get nodepools.v1.karpenter.sh,nodeclaims.v1.karpenter.sh,ec2nodeclasses.v1.karpenter.k8s.aws -o yaml` prints it", h.kind, h.apiVersion)
	case kind == nil:
		return nil
	case gvk.Version != kind.Resource.Version && kind != trim.CapacityBuffers: // only a buffer's name is read
		return fmt.Errorf("the %s is %s, and Replank reads %s; `kubectl get %s.%s.%s -A -o yaml` prints that",
			h.kind, h.apiVersion, kind.Resource.GroupVersion(), kind.Resource.Resource, kind.Resource.Version, kind.Resource.Group)
	}
	object, err := kind.FromJSON(data)
	if err != nil {
		return fmt.Errorf("%s: %w; correct the file", strings.TrimSpace(h.kind+" "+nameOf(data)), err)
	}
	r.add(object, at)
	return nil
}

// nameOf is for messages, and returns nothing if the name cannot be read.
func nameOf(data []byte) string {
	var object struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	if json.Unmarshal(data, &object, lenient...) != nil {
		return ""
	}
	return object.Metadata.Name
}
