package crd

import (
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/replank/replank/events/policy"
)

func window(schedule, zone string) string {
	return `windows: [{schedule: "` + schedule + `", duration: 8h, timeZone: "` + zone + `"}]`
}

// The schema and Spec.Validate must agree on each of these.
func TestPolicySchema(t *testing.T) {
	text, err := os.ReadFile("../../deploy/crd/replank.dev_disruptionpolicies.yaml")
	if err != nil {
		t.Fatal(err)
	}
	schema, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ fields, fault string }{
		{`mode: Enforce`, ""},
		{`budgets: [{nodes: "10%"}, {nodes: 3, reasons: []}, {nodes: "0", schedule: "@daily", duration: 1h30m, timeZone: Asia/Tokyo}]`, ""},
		{`pace: [{nodes: 1, per: 1h, reasons: [Drifted]}], headroom: "10%", consolidation: {minSaving: "5%", cooldown: 0s}`, ""},
		{`rollout: {canary: {nodes: "0", soak: 5m}, zoneOrder: OneAtATime, approval: Manual, minImageAge: 72h}`, ""},
		{`drain: {loadBalancerDelay: 0s, timeout: 1.5h}, deadline: {after: 72h}`, ""},
		{window("0 9 * * SUN", "Europe/Berlin"), ""},
		{window("0,59 0-23/2 1,10,31 1-12 0-6", "UTC"), ""},
		{window("*/90 */30 29 feb ?", "UTC"), ""},
		{window("0 0 31 2 MON", "UTC"), ""},

		{`nodePoolSelector: {}`, "set one of nodePools and nodePoolSelector"},
		{`mode: Always`, "spec.mode"},
		{`budgets: [{nodes: "101%"}]`, "spec.budgets[0].nodes"},
		{`budgets: [{nodes: -1}]`, "must not be negative"},
		{`budgets: [{nodes: 1, reasons: [Bored]}]`, "spec.budgets[0].reasons"},
		{`budgets: [{nodes: 1, schedule: "@daily"}]`, "come together"},
		{`budgets: [{nodes: 1, timeZone: UTC}]`, "needs a schedule"},
		{`pace: [{nodes: 0, per: 1h}]`, "spec.pace[0].nodes"},
		{`pace: [{nodes: 1, per: 0s}]`, "longer than zero"},
		{`pace: [{nodes: 1, per: 1d}]`, "spec.pace[0].per"},
		{`headroom: "100%"`, "spec.headroom"},
		{`rollout: {gates: [{name: a, query: up}, {name: a, query: up}]}`, "Duplicate"},
		{`drain: {timeout: 0m}`, "longer than zero"},
		{window("0 9 * *", "UTC"), "spec.windows[0].schedule"},
		{window("0,60 9 * * *", "UTC"), "minutes run"},
		{window("0 9-24 * * *", "UTC"), "hours run"},
		{window("0 9 0 * *", "UTC"), "days of the month run"},
		{window("0 9 * 13 *", "UTC"), "months run"},
		{window("0 9 * * 7", "UTC"), "days of the week run"},
		{window("0 9 * * sat-sun", "UTC"), "write SAT,SUN"},
		{window("0 9 31 2 *", "UTC"), "never comes"},
		{window("0 9 * * *", "Europe/Atlantis"), "IANA name"},
		{window("0 9 * * *", "+01:00"), "IANA name"},
	} {
		object := []byte(`{apiVersion: replank.dev/v1alpha1, kind: DisruptionPolicy, metadata: {name: p}, spec: {nodePools: [a], ` + c.fields + `}}`)
		err := schema.Check(t.Context(), object)
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: the schema says %v, want %q", c.fields, err, c.fault)
		}
		var parsed policy.DisruptionPolicy
		if err := yaml.UnmarshalStrict(object, &parsed); err != nil {
			t.Fatal(err)
		}
		if err := parsed.Spec.Validate(); (err == nil) != (c.fault == "") {
			t.Errorf("%s: Validate says %v, unlike the schema", c.fields, err)
		}
	}
}
