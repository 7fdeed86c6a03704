package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/ingest/trim"
)

// Use is what the cluster will be read for.
type Use int

const (
	// Once lists each kind. It does without Replank's own CRD.
	Once Use = iota
	// Continuously also watches each kind, and gets single objects.
	Continuously
)

// rereadKinds are those that the actuator gets by name.
var rereadKinds = []*trim.Kind{trim.Nodes, trim.NodeClaims, trim.NodePools, trim.EC2NodeClasses, trim.KWOKNodeClasses}

// verdict is the outcome of trying one kind.
type verdict struct {
	served bool
	denied []string
	err    error
}

// Check tries every request that the use needs, and returns the kinds that the
// server has. Its one error names the first of: an unreachable server, a
// missing CRD, all the permissions that are missing.
func (c *Client) Check(ctx context.Context, use Use) ([]*trim.Kind, error) {
	if _, err := c.Version(ctx); err != nil {
		return nil, err
	}
	verdicts := make([]verdict, len(trim.Kinds))
	var tries sync.WaitGroup
	for i, kind := range trim.Kinds {
		tries.Go(func() { verdicts[i] = c.try(ctx, kind, use) })
	}
	tries.Wait()

	var served []*trim.Kind
	var verbs []string
	denied := map[string][]string{}
	for i, kind := range trim.Kinds {
		switch v := verdicts[i]; {
		case v.err != nil:
			return nil, v.err
		case len(v.denied) > 0:
			key := strings.Join(v.denied, ", ")
			if denied[key] == nil {
				verbs = append(verbs, key)
			}
			denied[key] = append(denied[key], kind.String())
		case v.served:
			served = append(served, kind)
		case !kind.Optional && (kind != trim.Policies || use == Continuously):
			return nil, NotInstalled(kind)
		}
	}
	for i, key := range verbs {
		verbs[i] = key + " " + strings.Join(denied[key], ", ")
	}
	if len(verbs) > 0 {
		return nil, errors.New(forbidden(strings.Join(verbs, ", and to ")))
	}
	return served, nil
}

func (c *Client) try(ctx context.Context, kind *trim.Kind, use Use) (v verdict) {
	ctx, cancel := context.WithTimeout(ctx, 2*quickTimeout)
	defer cancel()
	if v.served, v.err = c.Serves(ctx, kind); !v.served {
		return v
	}
	note := func(verb string, err error) {
		if apierrors.IsForbidden(err) {
			v.denied = append(v.denied, verb)
		} else {
			v.err = cmp.Or(v.err, err)
		}
	}
	var from metav1.ListOptions
	if page, err := c.page(ctx, kind, metav1.ListOptions{Limit: 1}); err != nil {
		note("list", c.explain(err, "list", kind))
	} else if list, err := meta.ListAccessor(page); err == nil {
		from.ResourceVersion = list.GetResourceVersion()
	}
	if use == Once {
		return v
	}
	if w, err := c.Watch(ctx, kind, from); err != nil {
		note("watch", err)
	} else {
		w.Stop()
	}
	if slices.Contains(rereadKinds, kind) {
		_, err := c.Get(ctx, kind, "replank-preflight")
		note("get", err)
	}
	return v
}
