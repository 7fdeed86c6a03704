//go:build e2e

// Package provider runs replank beside the real karpenter-provider-aws
// controller, with moto in place of AWS. docs/testing.md says what that shows.
package provider

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/test/cluster"
	"github.com/replank/replank/test/watch"
)

// As in testdata/fleet.yaml.
const (
	name     = "web"
	replicas = 6
	budget   = 2
)

const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	if err := cluster.Isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func TestNewImageTravelsTheWholeWay(t *testing.T) {
	c := startCluster(t)
	f := fleet{t, c, startAccount(t, c)}
	began := time.Now()
	reach := func(what string, check func() error) {
		t.Helper()
		eventually(t, c, patience, check)
		t.Logf("%4.0f s  %s", time.Since(began).Seconds(), what)
	}

	first := f.account.publish("web-1")
	startProvider(t, c, f.account)
	registerNodes(t, c.Client)
	_, err := c.Kubectl(t.Context(), "", "apply", "-f", "testdata/fleet.yaml")
	must(t, err)
	reach("Karpenter has provisioned the fleet on the first image", func() error { return f.runsOn(first) })

	recorder, err := watch.Record(t.Context(), c.Client, name, name)
	must(t, err)
	report := func() watch.Report {
		history, err := recorder.History()
		must(t, err)
		return watch.Check(history, watch.Rules{Budget: intstr.FromInt32(budget)})
	}
	startReplank(t, c, f.account)
	// Suspended, so that the drift can be seen on every claim before any goes.
	f.suspend(true)

	second := f.account.publish("web-2")
	reach("the class's status.amis has moved", func() error { return f.classResolves(second) })
	reach("Karpenter has marked every claim AMIDrift", f.allDrifted)
	f.suspend(false)
	reach("only the second image runs, and nothing is left behind", func() error {
		if leftovers := report().Leftovers; len(leftovers) > 0 {
			return errors.New(strings.Join(leftovers, "; "))
		}
		return f.runsOn(second)
	})

	for _, claim := range f.claims() {
		// Karpenter generates the names of its own.
		if claim.GenerateName != "" {
			t.Errorf("NodeClaim %s was made by Karpenter, so Replank's claims left a pod without room", claim.Name)
		}
	}
	r := report()
	t.Logf("%d nodes became %d, with %d evictions of %d pods", len(r.Before.Nodes), len(r.After.Nodes), len(r.Evicted), replicas)
	for _, breach := range r.Breaches {
		t.Error(breach)
	}
}

// fleet reads the pool from both sides: the API server and EC2.
type fleet struct {
	t       *testing.T
	cluster *cluster.Cluster
	account *account
}

func (f fleet) claims() []karpv1.NodeClaim {
	var list karpv1.NodeClaimList
	must(f.t, f.cluster.Client.List(f.t.Context(), &list))
	return list.Items
}

func (f fleet) suspend(on bool) {
	_, err := f.cluster.Kubectl(f.t.Context(), "", "patch", "disruptionpolicy", name, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"suspend": %t}}`, on))
	must(f.t, err)
}

func (f fleet) classResolves(image string) error {
	ids, err := f.cluster.Kubectl(f.t.Context(), "", "get", "ec2nodeclass", name, "-o", "jsonpath={.status.amis[*].id}")
	if err == nil && ids != image {
		return fmt.Errorf("status.amis holds %q, want %s", ids, image)
	}
	return err
}

func (f fleet) allDrifted() error {
	for _, claim := range f.claims() {
		if c := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted); !c.IsTrue() || c.Reason != "AMIDrift" {
			return fmt.Errorf("NodeClaim %s has the Drifted condition %v, want AMIDrift", claim.Name, c)
		}
	}
	return nil
}

// runsOn returns nil if claims and running instances pair up, all have the image and no drift, and all pods are Ready.
func (f fleet) runsOn(image string) error {
	claims := f.claims()
	instances, err := f.account.running()
	if err != nil {
		return err
	}
	for _, claim := range claims {
		instance, up := instances[claim.Status.ProviderID]
		switch {
		case !claim.StatusConditions().IsTrue(karpv1.ConditionTypeInitialized) || cluster.Drifted(&claim):
			return fmt.Errorf("NodeClaim %s is drifted or not initialized: %v", claim.Name, claim.Status.Conditions)
		case !up:
			return fmt.Errorf("NodeClaim %s has no running instance %s", claim.Name, claim.Status.ProviderID)
		case claim.Status.ImageID != image || *instance.ImageId != image:
			return fmt.Errorf("NodeClaim %s has image %s and its instance %s, want %s", claim.Name, claim.Status.ImageID, *instance.ImageId, image)
		}
	}
	if len(claims) == 0 || len(instances) != len(claims) {
		return fmt.Errorf("%d instances run for %d NodeClaims", len(instances), len(claims))
	}
	var web appsv1.Deployment
	if err := f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Namespace: name, Name: name}, &web); err != nil {
		return err
	}
	if web.Status.ReadyReplicas != replicas {
		return fmt.Errorf("%d of %d pods are Ready", web.Status.ReadyReplicas, replicas)
	}
	return nil
}
