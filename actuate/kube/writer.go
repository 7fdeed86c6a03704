// Package kube writes to a real cluster: the actuator's steps, and operators' requests.
//
// A write names the object by UID and version wherever the API allows it, so
// one that comes late changes nothing.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events/policy"
)

const (
	// A wave of 500 nodes is some 15,000 evictions. The server's own fairness limits still apply.
	requestsPerSecond = 500
	requestBurst      = 1000
	requestTimeout    = 30 * time.Second

	karpenterAPI = "karpenter.sh/v1"
	poolsPath    = "/apis/" + karpenterAPI + "/nodepools"
	claimsPath   = "/apis/" + karpenterAPI + "/nodeclaims"
	nodesPath    = "/api/v1/nodes"
)

var policiesPath = "/apis/" + policy.Resource.GroupVersion().String() + "/" + policy.Resource.Resource

// Writer is an actuate.Writer. It is safe for concurrent use.
type Writer struct {
	core corev1client.CoreV1Interface
	rest rest.Interface
}

var _ actuate.Writer = (*Writer)(nil)

// NewWriter does not contact the server.
func NewWriter(config *rest.Config) (*Writer, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.Timeout = requestsPerSecond, requestBurst, requestTimeout
	config.ContentType = runtime.ContentTypeJSON
	config.WarningHandler = rest.NoWarnings{}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig for %s cannot be used: %w", config.Host, err)
	}
	return &Writer{core: core, rest: core.RESTClient()}, nil
}

// send makes a request with a JSON body.
func send[Body any](ctx context.Context, request *rest.Request, body Body) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return answer(request.Body(data).Do(ctx))
}

// answer differs from Result.Raw in that its error has the server's own message.
func answer(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func get[Object any](ctx context.Context, w *Writer, path, name string) (*Object, error) {
	data, err := answer(w.rest.Get().AbsPath(path).Name(name).Do(ctx))
	if err != nil {
		return nil, err
	}
	object := new(Object)
	return object, json.Unmarshal(data, object)
}

// metaPatch is the metadata of a merge patch. A nil value removes its key. The
// server takes a UID and a resourceVersion in a patch as preconditions.
type metaPatch struct {
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

type mergePatch struct {
	Metadata metaPatch      `json:"metadata"`
	Spec     *nodeSpecPatch `json:"spec,omitempty"`
}

// matches reports whether an object is the one meant. An empty UID or version means any.
func matches(want actuate.Exact, have *metav1.ObjectMeta) bool {
	return (want.UID == "" || want.UID == string(have.UID)) && (want.Version == "" || want.Version == have.ResourceVersion)
}

func deleteOptions(object actuate.Exact) *metav1.DeleteOptions {
	var only metav1.Preconditions
	if object.UID != "" {
		only.UID = new(types.UID(object.UID))
	}
	if object.Version != "" {
		only.ResourceVersion = &object.Version
	}
	return &metav1.DeleteOptions{Preconditions: &only}
}

// explain says what was being done, and sorts the server's answer into actuate's errors.
func explain(err error, verb, object string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, actuate.ErrChanged), errors.Is(err, actuate.ErrRefused):
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		err = fmt.Errorf("%w: %w", actuate.ErrChanged, err)
	case lacksRight(err):
		err = fmt.Errorf("%w; %s", err, grantHint)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		err = fmt.Errorf("%w: %w", actuate.ErrRefused, err)
	}
	return fmt.Errorf("%s %s: %w", verb, object, err)
}

const grantHint = "deploy/rbac.yaml has the roles to bind"

// lacksRight tells the authorizer's no, which says nothing of the object, from an admission check's.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "is forbidden: User ")
}
