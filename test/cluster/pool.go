package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

const (
	nodeClass = "default"
	poolTaint = "example.com/pool"
)

// A PoolSpec describes a NodePool.
type PoolSpec struct {
	Name string
	// Types limits the instance types. Nil allows all.
	Types []string
	// Budgets are followed by the handover line, so Karpenter disrupts nothing.
	Budgets []karpv1.Budget
	// Consolidation defaults to WhenEmpty, and ConsolidateAfter to "Never".
	Consolidation          karpv1.ConsolidationPolicy
	ConsolidateAfter       string
	TerminationGracePeriod time.Duration
}

// A Pool is a NodePool and the namespace of the same name. A taint and a node
// selector tie the two together, so that pools can share a cluster.
type Pool struct {
	Name    string
	cluster *Cluster
}

// CreatePool returns once Karpenter has accepted the pool.
func (c *Cluster) CreatePool(ctx context.Context, s PoolSpec) (*Pool, error) {
	if err := c.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Name}}, s.nodePool()); err != nil {
		return nil, err
	}
	p := &Pool{Name: s.Name, cluster: c}
	return p, c.Await(ctx, func() error {
		_, err := p.accepted(ctx)
		return err
	})
}

func (s PoolSpec) nodePool() *karpv1.NodePool {
	template := karpv1.NodeClaimTemplateSpec{
		NodeClassRef: &karpv1.NodeClassReference{Group: "karpenter.kwok.sh", Kind: "KWOKNodeClass", Name: nodeClass},
		ExpireAfter:  karpv1.MustParseNillableDuration(karpv1.Never),
		Taints:       []corev1.Taint{{Key: poolTaint, Value: s.Name, Effect: corev1.TaintEffectNoSchedule}},
		Requirements: []karpv1.NodeSelectorRequirementWithMinValues{oneOf(karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeOnDemand)},
	}
	if s.Types != nil {
		template.Requirements = append(template.Requirements, oneOf(corev1.LabelInstanceTypeStable, s.Types...))
	}
	if s.TerminationGracePeriod > 0 {
		template.TerminationGracePeriod = &metav1.Duration{Duration: s.TerminationGracePeriod}
	}
	return &karpv1.NodePool{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec: karpv1.NodePoolSpec{
			Template: karpv1.NodeClaimTemplate{Spec: template},
			Disruption: karpv1.Disruption{
				ConsolidationPolicy: cmp.Or(s.Consolidation, karpv1.ConsolidationPolicyWhenEmpty),
				ConsolidateAfter:    karpv1.MustParseNillableDuration(cmp.Or(s.ConsolidateAfter, karpv1.Never)),
				Budgets:             append(slices.Clone(s.Budgets), karpv1.Budget{Nodes: "0"}),
			},
		},
	}
}

func (p *Pool) accepted(ctx context.Context) (*karpv1.NodePool, error) {
	pool := &karpv1.NodePool{}
	if err := p.cluster.Client.Get(ctx, client.ObjectKey{Name: p.Name}, pool); err != nil {
		return nil, err
	}
	if pool.Annotations[karpv1.NodePoolHashAnnotationKey] == "" || !pool.StatusConditions().Root().IsTrue() {
		return nil, fmt.Errorf("NodePool %s is not hashed and Ready: %v", p.Name, pool.Status.Conditions)
	}
	return pool, nil
}

// Launch adds n nodes of one type, taking the zones in turn, and waits for them.
// It is for tests that need an exact fleet. Otherwise just call [Pool.Deploy],
// and Karpenter chooses the nodes.
func (p *Pool) Launch(ctx context.Context, n int, instanceType string) error {
	pool, err := p.accepted(ctx)
	if err != nil {
		return err
	}
	for i := range n {
		if err := p.cluster.create(ctx, claimFor(pool, instanceType, Zones[i%len(Zones)])); err != nil {
			return err
		}
	}
	return p.cluster.Await(ctx, func() error { return p.Steady(ctx) })
}

func claimFor(pool *karpv1.NodePool, instanceType, zone string) *karpv1.NodeClaim {
	claim := pool.Spec.Template.ToNodeClaim()
	class := claim.Spec.NodeClassRef
	claim.GenerateName = pool.Name + "-"
	claim.Labels = labels.Merge(claim.Labels, labels.Set{
		karpv1.NodePoolLabelKey:                     pool.Name,
		karpv1.NodeClassLabelKey(class.GroupKind()): class.Name,
	})
	// Without the pool's hash a claim never drifts.
	claim.Annotations = labels.Merge(claim.Annotations, labels.Set{
		karpv1.NodePoolHashAnnotationKey:        pool.Annotations[karpv1.NodePoolHashAnnotationKey],
		karpv1.NodePoolHashVersionAnnotationKey: pool.Annotations[karpv1.NodePoolHashVersionAnnotationKey],
	})
	claim.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: pool.Name, UID: pool.UID, BlockOwnerDeletion: new(true),
	}}
	claim.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
		oneOf(karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeOnDemand),
		oneOf(corev1.LabelInstanceTypeStable, instanceType),
		oneOf(corev1.LabelTopologyZone, zone),
	}
	return claim
}

// Drift changes the pool's template and waits until Karpenter has marked its
// nodes. It stands for a new image, of which the kwok provider knows nothing.
func (p *Pool) Drift(ctx context.Context) error {
	return p.drift(ctx, fmt.Sprintf(`{"annotations": {"example.com/revision": %q}}`, rand.Text()))
}

// DriftToBroken is [Pool.Drift] to a template whose nodes never turn Ready.
func (p *Pool) DriftToBroken(ctx context.Context) error {
	return p.drift(ctx, fmt.Sprintf(`{"labels": {%q: "true"}}`, BrokenLabel))
}

func (p *Pool) drift(ctx context.Context, metadata string) error {
	old, err := p.Claims(ctx)
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"template": {"metadata": `+metadata+`}}}`))
	if err := p.cluster.Client.Patch(ctx, &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: p.Name}}, patch); err != nil {
		return err
	}
	return p.cluster.Await(ctx, func() error {
		claims, err := p.Claims(ctx)
		for _, claim := range claims {
			isOld := slices.ContainsFunc(old, func(o karpv1.NodeClaim) bool { return o.UID == claim.UID })
			if isOld && claim.DeletionTimestamp == nil && !Drifted(&claim) {
				return fmt.Errorf("NodeClaim %s has not drifted", claim.Name)
			}
		}
		return err
	})
}

// Drifted reports whether Karpenter has marked the claim.
func Drifted(claim *karpv1.NodeClaim) bool {
	return claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted)
}

// Claims lists the pool's NodeClaims, by name.
func (p *Pool) Claims(ctx context.Context) ([]karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	err := p.cluster.Client.List(ctx, &list, client.MatchingLabels{karpv1.NodePoolLabelKey: p.Name})
	return list.Items, err
}

func oneOf(key string, values ...string) karpv1.NodeSelectorRequirementWithMinValues {
	return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func (c *Cluster) create(ctx context.Context, objects ...client.Object) error {
	for _, o := range objects {
		if err := c.Client.Create(ctx, o); err != nil {
			return err
		}
	}
	return nil
}
