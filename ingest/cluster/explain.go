package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/replank/replank/ingest/trim"
)

var errNotKubernetes = errors.New("what answers there is not a Kubernetes API server")

// failure has a message for people that stays the same while its cause lasts.
type failure struct {
	message string
	cause   error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

// explain takes a nil kind for a request about the server itself.
func (c *Client) explain(err error, verb string, kind *trim.Kind) error {
	what := "/version"
	if kind != nil {
		what = kind.String()
	}
	var status apierrors.APIStatus
	var message string
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		message = fmt.Sprintf("the API server at %s does not accept the credentials; log in again, or check the kubeconfig and its context", c.host)
	case apierrors.IsForbidden(err):
		message = forbidden(verb + " " + what)
	case apierrors.IsNotFound(err) && kind != nil && kind.Custom():
		message = NotInstalled(kind).Error()
	case apierrors.IsNotFound(err) && kind == nil:
		message = c.unreachable(errNotKubernetes)
	case errors.As(err, &status):
		message = fmt.Sprintf("the API server at %s failed to %s %s: %s; check its health with `kubectl get --raw /readyz?verbose`",
			c.host, verb, what, status.Status().Message)
	default:
		message = c.unreachable(err)
	}
	return &failure{message, err}
}

func (c *Client) unreachable(err error) string {
	// The outer errors repeat the address, and add ports and versions that differ on each try.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer")
	}
	return fmt.Sprintf("cannot reach the API server at %s: %v; check the kubeconfig and its context with `kubectl cluster-info`", c.host, err)
}

func forbidden(what string) string {
	return "RBAC forbids this user to " + what + "; grant that in all namespaces with a ClusterRole, and check with `kubectl auth can-i --list`"
}

// NotInstalled says how to install a kind's CRD.
func NotInstalled(kind *trim.Kind) error {
	if kind == trim.Policies {
		return fmt.Errorf("the CRD %s is not installed; install it with `kubectl apply -f deploy/crd`", kind)
	}
	return fmt.Errorf("the CRD %s is not installed at version %s; Replank runs beside Karpenter 1.0 or later, so install that, or check `kubectl config current-context`",
		kind, kind.Resource.Version)
}
