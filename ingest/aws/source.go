package aws

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/replank/replank/events"
)

// health keeps one Source fact.
type health struct {
	name   string
	logger *slog.Logger
	source *events.Source
}

// newHealth continues from the log, so that a restart does not make stale facts look fresher.
func newHealth(name string, options Options) *health {
	h := &health{name: name, logger: options.Logger}
	for _, fact := range options.Known {
		if source, ok := fact.(*events.Source); ok && source.Name == name {
			h.source = source
		}
	}
	return h
}

// after returns the source as it is after a refresh that ended with err.
func (h *health) after(err error) *events.Source {
	next := &events.Source{Name: h.name, Since: time.Now().UTC()}
	if err != nil {
		next.Problem = describe(err)
	}
	if h.source != nil && (h.source.Problem == "") == (err == nil) {
		next.Since = h.source.Since
	}
	if err != nil && (h.source == nil || h.source.Problem != next.Problem) {
		h.logger.Warn("cannot refresh from AWS", "source", h.name, "problem", next.Problem, "error", err)
	}
	h.source = next
	return next
}

type credentialsError struct{ cause error }

func (e *credentialsError) Error() string { return "no AWS credentials: " + e.cause.Error() }
func (e *credentialsError) Unwrap() error { return e.cause }

// emptyReply is an answer that cannot be true of a region, and so must not replace what is known.
func emptyReply(action string) error {
	return fmt.Errorf("AWS answered %s with nothing; check the region and any endpoint override", action)
}

var (
	deniedCodes   = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
	rejectedCodes = []string{
		"AuthFailure", "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "InvalidSignatureException",
		"RequestExpired", "SignatureDoesNotMatch", "UnrecognizedClientException",
	}
)

// describe names the cause and the next step. It leaves out request IDs and
// addresses, so that a lasting problem is one record in the log.
func describe(err error) string {
	if _, ok := errors.AsType[*credentialsError](err); ok {
		return "no AWS credentials were found; give Replank's service account a role with deploy/iam-policy.json, by Pod Identity or IRSA"
	}
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err.Error()
	}
	action := strings.ToLower(operation.ServiceID) + ":" + operation.OperationName
	reply, answered := errors.AsType[smithy.APIError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "AWS did not answer " + action + " in time; check the route to its endpoint"
	case !answered:
		return "cannot get a reply from AWS for " + action + "; check the route to its endpoint"
	case slices.Contains(deniedCodes, reply.ErrorCode()):
		return "AWS denies " + action + "; allow it in Replank's role, as deploy/iam-policy.json does"
	case slices.Contains(rejectedCodes, reply.ErrorCode()):
		return "AWS rejects the credentials (" + reply.ErrorCode() + "); renew them, and check the clock"
	case retry.ThrottleErrorCode{Codes: retry.DefaultThrottleErrorCodes}.IsErrorThrottle(err).Bool():
		return "AWS throttles " + action + "; if that lasts, ask for a higher request rate"
	default:
		return "AWS fails " + action + " with " + reply.ErrorCode() + "; Replank's own log has the whole reply"
	}
}
