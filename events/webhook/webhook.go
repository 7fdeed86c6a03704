// Package webhook posts the public events to a URL, signed as Standard Webhooks has it.
//
// It is a durable consumer of the events' stream, so a slow or absent receiver
// holds up nothing else. Events go one at a time, in order, and at least once.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/replank/replank/events/public"
)

const (
	postTimeout = 15 * time.Second
	// maxAnswer is how much of a response is read so that its connection can be used again.
	maxAnswer = 64 << 10
)

// Options configures a sink.
type Options struct {
	URL string
	// Secrets are whsec_ and base64. Each signs, so that one can be replaced without a gap.
	Secrets []string
	Filter  public.Filter
	// Report is told the result of each attempt.
	Report func(Result)
	Logger *slog.Logger
}

// Result is how an attempt ended.
type Result string

// The results.
const (
	Delivered Result = "delivered"
	Failed    Result = "failed"
	Dropped   Result = "dropped"
)

// Sink delivers to one URL.
type Sink struct {
	Options
	// host is all of the URL that is ever logged, since the rest often holds a token.
	host       string
	signers    []*standardwebhooks.Webhook
	client     *http.Client
	firstRetry time.Duration
}

// New checks the options.
func New(options Options) (*Sink, error) {
	target, err := url.Parse(options.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the webhook's address is not a URL such as https://HOST/PATH")
	}
	if _, err := options.Filter.Subjects(""); err != nil {
		return nil, err
	}
	s := &Sink{Options: options, host: target.Host, firstRetry: time.Second, client: &http.Client{
		Timeout: postTimeout,
		// A redirect would send signed events to an address that nobody chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, secret := range options.Secrets {
		if signer, err := standardwebhooks.NewWebhook(secret); err == nil {
			s.signers = append(s.signers, signer)
		}
	}
	if len(s.signers) == 0 || len(s.signers) < len(options.Secrets) {
		return nil, errors.New("the webhook needs a secret in base64; set REPLANK_WEBHOOK_SECRET to whsec_$(openssl rand -base64 32)")
	}
	return s, nil
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)) }

// final reports whether the receiver objects to the event itself, which would hold up all later ones for good.
func (r *refusal) final() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, r.status)
}

func (s *Sink) post(ctx context.Context, id string, body []byte) error {
	request, err := s.request(ctx, id, body)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if withURL := (*url.Error)(nil); errors.As(err, &withURL) {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswer)
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &refusal{status: response.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
}

func (s *Sink) request(ctx context.Context, id string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now, signatures := time.Now(), make([]string, len(s.signers))
	for i, signer := range s.signers {
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return nil, err
		}
	}
	request.Header.Set("Content-Type", public.ContentType)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}
