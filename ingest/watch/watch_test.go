package watch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/internal/fakeapi"
	"github.com/replank/replank/ingest/internal/fakeaws"
	"github.com/replank/replank/ingest/internal/sample"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/ingest/trim"
	"github.com/replank/replank/ingest/watch"
)

func synced(t *testing.T) (*fakeapi.Server, *log, func()) {
	t.Helper()
	api, l := fakeapi.Start(t, sample.Cluster), newLog(t)
	stop := l.run(api, watch.Options{})
	if lines := l.until(inSync); lines[0] != listing {
		t.Fatalf("the log begins with %q", lines[0])
	}
	return api, l, stop
}

func TestWatchGivesTheFactsOfADump(t *testing.T) {
	_, l, _ := synced(t)
	dump, err := snapshot.Load(t.Context(), snapshot.Options{Files: []string{"-"}, Stdin: strings.NewReader(sample.Cluster)})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range dump.Facts {
		if got := factIn[events.Fact](l, want.Ref().Kind, want.Ref().Key); events.Digest(got) != events.Digest(want) {
			t.Errorf("watched %+v, read %+v", got, want)
		}
	}
	if got := len(l.known()); got != len(dump.Facts)+1 {
		t.Errorf("the log has %d facts, want the dump's %d and a source", got, len(dump.Facts))
	}
}

func TestRestartLogsOnlyWhatChangedMeanwhile(t *testing.T) {
	api, l, stop := synced(t)
	stop()
	stop = l.run(api, watch.Options{})
	l.expect(listing, inSync)
	stop()

	api.Delete(edited("PodDisruptionBudget"))
	l.run(api, watch.Options{})
	l.expect(listing, "deleted PodDisruptionBudget/shop/web", inSync)
}

func TestHeartbeatsAndReorderedSubnetsLogNothing(t *testing.T) {
	api, l, _ := synced(t)
	api.Apply(edited("Node", "2026-03-02", "2026-03-03"))
	api.Apply(edited("Node", "2026-03-02", "2026-03-03", "name: node-1", "name: node-9"))
	l.expect("Node/node-9")
	a, b := "{id: subnet-a, zone: eu-west-1a, zoneID: euw1-az1}", "{id: subnet-b, zone: eu-west-1b, zoneID: euw1-az2}"
	api.Apply(edited("EC2NodeClass", a, b, b, a))
	api.Apply(edited("EC2NodeClass", "name: default", "name: other"))
	l.expect("NodeClass/other")
}

func TestRecreatedPodEndsAsItsNewUID(t *testing.T) {
	api, l, _ := synced(t)
	l.stall.Lock()
	api.Delete(edited("Pod"))
	l.expect("deleted Pod/shop/web-1-a")
	for i := range 20 {
		api.Delete(edited("Pod"))
		api.Apply(edited("Pod", "pod-1", fmt.Sprint("again-", i+1)))
	}
	l.stall.Unlock()
	l.until("again-20")
	api.Apply(edited("Pod", "Running", "Failed"))
	l.expect("deleted Pod/shop/web-1-a")
}

func TestNewImageIsAnnouncedBeforeItsClass(t *testing.T) {
	api, l, _ := synced(t)
	api.Apply(edited("EC2NodeClass", "ami-old", "ami-new"))
	l.expect("InstanceType/default/m5.large", "InstanceType/default/m5.xlarge", "images of default: ami-old to ami-new", "NodeClass/default")
	if got := factIn[*events.InstanceType](l, events.KindInstanceType, "default/m5.large").Image; got != "ami-new" {
		t.Errorf("m5.large launches %s", got)
	}
	api.Apply(edited("NodePool", "m5.large, m5.xlarge", "m5.large"))
	l.expect("NodePool/general", "deleted InstanceType/default/m5.xlarge")
}

func TestOutageIsAProblemUntilTheFactsHaveCaughtUp(t *testing.T) {
	api, l, _ := synced(t)
	api.SetDown(true)
	l.until("check its health")
	began := factIn[*events.Source](l, events.KindSource, events.SourceCluster).Since
	api.Apply(edited("Pod", "pod-1", "pod-9"))
	api.Delete(edited("PodDisruptionBudget"))
	api.SetDown(false)
	lines := l.until(inSync)
	for _, want := range []string{"Pod/shop/web-1-a pod-9", "deleted PodDisruptionBudget/shop/web"} {
		if !slices.Contains(lines, want) {
			t.Errorf("in sync without %q: %q", want, lines)
		}
	}
	if !factIn[*events.Source](l, events.KindSource, events.SourceCluster).Since.After(began) {
		t.Error("the source does not say when the problem ended")
	}
}

func TestListWithoutWatchIsNeverInSync(t *testing.T) {
	api, l := fakeapi.Start(t, sample.Cluster), newLog(t)
	api.Deny("watch", trim.Pods)
	l.run(api, watch.Options{})
	lines := l.until("RBAC forbids this user to watch pods")
	api.Apply(edited("Pod", "pod-1", "pod-9"))
	if lines = append(lines, l.until("pod-9")...); slices.Contains(lines, inSync) {
		t.Errorf("got %q", lines)
	}
}

func TestUnreadableObjectsBecomeFactsThatSaySo(t *testing.T) {
	api, l, _ := synced(t)
	api.Apply(edited("DisruptionPolicy", "[general]", "[general]\n  pace: often"))
	l.expect("DisruptionPolicy/general")
	api.Apply(edited("NodeClaim", "status:\n", "spec: {expireAfter: soon}\nstatus:\n"))
	l.expect("NodeClaim/general-1")
	if claim := factIn[*events.NodeClaim](l, events.KindNodeClaim, "general-1"); !strings.Contains(claim.Problem, "spec.expireAfter") || !claim.Initialized.IsZero() {
		t.Errorf("got %+v", claim)
	}
}

func TestEmitErrorEndsRun(t *testing.T) {
	api := fakeapi.Start(t, sample.Cluster)
	calls := 0
	err := watch.Run(t.Context(), watch.Options{
		Config: api.Config, Logger: slog.New(slog.DiscardHandler),
		Emit: func(context.Context, events.Lane, []events.Record) error {
			if calls++; calls > 1 {
				return events.ErrConflict
			}
			return nil
		},
	})
	if !errors.Is(err, events.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestRealPricesSurviveARestartWithoutAWS(t *testing.T) {
	cloud := fakeaws.Start(t, fakeaws.Account{
		Parameters: map[string]string{"/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id": "ami-new"},
		Images: []fakeaws.Image{
			{ID: "ami-old", Arch: "x86_64", Created: "2026-01-01T00:00:00Z"},
			{ID: "ami-new", Arch: "x86_64", Created: "2026-02-01T00:00:00Z"},
		},
		Types: []fakeaws.Type{
			{Name: "m5.large", Zone: "eu-west-1a", OnDemand: "0.107", Spot: "0.05"},
			{Name: "m99.large", Zone: "eu-west-1b", OnDemand: "0.2", Spot: "0.1"},
		},
	})
	api, l := fakeapi.Start(t, strings.Replace(sample.Cluster, "m5.xlarge", "m5.xlarge, m99.large", 1)), newLog(t)
	stop := l.run(api, watch.Options{AWS: true})
	l.until(inSync, "cloud prices in sync", "cloud images in sync", "cloud ImageRelease/ami-new", "cloud InstanceType/default/m99.large")
	stop()
	if got := factIn[*events.InstanceType](l, events.KindInstanceType, "default/m5.large"); got.Estimated || len(got.Offerings) != 2 || got.Offerings[0].Price != 107_000 {
		t.Errorf("got %+v", got)
	}

	cloud.Close()
	stop = l.run(api, watch.Options{AWS: true})
	if lines := l.until(inSync, "cloud prices: cannot get a reply", "cloud images: cannot get a reply"); len(lines) != 4 {
		t.Errorf("the facts changed: %q", lines)
	}
	stop()

	l.run(api, watch.Options{})
	l.until("cloud deleted Source/prices", "cloud deleted Source/images", "cloud deleted ImageRelease/ami-new")
}

func TestGateIsAskedOnceANodeDrifts(t *testing.T) {
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`))
	}))
	defer prometheus.Close()
	api, l := fakeapi.Start(t, sample.Cluster), newLog(t)
	api.Apply(edited("DisruptionPolicy", "[general]", "[general]\n  rollout: {gates: [{name: up, query: up}]}"))
	l.run(api, watch.Options{Prometheus: prometheus.URL})
	l.until(inSync)
	api.Apply(edited("NodeClaim", "type: Registered", "type: Drifted"))
	l.expect("NodeClaim/general-1", "cloud Gate/general/up")
	if got := factIn[*events.GateResult](l, events.KindGateResult, "general/up"); !got.Passed {
		t.Errorf("got %+v", got)
	}
	api.Apply(edited("DisruptionPolicy"))
	l.expect("DisruptionPolicy/general", "cloud deleted Gate/general/up")
}
