package aws

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/internal/fakeaws"
	"github.com/replank/replank/ingest/trim"
)

func priceAccount() fakeaws.Account {
	account := imageAccount()
	account.Types = []fakeaws.Type{
		{Name: "m5.large", Zone: "us-east-1a", OnDemand: "0.0960000000", Spot: "0.031"},
		{Name: "m5.metal", Zone: "us-east-1b", OnDemand: "4.608", Spot: "NaN"},
		{Name: "c5.large", Zone: "us-east-1a", OnDemand: "0.085", Spot: "0.02"},
	}
	return account
}

func TestMarketIsPagedThroughThrottling(t *testing.T) {
	server := fakeaws.Start(t, priceAccount())
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	server.With(func(a *fakeaws.Account) { a.Throttles["DescribeInstanceTypes"] = 1 })
	var r reports
	newPrices(r.options()).refresh(t.Context(), wantedFor())
	r.expectProblem(t, "")
	m := r.market
	if want := map[string]events.Price{"m5.large": 96_000, "m5.metal": 4_608_000, "c5.large": 85_000}; !maps.Equal(m.OnDemand, want) {
		t.Errorf("on-demand: %v", m.OnDemand)
	}
	if len(m.Types) != 3 || !slices.Equal(m.Zones["m5.metal"], []string{"us-east-1b"}) || m.Spot["c5.large"]["us-east-1a"] != 20_000 {
		t.Errorf("%d types, zones %v, spot %v", len(m.Types), m.Zones, m.Spot)
	}
}

func TestEmptyRepliesReplaceNothing(t *testing.T) {
	for _, action := range []string{"DescribeInstanceTypes", "DescribeInstanceTypeOfferings", "DescribeSpotPriceHistory", "GetProducts"} {
		server := fakeaws.Start(t, priceAccount())
		var r reports
		options := r.options()
		newPrices(options).refresh(t.Context(), wantedFor())
		options.Market = r.market
		server.With(func(a *fakeaws.Account) { a.Empty[action] = true })
		newPrices(options).refresh(t.Context(), wantedFor())
		r.expectProblem(t, action+" with nothing")
		if events.Digest(r.market) != events.Digest(options.Market) {
			t.Errorf("%s changed the market to %+v", action, r.market)
		}
	}
}

func TestOnlyWhatFailedIsRetried(t *testing.T) {
	server := fakeaws.Start(t, priceAccount())
	server.With(func(a *fakeaws.Account) { a.Errors["GetProducts"] = "AccessDeniedException" })
	var r reports
	p := newPrices(r.options())
	p.refresh(t.Context(), wantedFor())
	r.expectProblem(t, "AWS denies pricing:GetProducts")
	if r.market.OnDemand != nil || r.market.Spot == nil {
		t.Errorf("got %+v", r.market)
	}
	server.With(func(a *fakeaws.Account) { clear(a.Errors); clear(a.Calls) })
	p.refresh(t.Context(), wantedFor())
	r.expectProblem(t, "")
	server.With(func(a *fakeaws.Account) {
		if len(a.Calls) != 1 || len(r.market.OnDemand) != 3 {
			t.Errorf("calls %v gave %v", a.Calls, r.market.OnDemand)
		}
	})
}

func TestIAMPolicyAllowsExactlyTheCallsMade(t *testing.T) {
	server := fakeaws.Start(t, priceAccount())
	var r reports
	wanted := wantedFor(trim.ImageTerm{Alias: "al2023@latest"})
	newImages(r.options()).refresh(t.Context(), wanted)
	newPrices(r.options()).refresh(t.Context(), wanted)

	var policy struct{ Statement []struct{ Action []string } }
	data, err := os.ReadFile("../../deploy/iam-policy.json")
	if err == nil {
		err = json.Unmarshal(data, &policy)
	}
	if err != nil {
		t.Fatal(err)
	}
	var allowed []string
	for _, statement := range policy.Statement {
		for _, action := range statement.Action {
			allowed = append(allowed, action[strings.Index(action, ":")+1:])
		}
	}
	slices.Sort(allowed)
	server.With(func(a *fakeaws.Account) {
		if called := slices.Sorted(maps.Keys(a.Calls)); !slices.Equal(called, allowed) {
			t.Errorf("called %q, allowed %q", called, allowed)
		}
	})
}

func FuzzParseProduct(f *testing.F) {
	f.Add(`{"product":{"attributes":{"instanceType":"a"}},"terms":{"OnDemand":{"a":{"priceDimensions":{"b":{"pricePerUnit":{"USD":"1e3"}}}}}}}`)
	f.Fuzz(func(t *testing.T, entry string) {
		if name, price := parseProduct(entry); price < 0 || price > 0 && name == "" {
			t.Fatalf("got %q at %d", name, price)
		}
	})
}
