package journal

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// What can be wrong with a log. Each comes wrapped in a BrokenError.
var (
	ErrRecreated  = errors.New("the log was deleted or made anew")
	ErrLostTail   = errors.New("the log has lost its newest packs")
	ErrTrimmed    = errors.New("the log was trimmed past this reader")
	ErrPurged     = errors.New("the log was purged past a fence")
	ErrGap        = errors.New("the log has a gap")
	ErrSchema     = errors.New("the log is in a format that this build does not know")
	ErrUnreadable = errors.New("the log holds a damaged pack")
)

// Why an append can fail on a sound log. Trying again does not help with either.
var (
	ErrFull     = errors.New("the log is full")
	ErrTooLarge = errors.New("a record is larger than a NATS message")
)

// BrokenError means that the log cannot be followed from where the reader is.
type BrokenError struct {
	Stream string
	Cause  error
	Detail string
}

func (e *BrokenError) Unwrap() error { return e.Cause }

func (e *BrokenError) Error() string {
	next := "delete the stream (with NATS embedded, the data folder) and start again, which lists the cluster anew"
	switch {
	case errors.Is(e, ErrRecreated), errors.Is(e, ErrLostTail):
		next = "start again, which rebuilds the state from the log as it is now"
	case errors.Is(e, ErrSchema):
		next = "upgrade replank"
	}
	return e.Finding() + "; " + next
}

// Finding is the message without its advice, for a caller that mends the matter itself.
func (e *BrokenError) Finding() string {
	return fmt.Sprintf("stream %s: %v: %s", e.Stream, e.Cause, e.Detail)
}

// IsBroken reports whether err is or wraps a BrokenError.
func IsBroken(err error) bool {
	var broken *BrokenError
	return errors.As(err, &broken)
}

func (j *Journal) broken(cause error, format string, args ...any) error {
	return &BrokenError{Stream: j.name, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// JetStream's error codes.
const (
	codeUnavailable   jetstream.ErrorCode = 10008
	codeNoStorage     jetstream.ErrorCode = 10047
	codeWrongSequence jetstream.ErrorCode = 10071
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeWriteInFlight jetstream.ErrorCode = 10164
)

func errorCode(err error) jetstream.ErrorCode {
	var refusal *jetstream.APIError
	if errors.As(err, &refusal) {
		return refusal.ErrorCode
	}
	return 0
}
