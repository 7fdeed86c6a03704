package live

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/events"
)

func fetch(p *session, path string) (int, string) {
	response := httptest.NewRecorder()
	p.endpoints().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Code, response.Body.String()
}

func TestProbes(t *testing.T) {
	p := newSession(t, Decider)
	p.vouch(t, always)
	want := func(path string, code int, part string) {
		t.Helper()
		if got, body := fetch(p, path); got != code || !strings.Contains(body, part) {
			t.Errorf("%s: got %d %q, want %d with %q", path, got, body, code, part)
		}
	}
	want("/healthz", http.StatusOK, "ok")
	want("/readyz", http.StatusServiceUnavailable, "not been listed")
	add(t, p.log, events.LaneCluster, &events.Source{Name: events.SourceCluster})
	want("/readyz", http.StatusOK, "ok")
	must(t, p.log.Close())
	want("/healthz", http.StatusServiceUnavailable, "closed")
}

func TestMetrics(t *testing.T) {
	p := newSession(t, AllRoles...)
	p.now = func() time.Time { return morning.Add(time.Hour) }
	inPool := map[string]string{events.LabelNodePool: "web"}
	add(t, p.log, events.LaneCluster,
		&events.NodePool{Name: "web", Pause: &events.Request{}},
		&events.Node{Name: "a", UID: "a", ProviderID: "i-a", Labels: inPool}, &events.Node{Name: "b", Labels: inPool},
		&events.NodeClaim{Name: "a", Pool: "web", ProviderID: "i-a", Drift: "AMIDrift", Drifted: morning},
		&events.Pod{Key: "shop/web-1", UID: "u", Node: "a", Shape: (&events.Shape{Namespace: "shop"}).Seal()})
	add(t, p.log, events.LaneControl,
		&events.Refusal{Node: "b", Reason: "PodProtected", Wants: "Drifted", Blocked: true},
		&events.DrainAdmitted{Command: "d-1", Node: "a", NodeUID: "a", Pool: "web", Reason: "Drifted"})
	add(t, p.log, events.LaneResult, &events.MoveStarted{Command: "d-1", Pod: "shop/web-1", UID: "u"})
	for range 2 {
		add(t, p.log, events.LaneResult, &events.PodEvicted{Command: "d-1", Pod: "shop/web-1", UID: "u"})
	}
	_, body := fetch(p, "/metrics")
	for _, line := range []string{
		`nodepools_nodes{nodepool="web"} 2`,
		`nodepools_drifted_nodes{nodepool="web"} 1`,
		`nodepools_oldest_drift_seconds{nodepool="web"} 3600`,
		`nodepools_nodes_consuming_budgets{nodepool="web",reason="Drifted"} 1`,
		`nodepools_enforced{nodepool="web"} 0`,
		`nodepools_paused{nodepool="web"} 1`,
		`voluntary_disruption_blocked_nodes{cause="PodProtected",nodepool="web"} 1`,
		`voluntary_disruption_decisions_total{nodepool="web",reason="Drifted"} 1`,
		`pods_eviction_requests_total{nodepool="web",result="accepted"} 1`,
	} {
		if !strings.Contains(body, "\n"+metricPrefix+line+"\n") {
			t.Errorf("missing %s", line)
		}
	}
}
