package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
)

var (
	must = journaltest.Must
	keys = []string{"the old key, of enough bytes", "the new key, of enough bytes"}
)

func secrets() (all []string) {
	for _, key := range keys {
		all = append(all, "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))
	}
	return all
}

// signed follows the specification, and not the library that the sink uses.
func signed(r *http.Request, body []byte, key string) bool {
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
	return slices.Contains(strings.Fields(r.Header.Get("webhook-signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

func TestEventsArriveSignedAndInOrderThroughFailures(t *testing.T) {
	ctx, j := journaltest.Deadline(t), journaltest.Open(t, journaltest.Serve(t, ""), journal.Options{})
	o, err := outlet.Open(ctx, j, 0)
	must(t, err)
	var end outlet.End
	publish := func(id string, kind public.Type) {
		end, err = o.Publish(ctx, end, public.Event{Context: public.Context{ID: id, Type: kind, Cluster: "default"}, Data: &public.Rollout{}}, outlet.Place{})
		must(t, err)
	}

	asked, answers := make(chan string), make(chan int)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/token" || r.Header.Get("Content-Type") != public.ContentType || !signed(r, body, keys[0]) || !signed(r, body, keys[1]) {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		asked <- r.Header.Get("webhook-id")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(<-answers)
	}))
	defer receiver.Close()
	next := func(want string) {
		t.Helper()
		select {
		case got := <-asked:
			if got != want {
				t.Errorf("got event %s, want %s", got, want)
			}
		case <-ctx.Done():
			t.Fatalf("event %s did not come", want)
		}
	}

	var log strings.Builder
	sink, err := New(Options{
		URL: receiver.URL + "/token", Secrets: secrets(), Filter: public.Filter{Types: []string{"rollout"}},
		Report: func(Result) {}, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	must(t, err)
	sink.firstRetry = time.Millisecond
	run := func() (stop func()) {
		consumer, err := sink.Subscribe(ctx, j.JetStream(), "default")
		must(t, err)
		running, cancel := context.WithCancel(ctx)
		done := make(chan error)
		go func() { done <- sink.Run(running, consumer) }()
		return func() { cancel(); <-done }
	}

	publish("before", public.RolloutStarted)
	stop := run()
	publish("a", public.RolloutStarted)
	next("a")
	// While the receiver hangs, the stream takes more.
	publish("filtered", public.PlanMade)
	for _, id := range []string{"b", "c", "d"} {
		publish(id, public.RolloutHalted)
	}
	for _, step := range []struct {
		answer int
		then   string
	}{
		{http.StatusInternalServerError, "a"}, {http.StatusTemporaryRedirect, "a"}, {http.StatusUnauthorized, "a"},
		{http.StatusNoContent, "b"}, {http.StatusBadRequest, "c"},
	} {
		answers <- step.answer
		next(step.then)
	}
	stop()
	answers <- http.StatusOK // too late
	stop = run()
	for _, id := range []string{"c", "d"} {
		next(id)
		answers <- http.StatusOK
	}
	if stop(); !strings.Contains(log.String(), "400 Bad Request") || strings.Contains(log.String(), "token") {
		t.Errorf("the log says %s", &log)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	const url = "https://receiver.invalid/"
	for want, options := range map[string]Options{
		"not a URL":              {URL: "receiver.invalid", Secrets: secrets()},
		"REPLANK_WEBHOOK_SECRET": {URL: url},
		"in base64":              {URL: url, Secrets: append(secrets(), "whsec_!")},
		"not an event type":      {URL: url, Secrets: secrets(), Filter: public.Filter{Types: []string{"rollouts"}}},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
