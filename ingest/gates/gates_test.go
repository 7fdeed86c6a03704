package gates

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func vector(values ...string) string {
	for i, value := range values {
		values[i] = `{"metric":{},"value":[1,"` + value + `"]}`
	}
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(values, ",") + `]}}`
}

// echo answers each query with the query's own text.
func echo(t *testing.T) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.FormValue("query"), "bad_data") {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write([]byte(r.FormValue("query")))
	}))
	t.Cleanup(server.Close)
	return server
}

func ask(t *testing.T, address, query string) *events.GateResult {
	t.Helper()
	server, err := newPrometheus(address)
	if err != nil {
		t.Fatal(err)
	}
	return server.ask(t.Context(), Gate{Query: query})
}

func TestVerdicts(t *testing.T) {
	server := echo(t)
	for _, test := range []struct {
		reply, problem string
		passed         bool
	}{
		{reply: vector("1", "0.5"), passed: true},
		{reply: vector("1", "0")},
		{reply: vector()},
		{reply: vector("NaN", "0")},
		{reply: vector("1", "NaN"), problem: "not a number"},
		{reply: `{"status":"success","data":{"resultType":"matrix","result":[]}}`, problem: "instant vector"},
		{reply: `{"status":"error","errorType":"bad_data","error":"parse error"}`, problem: "parse error"},
		{reply: "<html>", problem: "the query failed"},
	} {
		got := ask(t, server.URL, test.reply)
		if got.Passed != test.passed || (got.Problem == "") != (test.problem == "") || !strings.Contains(got.Problem, test.problem) {
			t.Errorf("%s: got %+v", test.reply, got)
		}
	}
}

func TestNoServerIsAProblem(t *testing.T) {
	server := echo(t)
	server.Close()
	for address, want := range map[string]string{"": "no Prometheus is configured", strings.Replace(server.URL, "//", "//me:SECRET@", 1): "cannot reach"} {
		if got := ask(t, address, "up"); got.Passed || !strings.Contains(got.Problem, want) || strings.Contains(got.Problem, "SECRET") {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	if _, err := New("prometheus:9090", nil, nil); err == nil {
		t.Error("an address without a scheme passes")
	}
}

func TestIdleGateKeepsItsResultUntilItsQueryChanges(t *testing.T) {
	known := &events.GateResult{Policy: "p", Name: "g", Query: "up", Passed: true}
	w, err := New("", []events.Fact{known}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := w.round(t.Context(), []Gate{{Policy: "p", Name: "g", Query: "up"}}); !slices.Equal(got, []events.Fact{known}) {
		t.Errorf("got %v", got)
	}
	if got := w.round(t.Context(), []Gate{{Policy: "p", Name: "g", Query: "down"}}); len(got) != 0 {
		t.Errorf("got %v", got)
	}
}

func TestOnlyGatesOfBusyPoolsAreActive(t *testing.T) {
	rollout := policy.Rollout{Gates: []policy.Gate{{Name: "g"}}}
	team := map[string]string{"team": "web"}
	got := WantedBy(
		[]*events.Policy{
			{Name: "idle", Spec: policy.Spec{NodePools: []string{"b"}, Rollout: rollout}},
			{Name: "busy", Spec: policy.Spec{NodePoolSelector: &metav1.LabelSelector{MatchLabels: team}, Rollout: rollout}},
		},
		[]*events.NodePool{{Name: "a", Labels: team}, {Name: "b"}},
		[]*events.Node{{Labels: map[string]string{events.LabelNodePool: "a"}, Marks: events.Marks{Draining: true}}},
		[]*events.NodeClaim{{Pool: "b"}},
	)
	if want := []Gate{{Policy: "busy", Name: "g", Active: true}, {Policy: "idle", Name: "g"}}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
