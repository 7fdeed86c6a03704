//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/replank/replank/test/cluster"
)

// A real rollout's events are read with nothing but a subscriber's credentials.
func TestSubscribers(t *testing.T) {
	s := oneOnEachNode(t, "subscribed", "1", 2)
	s.watch()
	s.enforce(noCanary)
	data := filepath.Join(s.Dir, "data-"+string(cluster.Audited))
	credentials := filepath.Join(data, "subscriber.json")
	s.do(s.pool.Drift)
	runExample(s, credentials, "rollout.started")
	report := s.finish(allReplaced)
	if printed := runExample(s, credentials, "rollout.finished"); strings.Count(printed, "rollout.started") != 1 {
		t.Errorf("the example did not go on where it had stopped:\n%s", printed)
	}

	ours := cloudEvents(t, s.replank(t, "events", "--data", data, "--pool", s.pool.Name, "-o", "json"))
	ours = ours[:slices.IndexFunc(ours, func(e event.Event) bool { return e.Type() == "dev.replank.rollout.finished" })+1]
	t.Log("\n" + s.replank(t, "events", "--data", data, "--pool", s.pool.Name))
	if got := ofType(ours, "pod.evicted"); len(got) != len(report.Evicted) {
		t.Errorf("the events tell of evictions %q, and the watcher saw %v", got, report.Evicted)
	}
	for _, node := range report.Before.Nodes {
		if !slices.Contains(ofType(ours, "drain.finished"), "Node/"+node) {
			t.Errorf("no event tells of the end of %s", node)
		}
	}

	nats := func(args ...string) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := s.Command(ctx, "nats", append([]string{"--context", credentials}, args...)...)
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		return string(out), err
	}
	out, err := nats("subscribe", "replank.default.events."+s.pool.Name+".>", "--stream", "REPLANK_default_EVENTS", "--all", "--raw", "--count", fmt.Sprint(len(ours)))
	theirs := cloudEvents(t, out) // it may print more than --count
	if err != nil || !slices.EqualFunc(theirs[:min(len(theirs), len(ours))], ours, func(a, b event.Event) bool { return a.String() == b.String() }) {
		t.Errorf("the nats CLI read other events (%v):\n%s", err, out)
	}
	if out, err := nats("stream", "ls", "--names"); err != nil || strings.TrimSpace(out) != "REPLANK_default_EVENTS" {
		t.Errorf("the subscriber sees these streams (%v):\n%s", err, out)
	}
}

// runExample runs the example subscriber until it has printed a type, and returns the output of all its runs.
func runExample(s *scene, credentials, until string) (printed string) {
	var address struct{ URL, User, Password string }
	text, err := os.ReadFile(credentials)
	must(s.t, err)
	must(s.t, json.Unmarshal(text, &address))
	env := []string{"NATS_URL=" + address.URL, "NATS_USER=" + address.User, "NATS_PASSWORD=" + address.Password}
	example, err := s.SpawnWith(env, "subscriber", "-filter", s.pool.Name+".rollout.*")
	must(s.t, err)
	s.eventually(s.t, patience, func() error {
		text, err := os.ReadFile(filepath.Join(s.Dir, "subscriber.log"))
		if printed = string(text); err == nil && !strings.Contains(printed, until) {
			return fmt.Errorf("the example has not printed %s:\n%s", until, printed)
		}
		return err
	})
	must(s.t, example.Terminate(10*time.Second))
	return printed
}

// cloudEvents reads one a line, with the CloudEvents SDK.
func cloudEvents(t *testing.T, lines string) (all []event.Event) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		must(t, e.Validate())
		all = append(all, e)
	}
	return all
}

// ofType gives the subjects of the events of one type.
func ofType(all []event.Event, short string) (subjects []string) {
	for _, e := range all {
		if e.Type() == "dev.replank."+short {
			subjects = append(subjects, e.Subject())
		}
	}
	return subjects
}
