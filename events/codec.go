package events

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// JSON holds the options of every stored encoding. Equal values give equal
// bytes, and an empty selector, which matches everything, stays distinct from
// an absent one, which matches nothing.
var JSON = json.JoinOptions(
	json.Deterministic(true),
	jsonv1.OmitEmptyWithLegacySemantics(true),
	jsonv1.FormatDurationAsNano(true),
)

// Digest is 16 hex digits that identify a value of this package's types.
func Digest[T any](value T) string {
	hash := sha256.New()
	if err := json.MarshalWrite(hash, value, JSON, jsontext.AllowInvalidUTF8(true)); err != nil {
		panic(err) // only a type that JSON cannot express, which is our bug
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Seal sets the shape's ID and returns it. The shape must not change afterwards.
func (s *Shape) Seal() *Shape {
	s.ID = ""
	s.ID = Digest(s)
	return s
}
