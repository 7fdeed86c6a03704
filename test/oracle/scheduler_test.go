//go:build e2e

package oracle

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/replank/replank/test/cluster"
)

// A verdict is kube-scheduler's answer for one pod.
type verdict struct {
	feasible []string
	// pick is empty if no node is feasible, or if binding would first have to make a volume.
	pick string
	// message says why no node is feasible, if none is.
	message string
}

// scheduler questions kube-scheduler by being its extender. An extender is
// shown the nodes that passed every built-in filter, and is then asked to bind
// the pod to the winner. This one notes both and refuses to bind, so the pod
// needs no pin to a node, and the cluster is the same for the next question.
type scheduler struct {
	t       *testing.T
	cluster *cluster.Cluster
	config  string

	mu       sync.Mutex
	verdicts map[types.UID]verdict
}

// The long back-off keeps a refused pod from a second try before it is deleted.
const schedulerConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
podInitialBackoffSeconds: 3600
podMaxBackoffSeconds: 3600
extenders:
- {urlPrefix: %q, filterVerb: filter, bindVerb: bind, nodeCacheCapable: true, httpTimeout: 1m}
`

const answerTimeout = 2 * time.Minute

func newScheduler(t *testing.T, c *cluster.Cluster) *scheduler {
	s := &scheduler{t: t, cluster: c, config: filepath.Join(c.Dir, "scheduler.yaml"), verdicts: map[types.UID]verdict{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /filter", serve(t, s.filter))
	mux.HandleFunc("POST /bind", serve(t, s.bind))
	extender := httptest.NewServer(mux)
	t.Cleanup(extender.Close)
	must(t, os.WriteFile(s.config, fmt.Appendf(nil, schedulerConfig, c.Kubeconfig(cluster.Admin), extender.URL), 0o600))
	return s
}

// start runs a new kube-scheduler. It lists everything before it schedules,
// whereas a running one gives no sign that all its watches have caught up.
func (s *scheduler) start() (stop func()) {
	process, err := s.cluster.Spawn(string(cluster.Scheduler), "--config="+s.config, "--secure-port=0")
	must(s.t, err)
	return process.Kill
}

// ask returns the pod as the API server stored it, and the verdict on it.
func (s *scheduler) ask(manifest *corev1.Pod) (*corev1.Pod, verdict) {
	ctx, cancel := context.WithTimeout(s.t.Context(), answerTimeout)
	defer cancel()
	api, pod := server{s.t, s.cluster.Client}, manifest.DeepCopy()
	if makesVolumes(pod) {
		// Its claims must name its UID, and exist before it is tried.
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/claims"}}
	}
	api.create(pod)
	if makesVolumes(pod) {
		api.create(ephemeralClaims(pod)...)
		must(s.t, api.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"schedulingGates": null}}`))))
	}
	message, err := s.awaitRefusal(ctx, pod)
	if err != nil {
		s.t.Fatalf("no verdict on %s: %v (processes: %v)", pod.Name, err, s.cluster.Err())
	}
	must(s.t, api.Delete(ctx, pod))

	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.verdicts[pod.UID]
	v.message = message
	return pod, v
}

// awaitRefusal returns once the scheduler has given up on the pod. By then it has freed the room that it assumed.
func (s *scheduler) awaitRefusal(ctx context.Context, pod *corev1.Pod) (string, error) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		var now corev1.Pod
		if err := s.cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), &now); err != nil {
			return "", err
		}
		for _, c := range now.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulingGated && !awaitsClaim(c.Message) {
				return c.Message, nil
			}
		}
	}
}

// The parts of the extender protocol that are used.
type (
	extenderRequest struct {
		Pod       corev1.Pod
		NodeNames []string
		PodUID    types.UID
		Node      string
	}
	extenderReply struct {
		NodeNames []string
		Error     string
	}
)

func (s *scheduler) filter(r extenderRequest) extenderReply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, again := s.verdicts[r.Pod.UID]; again {
		return extenderReply{NodeNames: []string{}}
	}
	s.verdicts[r.Pod.UID] = verdict{feasible: r.NodeNames}
	if makesVolumes(&r.Pod) {
		return extenderReply{NodeNames: []string{}}
	}
	return extenderReply{NodeNames: r.NodeNames}
}

func (s *scheduler) bind(r extenderRequest) extenderReply {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.verdicts[r.PodUID]
	v.pick = r.Node
	s.verdicts[r.PodUID] = v
	return extenderReply{Error: "the test only asks"}
}

func serve(t *testing.T, answer func(extenderRequest) extenderReply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request extenderRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Errorf("extender: %v", err)
		} else if err := json.NewEncoder(w).Encode(answer(request)); err != nil {
			t.Errorf("extender: %v", err)
		}
	}
}

// awaitsClaim recognizes a try made before the scheduler's watch brought the pod's own claim. That will cause another.
func awaitsClaim(message string) bool {
	return strings.Contains(message, "waiting for ephemeral volume controller") ||
		strings.Contains(message, ephemeralVolume) && strings.Contains(message, "not found")
}
