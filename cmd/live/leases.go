package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/replank/replank/events/journal"
)

// client-go stretches each retry by up to 1.2 of itself. A standby may see the
// last renewal one retry late and its expiry another, so it takes over within 12.4 s.
const (
	leaseDuration = 8 * time.Second
	renewDeadline = 6 * time.Second
	leaseRetry    = time.Second
	// leaseTimeout lets a renewal be tried twice before its deadline.
	leaseTimeout = renewDeadline / 2
	// leaseRate is in requests a second, and leaves room for all four roles.
	leaseRate = 20
)

// leases pick the process that does a role's work. They only save effort: a
// holder that is paused goes on after its lease has run out, and the fences stop it.
type leases struct {
	client                       coordination.LeasesGetter
	namespace, cluster, identity string
	logger                       *slog.Logger
}

func openLeases(ctx context.Context, options Options) (*leases, error) {
	config := rest.CopyConfig(options.Config)
	config.Timeout, config.QPS, config.Burst = leaseTimeout, leaseRate, leaseRate
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	l := &leases{
		client: client, namespace: options.LeaseNamespace, cluster: cmp.Or(options.Log.Journal.Cluster, journal.DefaultCluster),
		// A restarted container has the same host name and process ID.
		identity: options.Log.Journal.Writer + "/" + rand.Text()[:8], logger: options.Logger,
	}
	for _, role := range options.Roles {
		if err := l.check(ctx, role); err != nil {
			return nil, fmt.Errorf("use Lease %s/%s: %w; create it and grant get and update on it, as deploy/rbac.yaml does", l.namespace, l.name(role), err)
		}
	}
	return l, nil
}

func (l *leases) name(role Role) string {
	return "replank-" + strings.ReplaceAll(strings.ToLower(l.cluster), "_", "-") + "-" + string(role)
}

// check tries the write that hold will make. RBAC cannot limit create to one name, so the right is needed only if the lease is missing.
func (l *leases) check(ctx context.Context, role Role) error {
	client, dryRun := l.client.Leases(l.namespace), []string{metav1.DryRunAll}
	lease, err := client.Get(ctx, l.name(role), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name(role)}}, metav1.CreateOptions{DryRun: dryRun})
	} else if err == nil {
		_, err = client.Update(ctx, lease, metav1.UpdateOptions{DryRun: dryRun})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// hold runs a task during each term of a role's lease, until the context ends or the task fails.
func (l *leases) hold(ctx context.Context, role Role, work task) error {
	for ctx.Err() == nil {
		l.logger.Info("standing by", "role", role, "lease", l.name(role))
		if err := l.term(ctx, role, work); err != nil {
			return err
		}
	}
	return nil
}

// term gives the lease up only after the work has ended, so that a clean handover has no overlap and no wait.
func (l *leases) term(ctx context.Context, role Role, work task) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: l.name(role)},
			Client:    l.client, LockConfig: resourcelock.ResourceLockConfig{Identity: l.identity},
		},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: leaseRetry, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(held context.Context) { elected <- held }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	campaign, resign := context.WithCancel(logr.NewContextWithSlogLogger(context.WithoutCancel(ctx), l.logger))
	ended := make(chan struct{})
	go func() { defer close(ended); elector.Run(campaign) }()
	defer func() { resign(); <-ended }()
	select {
	case <-ctx.Done():
		return nil
	case held := <-elected:
		l.logger.Info("active", "role", role, "lease", l.name(role))
		working, stop := context.WithCancel(held)
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		if err := work(working); working.Err() == nil {
			return err
		}
		return nil
	}
}
