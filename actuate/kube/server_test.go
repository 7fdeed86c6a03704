package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/actuate"
)

// server answers reads from fixed objects, and records writes without applying them.
type server struct {
	*Writer
	t *testing.T
	// objects is YAML by path.
	objects map[string]string
	// refusal is the answer to every write, if it is set.
	refusal *metav1.Status

	lock   sync.Mutex
	writes []write
}

type write struct{ request, body string }

func newServer(t *testing.T, objects map[string]string) *server {
	s := &server{t: t, objects: objects}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	var err error
	s.Writer, err = NewWriter(&rest.Config{Host: listener.URL})
	must(t, err)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.lock.Lock()
	defer s.lock.Unlock()
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	status := s.refusal
	if r.Method != http.MethodGet {
		s.writes = append(s.writes, write{r.Method + " " + r.URL.Path, string(body)})
	} else if object, ok := s.objects[r.URL.Path]; ok {
		body, status = []byte(asJSON(s.t, object)), nil
	} else {
		status = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "not found")
	}
	if status != nil {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(int(status.Code))
		body, _ = json.Marshal(status)
	}
	_, _ = w.Write(body)
}

func failure(code int32, reason metav1.StatusReason, message string) *metav1.Status {
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	}
}

func asJSON(t *testing.T, text string) string {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

// wantWrite expects one write, or none if body is empty.
func (s *server) wantWrite(request, body string) {
	s.t.Helper()
	if body == "" && len(s.writes) == 0 {
		return
	}
	if len(s.writes) != 1 || s.writes[0].request != request {
		s.t.Fatalf("got writes %v, want %s with %q", s.writes, request, body)
	}
	fields := func(text string) []string { return strings.Split(asJSON(s.t, text), ",") }
	if differences := cmp.Diff(fields(body), fields(s.writes[0].body)); differences != "" {
		s.t.Errorf("%s (-want +got):\n%s", request, differences)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// errOther stands for an error that is neither of actuate's.
var errOther = errors.New("some other error")

func wantError(t *testing.T, got, want error, part string) {
	t.Helper()
	class := got
	if got != nil && !errors.Is(got, actuate.ErrChanged) && !errors.Is(got, actuate.ErrRefused) {
		class = errOther
	}
	if !errors.Is(class, want) || got != nil && !strings.Contains(got.Error(), part) {
		t.Errorf("got %v, want %v with %q", got, want, part)
	}
}
