package trim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
)

type claimObject struct {
	Spec   lifetime `json:"spec"`
	Status struct {
		Node         string              `json:"nodeName"`
		ProviderID   string              `json:"providerID"`
		Image        string              `json:"imageID"`
		Capacity     corev1.ResourceList `json:"capacity"`
		Conditions   []metav1.Condition  `json:"conditions"`
		LastPodEvent *metav1.Time        `json:"lastPodEventTime"`
	} `json:"status"`
}

func nodeClaim(data []byte) (Object, error) {
	meta, err := metaOf(data)
	if err != nil {
		return Object{}, err
	}
	fact := &events.NodeClaim{
		Name:         meta.Name,
		UID:          uidOf(events.KindNodeClaim, meta),
		Created:      utc(&meta.CreationTimestamp),
		Pool:         meta.Labels[events.LabelNodePool],
		Command:      meta.Annotations[events.AnnotationCommand],
		InstanceType: meta.Labels[corev1.LabelInstanceTypeStable],
		Zone:         meta.Labels[corev1.LabelTopologyZone],
		CapacityType: meta.Labels[events.LabelCapacityType],
		Deleted:      utc(meta.DeletionTimestamp),
	}
	var claim claimObject
	if err = decode(data, &claim); err == nil {
		err = claim.read(fact)
	}
	if err != nil {
		// It never counts as initialized, so its node is left alone.
		fact.Problem = "the NodeClaim cannot be read: " + err.Error()
	}
	return Object{Key: meta.Name, Version: meta.ResourceVersion, Fact: fact}, err
}

func (c *claimObject) read(fact *events.NodeClaim) error {
	expireAfter, gracePeriod, err := c.Spec.read("spec")
	if err != nil {
		return err
	}
	if expireAfter != nil && !fact.Created.IsZero() {
		fact.Expires = fact.Created.Add(*expireAfter)
	}
	status := &c.Status
	fact.GracePeriod = gracePeriod
	fact.Node, fact.ProviderID, fact.Image = status.Node, status.ProviderID, status.Image
	fact.Capacity = Resources(status.Capacity)
	fact.LastPodEvent = utc(status.LastPodEvent)
	fact.Launched = condition(status.Conditions, "Launched").Status == metav1.ConditionTrue
	for _, name := range []string{"Launched", "Registered", "Initialized"} {
		if step := condition(status.Conditions, name); step.Status != metav1.ConditionTrue {
			fact.Problem = step.Message
			break
		}
	}
	if done := condition(status.Conditions, "Initialized"); done.Status == metav1.ConditionTrue {
		fact.Initialized = utc(&done.LastTransitionTime)
	}
	if drift := condition(status.Conditions, "Drifted"); drift.Status == metav1.ConditionTrue {
		fact.Drift, fact.Drifted = drift.Reason, utc(&drift.LastTransitionTime)
		if fact.Drift == "" {
			fact.Drift = drift.Type
		}
	}
	return nil
}
