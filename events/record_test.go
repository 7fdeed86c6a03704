package events

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/replank/replank/events/policy"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func encode(t testing.TB, events ...Event) []byte {
	t.Helper()
	var out bytes.Buffer
	for _, r := range Stamp(noon, events...) {
		if err := WriteRecord(&out, r); err != nil {
			t.Fatal(err)
		}
	}
	return out.Bytes()
}

func roundTrip(t *testing.T, events ...Event) []Record {
	t.Helper()
	records, err := NewDecoder().Records(encode(t, events...))
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func replica(workload, n int) *Pod {
	shape := &Shape{
		Namespace: "shop", Labels: map[string]string{"app": fmt.Sprint("web-", workload), "pod-template-hash": "5d4f8b7c9"},
		Requests: Resources{MilliCPU: 250, Memory: 1 << 28, Pods: 1}, GraceSeconds: 30,
		Tolerations: []corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: "Exists", Effect: "NoExecute"}},
	}
	return &Pod{
		Key: fmt.Sprintf("shop/web-%d-5d4f8b7c9-%d", workload, n), UID: fmt.Sprintf("%036d", n), Created: noon,
		Node: "ip-10-0-1-17.ec2.internal", Owner: Ref{KindReplicaSet, "shop/web-5d4f8b7c9"}, Shape: shape.Seal(),
		Started: noon, Ready: true, ReadyChanged: noon,
	}
}

func TestRecordsSurviveTheRoundTrip(t *testing.T) {
	events := append(Vocabulary(),
		replica(1, 1),
		&PDB{Key: "shop/all", Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromString("50%"))},
		&NodePool{Name: "general", ConsolidateAfter: new(time.Duration(0)), Budgets: []policy.Budget{
			{Nodes: intstr.FromInt32(0), Reasons: []Reason{}}, {Nodes: intstr.FromString("0")},
		}},
		&Refusal{Node: "a", Message: "line\nbreak \",\"data\":}"},
	)
	got := roundTrip(t, events...)
	for i, want := range Stamp(noon, events...) {
		if !bytes.Equal(encode(t, got[i].Event), encode(t, want.Event)) || !got[i].Time.Equal(noon) {
			t.Errorf("got %+v, want %+v", got[i].Event, want.Event)
		}
		if i >= len(Vocabulary()) && !reflect.DeepEqual(got[i], want) {
			t.Errorf("got %+v, want %+v", got[i].Event, want.Event)
		}
	}
}

func TestRecordFormat(t *testing.T) {
	want := `{"time":"2026-03-01T12:00:00Z","type":"NodeCordoned","data":{"command":"d-1"}}` + "\n"
	if got := string(encode(t, &NodeCordoned{Command: "d-1"})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReplicasShareAShape(t *testing.T) {
	got := roundTrip(t, replica(1, 1), replica(1, 2), replica(2, 3))
	shape := func(i int) *Shape { return got[i].Event.(*Pod).Shape }
	if shape(0) != shape(1) || shape(0) == shape(2) {
		t.Errorf("shapes at %p, %p and %p; want only the first two shared", shape(0), shape(1), shape(2))
	}
}

func TestInvalidUTF8IsWritten(t *testing.T) {
	got := roundTrip(t, &Namespace{Name: "a\xffb", Labels: map[string]string{"\xfe": "1", "\xff": "2"}})
	if name := got[0].Event.(*Namespace).Name; name != "a\uFFFDb" {
		t.Errorf("name is %q", name)
	}
}

func TestBadRecordsAreNamed(t *testing.T) {
	good := string(encode(t, &NodeCordoned{Command: "d-1"}))
	for _, bad := range []string{
		"hello\n", good[:len(good)-3], strings.Replace(good, "2026", "soon", 1), strings.Replace(good, `"d-1"`, "7", 1),
	} {
		if _, err := NewDecoder().Records([]byte(good + bad)); err == nil || !strings.HasPrefix(err.Error(), "record 2: ") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
	_, err := NewDecoder().Records([]byte(strings.Replace(good, "NodeCordoned", "NodePainted", 1)))
	if !errors.Is(err, ErrUnknownType) {
		t.Errorf("got %v, want ErrUnknownType", err)
	}
}

func BenchmarkDecodePods(b *testing.B) {
	pods := make([]Event, 400)
	for i := range pods {
		pods[i] = replica(i%40, i)
	}
	lines, decoder := encode(b, pods...), NewDecoder()
	for b.Loop() {
		if _, err := decoder.Records(lines); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(pods))/b.Elapsed().Seconds(), "records/s")
}
