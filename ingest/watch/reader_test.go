package watch_test

import (
	"strings"
	"testing"

	"github.com/replank/replank/ingest/internal/fakeapi"
	"github.com/replank/replank/ingest/internal/sample"
	"github.com/replank/replank/ingest/trim"
	"github.com/replank/replank/ingest/watch"
)

func TestReader(t *testing.T) {
	api := fakeapi.Start(t, sample.Cluster)
	r, err := watch.NewReader(api.Config)
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if node, version, err := r.ReadNode(ctx, "node-1"); err != nil || !node.Ready || version != "5" {
		t.Errorf("ReadNode: %+v, %q, %v", node, version, err)
	}
	if claim, version, err := r.ReadClaim(ctx, "general-1"); err != nil || claim.Node != "node-1" || version != "4" {
		t.Errorf("ReadClaim: %+v, %q, %v", claim, version, err)
	}
	if claim, _, err := r.ReadClaim(ctx, "gone"); claim != nil || err != nil {
		t.Errorf("ReadClaim of one that is gone: %+v, %v", claim, err)
	}
	if pods, versions, err := r.ReadPods(ctx, "node-1"); err != nil || len(pods) != 1 || versions["pod-1"] != "7" {
		t.Errorf("ReadPods: %+v, %v, %v", pods, versions, err)
	}
	if pool, class, policies, err := r.ReadPool(ctx, "general"); err != nil || pool == nil || class == nil || len(policies) != 1 {
		t.Errorf("ReadPool: %+v, %+v, %+v, %v", pool, class, policies, err)
	}
	api.Delete(edited("EC2NodeClass"))
	if pool, class, _, err := r.ReadPool(ctx, "general"); err != nil || pool == nil || class != nil {
		t.Errorf("ReadPool without its class: %+v, %+v, %v", pool, class, err)
	}
	api.SetDown(true)
	if _, _, err := r.ReadNode(ctx, "node-1"); err == nil {
		t.Error("a node that cannot be read passes for one that is gone")
	}
}

func TestPreflight(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*fakeapi.Server)
		want  string
	}{
		"sound":         {func(*fakeapi.Server) {}, ""},
		"no provider":   {func(s *fakeapi.Server) { s.Uninstall(trim.EC2NodeClasses); s.Deny("list", trim.EC2NodeClasses) }, ""},
		"unreachable":   {(*fakeapi.Server).Close, "connection refused; check the kubeconfig"},
		"no Karpenter":  {func(s *fakeapi.Server) { s.Uninstall(trim.NodePools) }, "nodepools.karpenter.sh is not installed"},
		"no policy CRD": {func(s *fakeapi.Server) { s.Uninstall(trim.Policies) }, "kubectl apply -f deploy/crd"},
		"RBAC": {func(s *fakeapi.Server) {
			s.Deny("get", trim.Nodes)
			s.Deny("watch", trim.Jobs)
			s.Deny("watch", trim.Pods)
		}, "RBAC forbids this user to get nodes, and to watch jobs.batch, pods; grant"},
	} {
		t.Run(name, func(t *testing.T) {
			api := fakeapi.Start(t, sample.Cluster)
			test.spoil(api)
			err := watch.Preflight(t.Context(), api.Config)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
