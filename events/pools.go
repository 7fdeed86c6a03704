package events

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events/policy"
)

// NodePool is a Karpenter NodePool.
type NodePool struct {
	Name   string            `json:"name"`
	UID    string            `json:"uid"`
	Labels map[string]string `json:"labels,omitempty"`
	// Class is the Key of its NodeClass.
	Class string `json:"class"`
	// Hash is karpenter.sh/nodepool-hash.
	Hash string `json:"hash,omitempty"`
	// NodeLabels are the template's labels, with the pool's and the class's own.
	NodeLabels    map[string]string `json:"nodeLabels,omitempty"`
	Taints        []corev1.Taint    `json:"taints,omitempty"`
	Requirements  []Requirement     `json:"requirements,omitempty"`
	ExpireAfter   *time.Duration    `json:"expireAfter,omitempty"`
	GracePeriod   *time.Duration    `json:"gracePeriod,omitempty"`
	Weight        int               `json:"weight,omitzero"`
	Consolidation string            `json:"consolidation,omitempty"`
	// ConsolidateAfter is nil for Never.
	ConsolidateAfter *time.Duration `json:"consolidateAfter,omitempty"`
	// Budgets are all of the pool's, the handover line included.
	Budgets []policy.Budget `json:"budgets,omitempty"`
	// Limits is by resource name, "nodes" included: cpu in thousandths, the rest in units.
	Limits map[string]int64 `json:"limits,omitempty"`
	// NotReady says why Karpenter would not launch from the pool as it stands:
	// its Ready condition is false or is about an older generation, or it is being deleted.
	NotReady string `json:"notReady,omitempty"`
	// Unsupported names what Replank does not model here: a static pool, EKS Auto Mode.
	Unsupported string `json:"unsupported,omitempty"`

	Pause   *Request `json:"pause,omitempty"`
	Abort   *Request `json:"abort,omitempty"`
	Resume  *Request `json:"resume,omitempty"`
	Approve *Request `json:"approve,omitempty"`
}

// Unreadable begins the Unsupported of a pool that is itself at fault.
const Unreadable = "a NodePool that cannot be read: "

// Requirement is Karpenter's constraint on one node label.
type Requirement struct {
	Key string `json:"key"`
	// Operator is In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte or Lte.
	Operator  string   `json:"operator"`
	Values    []string `json:"values,omitempty"`
	MinValues int      `json:"minValues,omitzero"`
}

// Allows reports whether a node with these labels meets the requirement.
func (r Requirement) Allows(labels map[string]string) bool {
	value, has := labels[r.Key]
	switch r.Operator {
	case "In":
		return has && slices.Contains(r.Values, value)
	case "NotIn":
		return !has || !slices.Contains(r.Values, value)
	case "Exists":
		return has
	case "DoesNotExist":
		return !has
	}
	if len(r.Values) != 1 {
		return false
	}
	n, err := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(r.Values[0])
	if err != nil || boundErr != nil {
		return false
	}
	return r.Operator == "Gt" && n > bound || r.Operator == "Gte" && n >= bound ||
		r.Operator == "Lt" && n < bound || r.Operator == "Lte" && n <= bound
}

// NodeClass is an EC2NodeClass, or the node class of Karpenter's kwok provider.
type NodeClass struct {
	Name string `json:"name"`
	// APIKind is EC2NodeClass or KWOKNodeClass.
	APIKind string `json:"apiKind"`
	// Hash is the provider's hash annotation, joined with a digest of whatever
	// else in the status drifts nodes (subnets, security groups).
	Hash string `json:"hash,omitempty"`
	// Alias is the AMI alias, such as al2023@latest, if the class has one.
	Alias string `json:"alias,omitempty"`
	// Images is status.amis, in its order.
	Images []Image `json:"images,omitempty"`
	// NotReady says why a claim of this class would fail now.
	NotReady string `json:"notReady,omitempty"`
}

// Image is one AMI that a class has resolved.
type Image struct {
	ID         string `json:"id"`
	Name       string `json:"name,omitempty"`
	Deprecated bool   `json:"deprecated,omitzero"`
}

// ImageChanged says that a class now launches other images. The NodeClass fact follows it.
type ImageChanged struct {
	Class string  `json:"class"`
	From  []Image `json:"from,omitempty"`
	To    []Image `json:"to,omitempty"`
}

// ImageRelease is what AWS says about an image. It never starts a replacement.
type ImageRelease struct {
	Image
	Created time.Time `json:"created"`
	// Variant is the architecture and accelerator, such as amd64/nvidia.
	Variant string `json:"variant,omitempty"`
	// NewestFor lists the classes whose terms, with any pinned version lifted, now resolve to it.
	NewestFor []string `json:"newestFor,omitempty"`
}

// InstanceType is one type as a class would launch it. There is a fact for
// each type that some pool of the class admits or some node of the class has.
type InstanceType struct {
	Class string `json:"class"`
	Name  string `json:"name"`
	// Labels are those that the provider gives every node of the type.
	Labels      map[string]string `json:"labels,omitempty"`
	Capacity    Resources         `json:"capacity"`
	Allocatable Resources         `json:"allocatable"`
	// Image is the first of the class's images that suits the type. It is empty for a class without images.
	Image     string     `json:"image,omitempty"`
	Offerings []Offering `json:"offerings,omitempty"`
	// Estimated says that the prices are the built-in ones, not the region's present ones.
	Estimated bool `json:"estimated,omitzero"`
}

// Offering is one way to buy a type.
type Offering struct {
	Zone         string `json:"zone"`
	CapacityType string `json:"capacityType"`
	// Price is zero for a reservation, which is already paid for.
	Price Price `json:"price"`
	// Labels are those that depend on the offering, other than zone and
	// capacity type: the zone's ID and aliases, the region, the reservation.
	Labels map[string]string `json:"labels,omitempty"`
	// Unavailable offerings price a node that exists, and are never launched.
	Unavailable bool `json:"unavailable,omitzero"`
	// Remaining is how many instances a reservation still has free, if that is known.
	Remaining *int `json:"remaining,omitempty"`
}

// Policy is a DisruptionPolicy.
type Policy struct {
	Name       string      `json:"name"`
	UID        string      `json:"uid,omitempty"`
	Generation int64       `json:"generation,omitzero"`
	Spec       policy.Spec `json:"spec"`
	// Invalid names a field that could not be read. Spec.Validate finds the rest.
	Invalid string        `json:"invalid,omitempty"`
	Status  policy.Status `json:"status,omitzero"`
}

// GateResult is the latest verdict of one of a policy's gates.
type GateResult struct {
	Policy string `json:"policy"`
	Name   string `json:"name"`
	Query  string `json:"query"`
	Passed bool   `json:"passed,omitzero"`
	// Problem says why there is no verdict. Such a gate holds a rollout, but does not halt it.
	Problem string `json:"problem,omitempty"`
	// Checked is refreshed every GateRefresh while any of the policy's nodes is drifted or draining.
	Checked time.Time `json:"checked"`
}

// GateRefresh is how often gates are asked. A verdict three times as old counts as none.
const GateRefresh = 30 * time.Second

// CapacityBuffer is Karpenter's spare capacity, whose placement Replank cannot see.
type CapacityBuffer struct {
	Key string `json:"key"`
}
