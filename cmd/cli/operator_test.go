package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// What the API server of the steering tests answers, by the last part of the path.
var steeredCluster = map[string]string{
	"selfsubjectreviews": `{metadata: {creationTimestamp: "2026-03-01T09:00:00Z"}, status: {userInfo: {username: ada}}}`,
	"nodepools": `
apiVersion: karpenter.sh/v1
kind: NodePoolList
items:
- metadata: {name: batch, uid: b}
  spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}}
- metadata: {name: web, uid: w}
  spec:
    template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}
    disruption: {budgets: [{nodes: "0"}]}`,
	"disruptionpolicies": `
apiVersion: replank.dev/v1alpha1
kind: DisruptionPolicyList
items:
- metadata: {name: web}
  spec: {nodePools: [web], mode: Enforce}
  status: {pools: [{name: web, revision: r2, halt: {revision: r2, at: "2026-03-01T09:00:05Z", reason: PodsUnhealthy, message: m}}]}`,
	"nodes": `
apiVersion: v1
kind: NodeList
items:
- metadata: {name: b1, labels: {karpenter.sh/nodepool: batch}, annotations: {replank.dev/replace: old}}
- metadata: {name: system, labels: {disk: ssd}}
- metadata: {name: w1, labels: {karpenter.sh/nodepool: web}, annotations: {replank.dev/replace: old}}
- metadata: {name: w2, labels: {karpenter.sh/nodepool: web, disk: ssd}}`,
}

// steer runs a command line, and returns its output followed by the annotations that it patched.
func steer(t *testing.T, forbidden, line string) string {
	var lock sync.Mutex
	var patches strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		w.Header().Set("Content-Type", "application/json")
		name := path.Base(r.URL.Path)
		body, _ := yaml.YAMLToJSON([]byte(steeredCluster[name]))
		if name == forbidden {
			w.WriteHeader(http.StatusForbidden)
			body = []byte(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":403,"reason":"Forbidden","message":"no"}`)
		} else if r.Method == http.MethodPatch {
			var patch metav1.PartialObjectMetadata
			if body, _ = io.ReadAll(r.Body); json.Unmarshal(body, &patch) == nil {
				fmt.Fprintln(&patches, "patch", name, patch.Annotations)
			}
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	var out bytes.Buffer
	code := Run(t.Context(), append(strings.Fields(line), "--kubeconfig", kubeconfigFor(t, server.URL)), nil, &out, &out)
	lock.Lock()
	defer lock.Unlock()
	return fmt.Sprintf("%s%sexit %d", &out, &patches, code)
}

func kubeconfigFor(t *testing.T, server string) string {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	text := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + server + "'}}]}"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSteering(t *testing.T) {
	const request = `{"by":"ada","at":"2026-03-01T09:00:00Z","reason":"x"}`
	for _, c := range []struct {
		line, forbidden string
		// want has the start of each line.
		want []string
	}{
		{"pause --reason x", "", []string{
			"NodePool batch paused", "warning: NodePool batch is not enforced", "NodePool web paused",
			"patch batch map[replank.dev/pause:" + request, "patch web map[replank.dev/pause:" + request, "exit 0",
		}},
		{"pause --reason x", "batch", []string{"NodePool web paused", "replank: annotate NodePool batch", "patch web", "exit 1"}},
		{"pause web --reason x", "disruptionpolicies", []string{"NodePool web paused", "warning: cannot tell", "patch web", "exit 0"}},
		{"pause web", "", []string{"replank: say why", "exit 1"}},
		{"pause wbe --reason x", "", []string{`replank: there is no NodePool "wbe"`, "exit 1"}},
		{"resume web --reason x", "", []string{
			"NodePool web resumed, lifting the halt of revision r2",
			`patch web map[replank.dev/abort: replank.dev/pause: replank.dev/resume:{"by":"ada","at":"2026-03-01T09:00:06Z"`, "exit 0",
		}},
		{"abort web --reason x", "", []string{
			"NodePool web aborted", "Node w1 is no longer", "patch web map[replank.dev/abort:" + request, "patch w1 map[replank.dev/replace:]", "exit 0",
		}},
		{"approve web", "", []string{
			"NodePool web: revision r2 approved", `patch web map[replank.dev/approve:{"by":"ada","at":"2026-03-01T09:00:00Z","revision":"r2"}`, "exit 0",
		}},
		{"approve web --revision r1", "", []string{"NodePool web: revision r1", "warning: NodePool web is at revision r2", "patch web", "exit 0"}},
		{"approve batch", "", []string{"replank: no policy's status has a revision", "exit 1"}},
		{"replace w2 b1 w2 --reason x", "", []string{
			"Node b1 is to be", "Node w2 is to be", "warning: NodePool batch is not enforced", "patch b1 map[replank.dev/replace:" + request, "patch w2", "exit 0",
		}},
		{"replace -l disk=ssd --reason x", "", []string{"warning: node system is in no NodePool", "Node w2 is to be", "patch w2", "exit 0"}},
		{"replace w1 w9 --reason x", "", []string{`replank: there is no node "w9"`, "exit 1"}},
		{"replace system --reason x", "", []string{"replank: node system is in no NodePool", "exit 1"}},
		{"replace -l disk=tape --reason x", "", []string{"replank: no node of a NodePool matches", "exit 1"}},
		{"replace --reason x", "", []string{"replank: name the nodes", "exit 1"}},
		{"replace w1 -l disk --reason x", "", []string{"replank: name the nodes", "exit 1"}},
	} {
		got := strings.Split(steer(t, c.forbidden, c.line), "\n")
		for i, start := range c.want {
			if len(got) != len(c.want) || !strings.HasPrefix(got[i], start) {
				t.Errorf("replank %s:\n%s\nwant:\n%s", c.line, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
				break
			}
		}
	}
}
