package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy"
	"k8s.io/client-go/tools/portforward"

	"github.com/replank/replank/cmd/live"
	"github.com/replank/replank/cmd/tunnel"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
)

// installedAt is an API server with one NATS pod, whose port leads to an address.
func installedAt(t *testing.T, nats string, passwords map[string]string) string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/pods", func(w http.ResponseWriter, r *http.Request) {
		var pods corev1.PodList
		if r.PathValue("namespace") == tunnel.DefaultNamespace && r.FormValue("labelSelector") == tunnel.Selector {
			pods.Items = []corev1.Pod{
				{ObjectMeta: metav1.ObjectMeta{Name: "pending"}},
				{ObjectMeta: metav1.ObjectMeta{Name: "replank-0"}, Status: corev1.PodStatus{Phase: corev1.PodRunning}},
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(pods)
	})
	mux.HandleFunc("GET /api/v1/namespaces/replank/secrets/{name}", func(w http.ResponseWriter, r *http.Request) {
		user, password, allowed := strings.Cut(passwords[r.PathValue("name")], ":")
		if w.Header().Set("Content-Type", "application/json"); !allowed {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_ = json.NewEncoder(w).Encode(corev1.Secret{Data: map[string][]byte{"user": []byte(user), "password": []byte(password)}})
	})
	mux.HandleFunc("POST /api/v1/namespaces/replank/pods/replank-0/portforward", func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			t.Error(err)
			return
		}
		conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData && stream.Headers().Get(corev1.PortHeader) == strconv.Itoa(tunnel.Port) {
				go relay(stream, replied, nats)
			}
			return nil
		})
		<-conn.CloseChan()
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return "--kubeconfig=" + kubeconfigFor(t, server.URL)
}

func relay(stream httpstream.Stream, replied <-chan struct{}, address string) {
	<-replied
	defer stream.Close()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, stream)
	}()
	_, _ = io.Copy(stream, conn)
}

func output(ctx context.Context, t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr); code != 0 {
		t.Fatalf("replank %q: exit %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

func TestTheKubeconfigAloneLeadsToTheLog(t *testing.T) {
	data := t.TempDir()
	log, err := live.OpenLog(t.Context(), live.LogOptions{
		DataDir: data, NATS: journal.Address{Password: "owner's"}, SubscriberPassword: "reader's", Journal: journal.Options{Create: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	facts := []events.Record{{Time: present, Event: &events.Node{Name: "far-away"}}, {Time: present, Event: &events.Source{Name: events.SourceCluster}}}
	if err := log.Append(t.Context(), events.LaneCluster, 0, facts); err != nil {
		t.Fatal(err)
	}
	subscriber, err := embedded.ReadSubscriber(data)
	if err != nil || subscriber.Password != "reader's" {
		t.Fatalf("the subscriber has the password %q: %v", subscriber.Password, err)
	}
	nats := strings.TrimPrefix(subscriber.URL, "nats://")

	cluster := installedAt(t, nats, map[string]string{tunnel.LogSecret: "replank:owner's"})
	if got := output(t.Context(), t, "", "explain", "far-away", "--installed", cluster); !strings.Contains(got, "Node far-away stays") {
		t.Errorf("got %s", got)
	}
	output(t.Context(), t, "", "export", t.TempDir()+"/all.replank", cluster)
	failsWith(t, "RBAC forbids this user to read Secret replank/replank-nats-subscriber", "events", cluster)
	failsWith(t, "no running pod in namespace elsewhere", "history", cluster, "--replank-namespace", "elsewhere")
	failsWith(t, "refused the credentials", "history", installedAt(t, nats, map[string]string{tunnel.LogSecret: "replank:guess"}))
}
