//go:build e2e

package aws

import (
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/internal/fakeaws"
	"github.com/replank/replank/ingest/trim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startMoto runs moto on a free loopback port until the test ends.
func startMoto(t *testing.T) sdk.Config {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	fakeaws.Isolate(t, "http://"+address)
	moto := exec.CommandContext(t.Context(), "moto_server", "-H", "127.0.0.1", "-p", port)
	if err := moto.Start(); err != nil {
		t.Fatalf("%v; `make e2e` installs moto", err)
	}
	t.Cleanup(func() { _ = moto.Wait() }) // the end of the test kills it
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err == nil && connection.Close() == nil {
			return must(new(session).open(t.Context(), "us-east-1"))
		}
		if time.Now().After(deadline) {
			t.Fatalf("moto did not start: %v", err)
		}
	}
}

func TestMoto(t *testing.T) {
	config := startMoto(t)
	t.Run("images", func(t *testing.T) { testMotoImages(t, config) })
	t.Run("market", testMotoMarket)
}

func testMotoImages(t *testing.T, config sdk.Config) {
	ctx, client := t.Context(), ec2.NewFromConfig(config)
	stock := must(client.DescribeImages(ctx, &ec2.DescribeImagesInput{
		Filters: []ec2types.Filter{{Name: new("architecture"), Values: []string{"x86_64"}}},
	})).Images[0]
	// moto keeps the architecture of a copy, but not of a registered image.
	publish := func(name string) string {
		id := must(client.CopyImage(ctx, &ec2.CopyImageInput{Name: &name, SourceImageId: stock.ImageId, SourceRegion: &config.Region})).ImageId
		must(client.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*id}, Tags: []ec2types.Tag{{Key: new("team"), Value: new("web")}}}))
		must(ssm.NewFromConfig(config).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/team/ami"), Value: id, Type: "String", Overwrite: new(true)}))
		return *id
	}
	first := publish("team-1")
	wanted := Wanted{Region: config.Region, Images: []string{first}}
	for i, term := range []trim.ImageTerm{
		{ID: first}, {Name: "team-*", Owner: "self"}, {SSMParameter: "/team/ami"}, {Tags: map[string]string{"team": "web"}},
	} {
		name := []string{"id", "name", "parameter", "tag"}[i]
		wanted.Classes = append(wanted.Classes, &trim.Class{Fact: &events.NodeClass{Name: name}, Spec: trim.ClassSpec{Terms: []trim.ImageTerm{term}}})
	}
	var r reports
	im := newImages(r.options())
	expect := func(id string, newestFor ...string) {
		t.Helper()
		r.expectProblem(t, "")
		if got := im.last[id]; got == nil || !slices.Equal(got.NewestFor, newestFor) || got.Variant != "amd64" || got.Created.IsZero() {
			t.Errorf("%s: got %+v, want it newest for %q", id, got, newestFor)
		}
	}
	im.refresh(ctx, wanted)
	expect(first, "id", "name", "parameter", "tag")
	second := publish("team-2")
	im.refresh(ctx, wanted)
	expect(first, "id")
	expect(second, "name", "parameter", "tag")
}

func testMotoMarket(t *testing.T) {
	var r reports
	newPrices(r.options()).refresh(t.Context(), wantedFor())
	r.expectProblem(t, "pricing:GetProducts") // moto has no price list

	// The built-in catalog keeps only part of each type. That part must resolve as the whole does.
	cluster := &catalog.Cluster{Pools: []*events.NodePool{{
		Name: "p", Class: "c", NodeLabels: map[string]string{"karpenter.k8s.aws/ec2nodeclass": "c"},
	}}}
	builtin := map[string]string{}
	types := must(catalog.Open(""))
	for _, it := range types.Entries(cluster)[0].Types {
		builtin[it.Name] = events.Digest(it.Labels) + events.Digest(it.Allocatable)
	}
	types.SetMarket(r.market)
	live := types.Entries(cluster)[0].Types
	for _, it := range live {
		if want, ok := builtin[it.Name]; ok && events.Digest(it.Labels)+events.Digest(it.Allocatable) != want {
			t.Errorf("%s differs from the built-in one: %+v", it.Name, it)
		}
	}
	if len(live) < 500 {
		t.Errorf("only %d types are offered", len(live))
	}
}
