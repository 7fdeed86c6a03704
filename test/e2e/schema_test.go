//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestPolicySchema(t *testing.T) {
	r := sharedRig(t)
	r.installCRD(t)
	apply := func(fields ...string) (string, error) {
		return r.Kubectl(t.Context(), policy("schema", fields...), "create", "--dry-run=server", "-o", "jsonpath={.spec.mode}", "-f", "-")
	}
	const pools = "nodePools: [general]"

	mode, err := apply(pools,
		`budgets: [{nodes: "10%"}, {nodes: 0, schedule: "0 9 * * MON-FRI", duration: 8h, timeZone: Asia/Tokyo}]`,
		`pace: [{nodes: 1, per: 1h, reasons: [Drifted]}]`,
		`windows: [{schedule: "0 9 * * SUN", duration: 8h, timeZone: Europe/Berlin, reasons: [Drifted]}]`,
		`rollout: {canary: {nodes: "1", soak: 5m}, zoneOrder: OneAtATime, approval: Manual, minImageAge: 72h}`,
		`headroom: "10%"`,
		`consolidation: {minSaving: "5%"}`,
	)
	if err != nil || mode != "Observe" {
		t.Errorf("a good policy gives mode %q and error %v, want Observe and none", mode, err)
	}
	if _, err := apply("mode: Enforce"); err == nil || !strings.Contains(err.Error(), "nodePools") {
		t.Errorf("a policy without pools gives %v, want an error about nodePools", err)
	}

	for _, c := range []struct{ field, named string }{
		{`mode: Active`, "spec.mode"},
		{`budget: [{nodes: 1}]`, "spec.budget"},
		{`budgets: [{nodes: "110%"}]`, "spec.budgets[0].nodes"},
		{`budgets: [{nodes: -1}]`, "spec.budgets[0].nodes"},
		{`budgets: [{nodes: 1, reasons: [Drift]}]`, "spec.budgets[0].reasons"},
		{`budgets: [{nodes: 1, schedule: "@daily"}]`, "duration"},
		{`pace: [{nodes: 1, per: hourly}]`, "spec.pace[0].per"},
		{`windows: [{schedule: "on Sundays", duration: 8h}]`, "spec.windows[0].schedule"},
		{`windows: [{schedule: "0 25 * * *", duration: 8h}]`, "spec.windows[0].schedule"},
		{`windows: [{schedule: "0 0 31 2 *", duration: 8h}]`, "spec.windows[0].schedule"},
		{`windows: [{schedule: "@daily", duration: 8h, timeZone: Europe/Berln}]`, "spec.windows[0].timeZone"},
		{`headroom: lots`, "spec.headroom"},
	} {
		if _, err := apply(pools, c.field); err == nil || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%s gives %v, want an error that names %s", c.field, err, c.named)
		}
	}
}
