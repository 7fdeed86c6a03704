package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// closedAddress is that of a server that this test started and stopped.
func closedAddress() string {
	server := httptest.NewServer(nil)
	defer server.Close()
	return server.Listener.Addr().String()
}

func TestRunServesHoldsItsFolderAndStops(t *testing.T) {
	data := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	lines, stderr := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stderr.Close()
		exit <- Run(ctx, []string{"run", "--role", "projector,decider", "--data", data, "--listen", "127.0.0.1:0", "--log-format", "json"}, nil, io.Discard, stderr)
	}()
	var logged struct{ Msg, Address string }
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		if err := json.Unmarshal(scanner.Bytes(), &logged); err != nil {
			t.Errorf("%s: %v", scanner.Text(), err)
		}
		if logged.Msg == "started" {
			break
		}
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }()

	response, err := http.Get("http://" + logged.Address + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("/healthz: %s", response.Status)
	}
	failsWith(t, "is locked by another replank process", "run", "--role", "projector", "--data", data, "--listen", "")
	failsWith(t, "pass another --listen", "run", "--role", "projector", "--data", t.TempDir(), "--listen", logged.Address)
	if stop(); <-exit != 0 {
		t.Error("the shutdown was not clean")
	}
}

func TestRunNamesWhatIsWrong(t *testing.T) {
	gone := closedAddress()
	for part, args := range map[string][]string{
		"cannot reach NATS at nats://" + gone: {"--role", "decider", "--nats", "nats://" + gone},
		gone:                                  {"--role", "ingest"},
		`"janitor" is not one of`:             {"--role", "janitor"},
		"--log-size":                          {"--log-size", "8"},
		"--log-level":                         {"--log-level", "loud"},
		`cluster name "a.b"`:                  {"--cluster", "a.b"},
	} {
		failsWith(t, part, append([]string{"run", "--aws=false", "--listen", "", "--data", t.TempDir(), "--kubeconfig", kubeconfigFor(t, "http://"+gone)}, args...)...)
	}
}
