package deploy

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A query of a metric that has been renamed shows nothing, and an alert on it never fires.
func TestQueriesNameExportedMetrics(t *testing.T) {
	exported := read(t, "../cmd/live/metrics.go") + read(t, "../cmd/live/gauges.go")
	dashboard := read(t, "replank/files/dashboard.json")
	if !json.Valid([]byte(dashboard)) {
		t.Error("the dashboard is not JSON")
	}
	for _, match := range regexp.MustCompile(`\breplank_(\w+)`).FindAllStringSubmatch(dashboard+read(t, "replank/files/alerts.yaml"), -1) {
		if !strings.Contains(exported, `"`+strings.TrimSuffix(match[1], "_bucket")+`"`) {
			t.Errorf("cmd/live exports no %s", match[0])
		}
	}
}
