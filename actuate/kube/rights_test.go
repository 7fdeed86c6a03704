package kube

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

func TestShippedRolesGrantTheRights(t *testing.T) {
	text, err := os.ReadFile("../../deploy/rbac.yaml")
	must(t, err)
	var rules []rbacv1.PolicyRule
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var role rbacv1.ClusterRole
		must(t, yaml.Unmarshal([]byte(document), &role))
		if role.Name == "replank-read" || role.Name == "replank-write" {
			rules = append(rules, role.Rules...)
		}
	}
	for _, right := range rights {
		if !slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool {
			return slices.Contains(r.Verbs, right.Verb) && slices.Contains(r.APIGroups, right.Group) &&
				slices.Contains(r.Resources, path.Join(right.Resource, right.Subresource))
		}) {
			t.Errorf("no rule grants %+v", right)
		}
	}
}

func TestPreflightNamesMissingRights(t *testing.T) {
	// The server echoes each review, so none is allowed.
	wantError(t, newServer(t, nil).Preflight(t.Context()), errOther, "create pods/eviction, create events")
}
