// Package cluster reads objects from an API server and trims them. Its errors
// name the cause and the next step.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/ingest/trim"
)

const (
	// pageSize bounds how many untrimmed objects of a kind are in memory at once.
	pageSize = 1000
	// quickTimeout is for requests that a working server answers at once.
	quickTimeout = 10 * time.Second
	// readTimeout is for one object or one page.
	readTimeout = 2 * time.Minute
)

// Client may be used concurrently. It speaks protobuf for the built-in kinds.
type Client struct {
	host    string
	builtin map[*trim.Kind]*rest.RESTClient
	custom  dynamic.Interface
}

// New does not contact the server.
func New(config *rest.Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	}
	config = rest.CopyConfig(config)
	config.Timeout = 0 // it would cut watches short
	config.WarningHandler = rest.NoWarnings{}
	if config.QPS == 0 {
		config.QPS = -1 // the server's own fairness limits apply
	}
	c := &Client{host: config.Host, builtin: map[*trim.Kind]*rest.RESTClient{}}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig for %s cannot be used: %w", c.host, err)
	}
	if c.custom, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, fmt.Errorf("the kubeconfig for %s cannot be used: %w", c.host, err)
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	for _, kind := range trim.Kinds {
		if kind.Custom() {
			continue
		}
		config.GroupVersion, config.APIPath = new(kind.Resource.GroupVersion()), "/apis"
		if kind.Resource.Group == "" {
			config.APIPath = "/api"
		}
		if c.builtin[kind], err = rest.RESTClientForConfigAndClient(config, transport); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Trim trims an object as the client's watches deliver it.
func Trim(kind *trim.Kind, object runtime.Object) (trim.Object, error) {
	custom, ok := object.(*unstructured.Unstructured)
	if !ok {
		return kind.FromTyped(object)
	}
	data, err := custom.MarshalJSON()
	if err != nil {
		return trim.Object{}, err
	}
	trimmed, err := kind.FromJSON(data)
	if trimmed.Fact != nil {
		return trimmed, nil // the fact says what is wrong with the object
	}
	return trimmed, err
}

// List returns the objects that match the field selector as they are now,
// never from a stale cache, and the version to watch from.
func (c *Client) List(ctx context.Context, kind *trim.Kind, fields string) (objects []trim.Object, version string, err error) {
	options := metav1.ListOptions{Limit: pageSize, FieldSelector: fields}
	for {
		page, err := c.page(ctx, kind, options)
		if err != nil {
			return nil, "", c.explain(err, "list", kind)
		}
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			object, err := Trim(kind, item)
			objects = append(objects, object)
			return err
		})
		list, listErr := meta.ListAccessor(page)
		if err := errors.Join(err, listErr); err != nil {
			return nil, "", c.explain(err, "list", kind)
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return objects, list.GetResourceVersion(), nil
		}
	}
}

func (c *Client) page(ctx context.Context, kind *trim.Kind, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if kind.Custom() {
		return c.custom.Resource(kind.Resource).List(ctx, options)
	}
	return c.request(kind, options).Do(ctx).Get()
}

func (c *Client) request(kind *trim.Kind, options metav1.ListOptions) *rest.Request {
	return c.builtin[kind].Get().Resource(kind.Resource.Resource).VersionedParams(&options, scheme.ParameterCodec)
}

// Get reads an object of a cluster-scoped kind. Its Fact is nil if there is none.
func (c *Client) Get(ctx context.Context, kind *trim.Kind, name string) (trim.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var object runtime.Object
	var err error
	if kind.Custom() {
		object, err = c.custom.Resource(kind.Resource).Get(ctx, name, metav1.GetOptions{})
	} else {
		object, err = c.request(kind, metav1.ListOptions{}).Name(name).Do(ctx).Get()
	}
	if apierrors.IsNotFound(err) {
		return trim.Object{}, nil
	}
	if err != nil {
		return trim.Object{}, c.explain(err, "get", kind)
	}
	return Trim(kind, object)
}

// Watch opens a watch, or fails if the server does not answer soon.
func (c *Client) Watch(ctx context.Context, kind *trim.Kind, options metav1.ListOptions) (watch.Interface, error) {
	ctx, cancel := context.WithCancel(ctx)
	timeout := time.AfterFunc(quickTimeout, cancel)
	var w watch.Interface
	var err error
	if options.Watch = true; kind.Custom() {
		w, err = c.custom.Resource(kind.Resource).Watch(ctx, options)
	} else {
		w, err = c.request(kind, options).Watch(ctx)
	}
	// client-go answers a connection that broke or timed out with an empty watch, which would pass for a quiet one.
	if inTime := timeout.Stop(); !inTime || err == nil && reflect.TypeOf(w) == reflect.TypeOf(watch.NewEmptyWatch()) {
		err = context.DeadlineExceeded
	}
	if err != nil {
		cancel()
		return nil, c.explain(err, "watch", kind)
	}
	return stoppable{w, cancel}, nil
}

type stoppable struct {
	watch.Interface
	cancel context.CancelFunc
}

func (s stoppable) Stop() {
	s.Interface.Stop()
	s.cancel()
}

// Serves reports whether the kind's CRD is installed. Unlike a list, it needs no permission on the kind.
func (c *Client) Serves(ctx context.Context, kind *trim.Kind) (bool, error) {
	if !kind.Custom() {
		return true, nil
	}
	var list metav1.APIResourceList
	err := fetch(ctx, c, "/apis/"+kind.Resource.GroupVersion().String(), &list)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, c.explain(err, "discover", kind)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.Resource.Resource }), nil
}

// Version returns the control plane's version, such as 1.34.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	if err := fetch(ctx, c, "/version", &info); err != nil {
		return "", c.explain(err, "get", nil)
	}
	return info.Major + "." + strings.TrimSuffix(info.Minor, "+"), nil
}

func fetch[T any](ctx context.Context, c *Client, path string, into *T) error {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	data, err := c.builtin[trim.Nodes].Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(1).Do(ctx).Raw()
	if err != nil {
		return err
	}
	if json.Unmarshal(data, into) != nil {
		return errNotKubernetes
	}
	return nil
}
