package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// subjectKinds are kubectl's spellings of what can be explained.
var subjectKinds = map[string]events.Kind{
	"node": events.KindNode, "nodes": events.KindNode, "no": events.KindNode,
	"nodeclaim": events.KindNodeClaim, "nodeclaims": events.KindNodeClaim,
	"nodepool": events.KindNodePool, "nodepools": events.KindNodePool, "pool": events.KindNodePool,
	"pod": events.KindPod, "pods": events.KindPod, "po": events.KindPod,
}

// podScope is where a pod with no namespace in its name is looked for.
type podScope struct {
	first string
	// only says that the user named the namespace, so that no other will do.
	only bool
}

// findSubject resolves NAME, KIND/NAME, NAMESPACE/POD or pod/NAMESPACE/POD to a node, pool or pod of the view.
func findSubject(v *state.View, text string, scope podScope) (events.Ref, error) {
	kinds, name, sought := []events.Kind{events.KindNode, events.KindNodeClaim, events.KindNodePool, events.KindPod}, text, "node, NodeClaim, NodePool or pod"
	if prefix, rest, found := strings.Cut(text, "/"); found {
		// `kubectl get -o name` adds the API group.
		resource, _, _ := strings.Cut(strings.ToLower(prefix), ".")
		if kind, known := subjectKinds[resource]; known {
			kinds, name, sought = []events.Kind{kind}, rest, string(kind)
		}
	}
	for _, kind := range kinds {
		switch object := v.Get(events.Ref{Kind: kind, Key: name}).(type) {
		case nil:
		case *events.NodeClaim:
			if n := v.NodeOf(object); n != nil {
				return n.Ref(), nil
			}
			return events.Ref{}, fmt.Errorf("NodeClaim %s has no node yet", name)
		default:
			return object.Ref(), nil
		}
	}
	if kinds[len(kinds)-1] == events.KindPod {
		switch keys := scope.find(v, name); {
		case len(keys) == 1:
			return events.Ref{Kind: events.KindPod, Key: keys[0]}, nil
		case len(keys) > 1:
			return events.Ref{}, fmt.Errorf("several pods are named %s: %s; choose one with -n", name, few(keys))
		}
	}
	return events.Ref{}, fmt.Errorf("there is no %s named %q; check the name, -n and --context", sought, name)
}

func (s podScope) find(v *state.View, name string) (keys []string) {
	if p := v.Pods.Get(s.first + "/" + name); p != nil {
		return []string{p.Key}
	}
	for _, p := range v.Pods.All() {
		if !s.only && strings.HasSuffix(p.Key, "/"+name) {
			keys = append(keys, p.Key)
		}
	}
	return keys
}

func (k kubeconfig) podScope(everywhere bool) podScope {
	if everywhere {
		return podScope{}
	}
	if *k.flags.Namespace != "" {
		return podScope{*k.flags.Namespace, true}
	}
	namespace, _, _ := k.flags.ToRawKubeConfigLoader().Namespace() // files need no kubeconfig
	return podScope{first: namespace}
}

// completeSubjects offers the cluster's nodes and pools.
func (k kubeconfig) completeSubjects(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := k.names(cmd, events.KindNode)
	for _, pool := range k.names(cmd, events.KindNodePool) {
		names = append(names, "nodepool/"+pool)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
