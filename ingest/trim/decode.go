package trim

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// lenient reads as the API server does: names are case-sensitive, and may repeat.
var lenient = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, quantity *resource.Quantity) error {
		return (*Quantity)(quantity).UnmarshalJSON(text)
	})),
)

// Quantity is a resource.Quantity that is safe to read from a file.
type Quantity resource.Quantity

// UnmarshalJSON refuses an exponent that would take all memory.
func (q *Quantity) UnmarshalJSON(text []byte) error {
	if hugeExponent(string(text)) {
		return errors.New("the exponent is out of range")
	}
	return (*resource.Quantity)(q).UnmarshalJSON(text)
}

// hugeExponent spots a quantity such as 1e999999999, which Kubernetes' parser would write out digit by digit.
func hugeExponent(quantity string) bool {
	exponent := strings.Trim(quantity[strings.LastIndexAny(quantity, "eE")+1:], `+-" `)
	return strings.ContainsAny(quantity, "eE") && len(exponent) > 3 && strings.Trim(exponent, "0123456789") == ""
}

// decode reads JSON. Its error names the field.
func decode[T any](data []byte, into T, options ...json.Options) error {
	err := json.Unmarshal(data, into, lenient, json.JoinOptions(options...))
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldPath(semantic.JSONPointer)
	switch {
	case errors.Is(semantic.Err, json.ErrUnknownName):
		return fmt.Errorf("%s: unknown field", field)
	case semantic.Err != nil:
		return fmt.Errorf("%s: %w", field, semantic.Err)
	default:
		return fmt.Errorf("%s: got %s, want %s", field, jsonKind(semantic.JSONKind), goKind(semantic.GoType))
	}
}

// fieldPath spells /spec/pace/0/per as spec.pace[0].per.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

func jsonKind(kind jsontext.Kind) string {
	switch kind {
	case '"':
		return "a string"
	case '0':
		return "a number"
	case '[':
		return "a list"
	case '{':
		return "a map"
	default:
		return "true or false"
	}
}

func goKind(t reflect.Type) string {
	if t == nil {
		return "another type"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	default:
		return "a number"
	}
}

// envelope is a custom object of which only the metadata has been read.
type envelope struct {
	Meta metav1.ObjectMeta `json:"metadata"`
}

func metaOf(data []byte) (*metav1.ObjectMeta, error) {
	var e envelope
	if err := decode(data, &e); err != nil {
		return nil, err
	}
	return &e.Meta, ensureName(&e.Meta, data)
}
