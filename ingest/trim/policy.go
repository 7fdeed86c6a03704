package trim

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

// policyObject is read strictly: a misspelt limit must not pass for no limit.
type policyObject struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   jsontext.Value `json:"metadata"`
	Spec       policy.Spec    `json:"spec"`
	Status     jsontext.Value `json:"status"`
}

func disruptionPolicy(data []byte) (Object, error) {
	meta, err := metaOf(data)
	if err != nil {
		return Object{}, err
	}
	fact := &events.Policy{Name: meta.Name, UID: uidOf(events.KindPolicy, meta), Generation: meta.Generation}
	var object policyObject
	specErr := decode(data, &object, json.RejectUnknownMembers(true))
	if fact.Spec = object.Spec; specErr != nil {
		fact.Spec = salvage(data)
	}
	fact.Spec.Mode = cmp.Or(fact.Spec.Mode, policy.Observe)

	var reported struct {
		Status policy.Status `json:"status"`
	}
	statusErr := decode(data, &reported)
	if statusErr == nil {
		fact.Status = statusInUTC(reported.Status)
	}
	if err := cmp.Or(specErr, statusErr); err != nil {
		fact.Invalid = err.Error()
	}
	return Object{Key: meta.Name, Version: meta.ResourceVersion, Fact: fact}, nil
}

// salvage reads the choice of pools and the mode of an invalid policy, so that it stops those pools and no others.
func salvage(data []byte) policy.Spec {
	var object struct {
		Spec struct {
			Pools    jsontext.Value `json:"nodePools"`
			Selector jsontext.Value `json:"nodePoolSelector"`
			Mode     jsontext.Value `json:"mode"`
		} `json:"spec"`
	}
	if decode(data, &object) != nil {
		return policy.Spec{}
	}
	spec := policy.Spec{
		NodePools:        orZero[[]string](object.Spec.Pools),
		NodePoolSelector: orZero[*metav1.LabelSelector](object.Spec.Selector),
		Mode:             orZero[string](object.Spec.Mode),
	}
	if name := orZero[string](object.Spec.Pools); name != "" {
		spec.NodePools = []string{name}
	}
	return spec
}

func orZero[T any](data []byte) T {
	var value, zero T
	if decode(data, &value) != nil {
		return zero
	}
	return value
}

func statusInUTC(status policy.Status) policy.Status {
	convert := func(t *metav1.Time) { t.Time = utc(t) }
	for i := range status.Conditions {
		convert(&status.Conditions[i].LastTransitionTime)
	}
	for _, pool := range status.Pools {
		if pool.Halt != nil {
			convert(&pool.Halt.At)
		}
		for i := range pool.Starts {
			convert(&pool.Starts[i].At)
		}
	}
	return status
}
