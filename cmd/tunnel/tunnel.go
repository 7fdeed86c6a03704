// Package tunnel reaches the NATS of an installed Replank through the Kubernetes API server.
//
// It needs nothing but a kubeconfig, so RBAC decides who may read the log.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/replank/replank/events/journal"
)

// What an installation provides.
const (
	DefaultNamespace = "replank"
	// Selector matches the pods that serve NATS on Port. Listening on loopback is enough.
	Selector = "replank.dev/nats=true"
	Port     = 4222
	// LogSecret and SubscriberSecret each have the keys "user" and "password".
	LogSecret        = "replank-nats"
	SubscriberSecret = "replank-nats-subscriber"
)

// Through lends an address on loopback that leads to NATS, with the credentials in a Secret.
// If the pod goes away meanwhile, the context is cancelled, since a NATS client would redial for ever.
func Through(ctx context.Context, config *rest.Config, namespace, secret string, with func(context.Context, journal.Address) error) error {
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	pod, err := findPod(ctx, client, namespace)
	if err != nil {
		return err
	}
	credentials, err := client.Secrets(namespace).Get(ctx, secret, metav1.GetOptions{})
	if err != nil {
		return refused(err, "read Secret "+namespace+"/"+secret)
	}
	dialer, err := dialerFor(config, client.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("portforward"))
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	port, err := forward(ctx, dialer, func(cause error) {
		end(fmt.Errorf("%w to pod %s/%s: %w", errForwarding, namespace, pod, cause))
	})
	if err == nil {
		err = with(ctx, journal.Address{
			URL: fmt.Sprint("nats://127.0.0.1:", port), User: string(credentials.Data["user"]), Password: string(credentials.Data["password"]),
		})
	}
	if cause := context.Cause(ctx); errors.Is(cause, errForwarding) {
		return cause
	}
	return err
}

var errForwarding = errors.New("cannot forward a port")

func findPod(ctx context.Context, client coreclient.CoreV1Interface, namespace string) (string, error) {
	pods, err := client.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: Selector})
	if err != nil {
		return "", refused(err, "list the pods in namespace "+namespace)
	}
	// One that is not Ready will do if there is no other: that is when its log is wanted most.
	best := ""
	for _, pod := range pods.Items {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && (best == "" || ready) {
			best = pod.Name
		}
	}
	if best == "" {
		return "", fmt.Errorf("no running pod in namespace %s has the label %s; if Replank is installed elsewhere, pass --replank-namespace", namespace, Selector)
	}
	return best, nil
}

func refused(err error, doing string) error {
	if apierrors.IsForbidden(err) {
		return errors.New("RBAC forbids this user to " + doing + ", which reaching Replank's NATS takes; ask for a Role that allows it")
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// dialerFor tries WebSockets and then SPDY, as kubectl does.
func dialerFor(config *rest.Config, request *rest.Request) (httpstream.Dialer, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialer(request.URL(), config)
	if err != nil {
		return nil, err
	}
	older := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, request.URL())
	return portforward.NewFallbackDialer(websocket, older, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

// forward listens on a free port until the context ends. If it fails, it calls broken, which must end the context.
func forward(ctx context.Context, dialer httpstream.Dialer, broken func(error)) (uint16, error) {
	ready := make(chan struct{})
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprint("0:", Port)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return 0, err
	}
	go func() {
		if err := forwarder.ForwardPorts(); err != nil {
			broken(err)
		}
	}()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return 0, err
	}
	return ports[0].Local, nil
}
