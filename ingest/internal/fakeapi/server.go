// Package fakeapi is a Kubernetes API server on loopback, with only the reads that ingest makes, and their failures.
package fakeapi

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/ingest/trim"
)

// pageSize is small, so that every test pages.
const pageSize = 2

// Server holds objects in memory. The resourceVersion of a change is its position in history, counted from 1.
type Server struct {
	Config *rest.Config

	t       *testing.T
	http    *httptest.Server
	mu      sync.Mutex
	changed chan struct{} // closed and replaced on each change
	history []change
	// compacted is the oldest version that can be watched from.
	compacted int
	down      bool
	absent    map[*trim.Kind]bool
	denied    map[string]bool
}

type change struct {
	Type   watch.EventType            `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
}

// Start serves the objects in the YAML until the test ends. The kwok provider and capacity buffers are not installed.
func Start(t *testing.T, objects string) *Server {
	t.Helper()
	s := &Server{
		t: t, changed: make(chan struct{}), denied: map[string]bool{},
		absent: map[*trim.Kind]bool{trim.KWOKNodeClasses: true, trim.CapacityBuffers: true},
	}
	s.http = httptest.NewServer(s)
	s.Config = &rest.Config{Host: s.http.URL}
	t.Cleanup(s.Close)
	s.Apply(objects)
	return s
}

// Close stops listening.
func (s *Server) Close() {
	s.SetDown(true)
	s.http.Close()
}

func (s *Server) update(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Apply creates or replaces the objects in the YAML.
func (s *Server) Apply(objects string) { s.record(watch.Modified, objects) }

// Delete deletes the objects in the YAML.
func (s *Server) Delete(objects string) { s.record(watch.Deleted, objects) }

func (s *Server) record(how watch.EventType, objects string) {
	for document := range strings.SplitSeq(objects, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			s.t.Fatal(err)
		}
		s.update(func() {
			object.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
			s.history = append(s.history, change{how, object})
		})
	}
}

// SetDown ends all watches and fails all requests, or ends that. History from before is lost.
func (s *Server) SetDown(down bool) {
	s.update(func() { s.down, s.compacted = down, len(s.history) })
}

// Uninstall removes a CRD.
func (s *Server) Uninstall(kind *trim.Kind) { s.update(func() { s.absent[kind] = true }) }

// Deny forbids a verb on a kind.
func (s *Server) Deny(verb string, kind *trim.Kind) {
	s.update(func() { s.denied[verb+kind.String()] = true })
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		fail(w, apierrors.NewServiceUnavailable("etcd is away"))
		return
	}
	if r.URL.Path == "/version" {
		send(w, map[string]string{"major": "1", "minor": "32+"})
		return
	}
	var discovered metav1.APIResourceList
	for _, kind := range trim.Kinds {
		group := path.Join("/apis", kind.Resource.GroupVersion().String())
		if kind.Resource.Group == "" {
			group = "/api/v1"
		}
		if name, ok := strings.CutPrefix(r.URL.Path, group+"/"+kind.Resource.Resource); ok && (name == "" || name[0] == '/') {
			s.serveKind(w, r, kind, strings.TrimPrefix(name, "/"))
			return
		}
		if r.URL.Path == group && !s.absent[kind] {
			discovered.APIResources = append(discovered.APIResources, metav1.APIResource{Name: kind.Resource.Resource})
		}
	}
	if discovered.APIResources == nil {
		http.NotFound(w, r)
		return
	}
	send(w, discovered)
}

func (s *Server) serveKind(w http.ResponseWriter, r *http.Request, kind *trim.Kind, name string) {
	verb := "list"
	if name != "" {
		verb = "get"
	} else if r.URL.Query().Get("watch") == "true" {
		verb = "watch"
	}
	objects := s.objects(kind)
	switch {
	case s.denied[verb+kind.String()]:
		fail(w, apierrors.NewForbidden(kind.Resource.GroupResource(), name, errors.New("no role allows it")))
	case s.absent[kind], verb == "get" && objects["/"+name] == nil:
		fail(w, apierrors.NewNotFound(kind.Resource.GroupResource(), name))
	case verb == "get":
		send(w, objects["/"+name])
	case verb == "watch":
		s.watch(w, r, kind)
	default:
		s.list(w, r, kind, objects)
	}
}

func (s *Server) objects(kind *trim.Kind) map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, c := range s.history {
		if key := c.Object.GetNamespace() + "/" + c.Object.GetName(); c.Object.GetKind() == kind.Name {
			if objects[key] = c.Object; c.Type == watch.Deleted {
				delete(objects, key)
			}
		}
	}
	return objects
}

func (s *Server) list(w http.ResponseWriter, r *http.Request, kind *trim.Kind, objects map[string]*unstructured.Unstructured) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name + "List"))
	list.SetResourceVersion(strconv.Itoa(len(s.history)))
	wantNode, byNode := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "spec.nodeName=")
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		node, _, _ := unstructured.NestedString(objects[key].Object, "spec", "nodeName")
		if key < r.URL.Query().Get("continue") || byNode && node != wantNode {
			continue
		}
		if len(list.Items) == pageSize {
			list.SetContinue(key)
			break
		}
		list.Items = append(list.Items, *objects[key])
	}
	send(w, list)
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, kind *trim.Kind) {
	next, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	if next < s.compacted {
		fail(w, apierrors.NewResourceExpired("too old"))
		return
	}
	for !s.down && r.Context().Err() == nil {
		for ; next < len(s.history); next++ {
			if s.history[next].Object.GetKind() == kind.Name {
				send(w, s.history[next])
			}
		}
		_ = http.NewResponseController(w).Flush() // the context ends if the client has gone
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		s.mu.Lock()
	}
}

func fail(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.WriteHeader(int(status.Code))
	send(w, status)
}

func send[T any](w http.ResponseWriter, body T) {
	_ = json.NewEncoder(w).Encode(body) // only a client that has gone makes it fail
}
