package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/replank/replank/actuate/kube"
	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

func newReplace() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replace (NODE... | -l SELECTOR) --reason TEXT",
		Short:   "Ask for nodes to be replaced, within the usual limits",
		Example: `  replank replace ip-10-0-1-23.ec2.internal --reason "slow disk"`,
	}
	text := cmd.Flags().StringP("selector", "l", "", "choose the nodes by label, as kubectl does")
	var selector labels.Selector
	cmd.Args = func(_ *cobra.Command, names []string) (err error) {
		if selector, err = labels.Parse(*text); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		if selector.Empty() == (len(names) == 0) {
			return errors.New("name the nodes or pass --selector, but not both")
		}
		return nil
	}
	return steering(cmd, true, func(ctx context.Context, o *operator, names []string) error {
		nodes, err := listFacts[*events.Node](ctx, o.reader, trim.Nodes)
		if err != nil {
			return err
		}
		if len(names) > 0 {
			nodes, err = nodesNamed(nodes, names)
		} else {
			nodes, err = o.nodesMatching(nodes, selector)
		}
		if err != nil {
			return err
		}
		return o.replace(ctx, nodes)
	})
}

// nodesNamed checks every name before anything is written.
func nodesNamed(all []*events.Node, names []string) (chosen []*events.Node, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		i := slices.IndexFunc(all, func(n *events.Node) bool { return n.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no node %q, so nothing was requested; `kubectl get nodes` lists them", name)
		}
		if all[i].Pool() == "" {
			return nil, fmt.Errorf("node %s is in no NodePool and cannot be replaced, so nothing was requested", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (o *operator) nodesMatching(all []*events.Node, selector labels.Selector) (chosen []*events.Node, err error) {
	for _, node := range all {
		switch {
		case !selector.Matches(labels.Set(node.Labels)):
		case node.Pool() == "":
			o.warn("node %s is in no NodePool, and is left out", node.Name)
		default:
			chosen = append(chosen, node)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no node of a NodePool matches %s", selector)
	}
	return chosen, nil
}

func (o *operator) replace(ctx context.Context, nodes []*events.Node) (err error) {
	pools := map[string]bool{}
	for i, node := range nodes {
		if err = o.writer.RequestOfNode(ctx, node, kube.Requests{events.AnnotationReplace: &o.request}); err != nil {
			err = fmt.Errorf("after %d of %d nodes: %w", i, len(nodes), err)
			break
		}
		pools[node.Pool()] = true
		o.say("Node %s is to be replaced", node.Name)
		if node.DoNotDisrupt {
			o.warn("node %s stays for as long as it has %s", node.Name, events.AnnotationDoNotDisrupt)
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(pools)) {
		o.warnUnlessEnforced(pool)
		if paused := o.authority(pool).Paused; paused != nil {
			o.warn("NodePool %s is stopped: %s", pool, paused.Message)
		}
	}
	return err
}
