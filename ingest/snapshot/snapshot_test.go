package snapshot_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/internal/fakeapi"
	"github.com/replank/replank/ingest/internal/sample"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/ingest/trim"
)

// without loads the sample, less some kinds.
func without(t *testing.T, kinds ...string) (*snapshot.Snapshot, error) {
	t.Helper()
	documents := slices.DeleteFunc(strings.Split(sample.Cluster, "\n---\n"), func(document string) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(document, "\nkind: "+kind+"\n") })
	})
	return snapshot.Load(t.Context(), snapshot.Options{Files: []string{"-"}, Stdin: strings.NewReader(strings.Join(documents, "\n---\n"))})
}

func live(t *testing.T, api *fakeapi.Server) (*snapshot.Snapshot, error) {
	t.Helper()
	return snapshot.Load(t.Context(), snapshot.Options{Config: func() (*rest.Config, error) { return api.Config, nil }})
}

func encode(t *testing.T, s *snapshot.Snapshot, err error) string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(s.Facts, events.JSON)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFilesAndClusterAgreeAndHoldNoSecrets(t *testing.T) {
	dump, err := without(t)
	want := encode(t, dump, err)
	listed, err := live(t, fakeapi.Start(t, sample.Cluster))
	if got := encode(t, listed, err); got != want {
		t.Errorf("from the cluster:\n%s\nfrom files:\n%s", got, want)
	}
	if strings.Contains(want, "SECRET") {
		t.Errorf("a secret is among the facts: %s", want)
	}
	var refs []string
	for _, fact := range dump.Facts {
		refs = append(refs, fact.Ref().String())
	}
	if want := []string{
		"DisruptionPolicy/general", "InstanceType/default/m5.large", "InstanceType/default/m5.xlarge", "Node/node-1",
		"NodeClaim/general-1", "NodeClass/default", "NodePool/general", "Pod/kube-system/dns", "Pod/shop/web-1-a",
		"PodDisruptionBudget/shop/web", "ReplicaSet/shop/web-1",
	}; !slices.Equal(refs, want) {
		t.Errorf("got %q, want %q", refs, want)
	}
}

func TestClusterNeedsNothingOfReplank(t *testing.T) {
	api := fakeapi.Start(t, sample.Cluster)
	api.Uninstall(trim.Policies)
	api.Deny("watch", trim.Pods)
	if _, err := live(t, api); err != nil {
		t.Error(err)
	}
	api.Deny("list", trim.Pods)
	if _, err := live(t, api); err == nil || !strings.Contains(err.Error(), "RBAC forbids this user to list pods") {
		t.Errorf("got %v", err)
	}
}

func TestPartialDumpsAreRefused(t *testing.T) {
	for kinds, want := range map[string]string{
		"Node":          "no nodes; add the output of `kubectl get nodes -A -o json`",
		"NodeClaim":     "no nodeclaims; add",
		"NodePool":      "no nodepools; add",
		"Pod NodeClaim": "no nodeclaims and no pods; add the output of `kubectl get nodeclaims,pods -A -o json`",
		"EC2NodeClass NodePool DisruptionPolicy NodeClaim Node ReplicaSet Pod PodDisruptionBudget": "no object of a kind that Replank reads",
	} {
		if _, err := without(t, strings.Fields(kinds)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: got %v, want %q", kinds, err, want)
		}
	}
}

func TestNotes(t *testing.T) {
	for kinds, want := range map[string]string{
		"":                    "",
		"PodDisruptionBudget": "no poddisruptionbudgets",
		"ReplicaSet":          "no replicasets",
		"EC2NodeClass":        "EC2NodeClass default is missing",
		"Node NodeClaim Pod":  "The files have no nodes",
	} {
		s, err := without(t, strings.Fields(kinds)...)
		if err != nil {
			t.Fatal(err)
		}
		last := len(s.Notes) - 1
		if !strings.Contains(s.Notes[last], "spot at a made-up 40%") || last != min(len(want), 1) || !strings.Contains(s.Notes[0], want) {
			t.Errorf("without %q: got %q, want %q and the estimate", kinds, s.Notes, want)
		}
	}
}
