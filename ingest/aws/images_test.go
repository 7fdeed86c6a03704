package aws

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/internal/fakeaws"
	"github.com/replank/replank/ingest/trim"
)

// reports keeps the latest of each.
type reports struct {
	releases []events.Fact
	market   *catalog.Market
	source   *events.Source
}

func (r *reports) Images(releases []events.Fact, source *events.Source) {
	r.releases, r.source = releases, source
}

func (r *reports) Prices(market *catalog.Market, source *events.Source) {
	r.market, r.source = market, source
}

func (r *reports) options(known ...events.Fact) Options {
	return Options{
		Known: known, Report: r, Logger: slog.New(slog.DiscardHandler), Schedule: Schedule{Images: time.Hour, Prices: time.Hour},
		KubernetesVersion: func(context.Context) (string, error) { return "1.32", nil },
	}
}

func (r *reports) expectProblem(t *testing.T, want string) {
	t.Helper()
	if got := r.source.Problem; (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("the problem is %q, want %q", got, want)
	}
}

func (r *reports) expectReleases(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, fact := range r.releases {
		if release, ok := fact.(*events.ImageRelease); ok {
			got = append(got, fmt.Sprintf("%s %s %s %v %v", release.ID, release.Variant, release.Created.Month(), release.Deprecated, release.NewestFor))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantedFor(terms ...trim.ImageTerm) Wanted {
	return Wanted{Region: "us-east-1", Classes: []*trim.Class{{Fact: &events.NodeClass{Name: "c"}, Spec: trim.ClassSpec{Terms: terms}}}}
}

const (
	eks        = "/aws/service/eks/optimized-ami/1.32/"
	nvidiaPath = eks + "amazon-linux-2023/x86_64/nvidia/recommended/image_id"
)

func imageAccount() fakeaws.Account {
	return fakeaws.Account{
		Images: []fakeaws.Image{
			{ID: "ami-1", Name: "base-1", Owner: "self", Arch: "x86_64", Created: "2026-01-01T00:00:00.000Z", Tag: "web"},
			{ID: "ami-2", Name: "base-2", Owner: "self", Arch: "x86_64", Created: "2026-02-01T00:00:00.000Z"},
			{ID: "ami-3", Name: "base-3", Owner: "self", Arch: "x86_64", Created: "2020-03-01T00:00:00.000Z", Deprecates: "2021-01-01T00:00:00Z"},
			{ID: "ami-4", Name: "base-4", Owner: "123", Arch: "x86_64", Created: "2026-04-01T00:00:00.000Z"},
			{ID: "ami-5", Name: "arm-5", Owner: "self", Arch: "arm64", Created: "2026-05-01T00:00:00.000Z"},
			{ID: "ami-6", Name: "odd", Owner: "self", Arch: "arm64", Created: "last week"},
		},
		Parameters: map[string]string{
			eks + "amazon-linux-2023/x86_64/standard/recommended/image_id": "ami-2",
			eks + "amazon-linux-2023/arm64/standard/recommended/image_id":  "ami-5",
			nvidiaPath: "ami-4",
			eks + "amazon-linux-2-gpu/recommended/image_id":                                                "ami-4",
			"/aws/service/bottlerocket/aws-k8s-1.32/x86_64/latest/image_id":                                "ami-1",
			"/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32/image_id": "ami-2",
			"/team/ami": "ami-1",
		},
	}
}

func TestTermsResolveToTheirNewestImages(t *testing.T) {
	fakeaws.Start(t, imageAccount())
	for _, test := range []struct {
		term    trim.ImageTerm
		want    []string
		problem string
	}{
		{term: trim.ImageTerm{Alias: "al2023@v20250101"}, want: []string{"ami-2 amd64 February false [c]", "ami-4 amd64/nvidia April false [c]", "ami-5 arm64 May false [c]"}},
		{term: trim.ImageTerm{Alias: "al2@latest"}, want: []string{"ami-4 amd64/neuron April false [c]"}},
		{term: trim.ImageTerm{Alias: "bottlerocket@v1.20.0"}, want: []string{"ami-1 amd64 January false [c]"}},
		{term: trim.ImageTerm{Alias: "windows2022@latest"}, want: []string{"ami-2 amd64 February false [c]"}},
		{term: trim.ImageTerm{SSMParameter: "/team/ami"}, want: []string{"ami-1 amd64 January false [c]"}},
		{term: trim.ImageTerm{ID: "ami-3"}, want: []string{"ami-3 amd64 March true [c]"}},
		{term: trim.ImageTerm{Name: "base-*"}, want: []string{"ami-2 amd64 February false [c]"}},
		{term: trim.ImageTerm{Name: "base-*", Owner: "123"}, want: []string{"ami-4 amd64 April false [c]"}},
		{term: trim.ImageTerm{Tags: map[string]string{"team": "web"}}, want: []string{"ami-1 amd64 January false [c]"}},
		{term: trim.ImageTerm{SSMParameter: "/absent"}, problem: "EC2NodeClass c: no available image matches"},
		{term: trim.ImageTerm{Alias: "windows2019@latest"}, problem: "failed to discover any AMIs"},
		{term: trim.ImageTerm{ID: "ami-6"}, problem: "no creation date for ami-6"},
	} {
		t.Run(fmt.Sprint(test.term), func(t *testing.T) {
			var r reports
			newImages(r.options()).refresh(t.Context(), wantedFor(test.term))
			r.expectProblem(t, test.problem)
			r.expectReleases(t, test.want...)
		})
	}
}

func TestImagesInUseKeepTheirReleases(t *testing.T) {
	server := fakeaws.Start(t, imageAccount())
	var r reports
	im := newImages(r.options())
	wanted := wantedFor(trim.ImageTerm{ID: "ami-2"})
	wanted.Images = []string{"ami-3", "ami-unknown"}
	wanted.Classes[0].Status.Images = []trim.ClassImage{{Image: events.Image{ID: "ami-1"}, Requirements: []events.Requirement{
		{Key: "kubernetes.io/arch", Operator: "In", Values: []string{"amd64"}}, {Key: "karpenter.k8s.aws/instance-gpu-count", Operator: "Exists"},
	}}}
	want := []string{"ami-1 amd64/nvidia January false []", "ami-2 amd64 February false [c]", "ami-3 amd64 March true []"}
	im.refresh(t.Context(), wanted)
	r.expectReleases(t, want...)

	server.With(func(a *fakeaws.Account) { a.Images = a.Images[:2] })
	im.refresh(t.Context(), wanted)
	r.expectReleases(t, want...)
	r.expectProblem(t, "")

	wanted.Images = nil
	im.refresh(t.Context(), wanted)
	r.expectReleases(t, want[:2]...)
}

func TestFailuresKeepTheLastReleasesAndTheirStart(t *testing.T) {
	for want, spoil := range map[string]func(*fakeaws.Account){
		"AWS denies ssm:GetParameter":            func(a *fakeaws.Account) { a.Errors[nvidiaPath] = "AccessDeniedException" },
		"AWS denies ec2:DescribeImages":          func(a *fakeaws.Account) { a.Errors["DescribeImages"] = "UnauthorizedOperation" },
		"AWS rejects the credentials":            func(a *fakeaws.Account) { a.Errors["GetParameter"] = "ExpiredTokenException" },
		"AWS throttles ssm:GetParameter":         func(a *fakeaws.Account) { a.Throttles["GetParameter"] = 100 },
		"answered ssm:GetParameter with nothing": func(a *fakeaws.Account) { a.Empty["GetParameter"] = true },
		"no available image matches":             func(a *fakeaws.Account) { a.Empty["DescribeImages"] = true },
	} {
		t.Run(want, func(t *testing.T) {
			server := fakeaws.Start(t, imageAccount())
			var r reports
			wanted := wantedFor(trim.ImageTerm{Alias: "al2023@latest"})
			im := newImages(r.options())
			im.refresh(t.Context(), wanted)
			before := events.Digest(r.releases)

			server.With(spoil)
			im.refresh(t.Context(), wanted)
			r.expectProblem(t, want)
			first := *r.source
			restarted := newImages(r.options(append(r.releases, r.source)...))
			restarted.refresh(t.Context(), wanted)
			if events.Digest(r.releases) != before || *r.source != first {
				t.Errorf("after a restart: %+v, then %+v, with %v", first, r.source, r.releases)
			}

			server.With(func(a *fakeaws.Account) { clear(a.Errors); clear(a.Throttles); clear(a.Empty) })
			restarted.refresh(t.Context(), wanted)
			if r.source.Problem != "" || !r.source.Since.After(first.Since) {
				t.Errorf("after recovery: %+v", r.source)
			}
		})
	}
}

func TestSetUpProblems(t *testing.T) {
	server := fakeaws.Start(t, imageAccount())
	var r reports
	newImages(r.options()).refresh(t.Context(), Wanted{})
	newPrices(r.options()).refresh(t.Context(), Wanted{})
	server.With(func(a *fakeaws.Account) {
		if len(a.Calls) > 0 || r.source != nil {
			t.Errorf("without a class: calls %v, source %v", a.Calls, r.source)
		}
	})
	wanted := wantedFor(trim.ImageTerm{ID: "ami-1"})
	wanted.Region = ""
	newImages(r.options()).refresh(t.Context(), wanted)
	r.expectProblem(t, "set AWS_REGION")
}
