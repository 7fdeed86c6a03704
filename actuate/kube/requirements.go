package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
)

// aliases are the old label names that Karpenter reads as the present ones.
var aliases = map[string]string{
	corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
	"topology.ebs.csi.aws.com/zone":     corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	corev1.LabelInstanceType:            corev1.LabelInstanceTypeStable,
	"beta.kubernetes.io/arch":           corev1.LabelArchStable,
	"beta.kubernetes.io/os":             corev1.LabelOSStable,
}

// choices holds one In requirement for each key that the machine or a label settles.
// There must be no second one for a key: the kwok provider reads only the first.
type choices map[string]*events.Requirement

func (c choices) choose(key string, values ...string) {
	key = cmp.Or(aliases[key], key)
	wanted := events.Requirement{Key: key, Operator: "In", Values: slices.Clone(values)}
	if !c.restrict(wanted) {
		c[key] = &wanted
	}
}

// restrict reports whether the requirement is about a chosen key, and if so drops the values that it forbids.
func (c choices) restrict(by events.Requirement) bool {
	chosen := c[cmp.Or(aliases[by.Key], by.Key)]
	if chosen == nil {
		return false
	}
	chosen.Values = slices.DeleteFunc(chosen.Values, func(value string) bool { return !by.Allows(map[string]string{by.Key: value}) })
	chosen.MinValues = max(chosen.MinValues, by.MinValues)
	return true
}

func choicesOf(machine *events.Machine, labels map[string]string) choices {
	c := choices{}
	c.choose(corev1.LabelInstanceTypeStable, machine.Types...)
	for key, value := range map[string]string{
		corev1.LabelTopologyZone: machine.Zone, events.LabelCapacityType: machine.CapacityType, events.LabelReservation: machine.Reservation,
	} {
		if value != "" {
			c.choose(key, value)
		}
	}
	for key, value := range labels {
		c.choose(key, value)
	}
	return c
}

// narrow intersects a pool's requirements with a machine. Karpenter does not
// hold a claim to its pool's requirements, except by drifting the node afterwards.
func narrow(ofPool json.RawMessage, machine *events.Machine, labels map[string]string) ([]json.RawMessage, error) {
	var all, narrowed []json.RawMessage
	if err := json.Unmarshal(ofPool, &all); err != nil {
		return nil, fmt.Errorf("requirements: %w", err)
	}
	chosen := choicesOf(machine, labels)
	for i, text := range all {
		var requirement events.Requirement
		if err := json.Unmarshal(text, &requirement); err != nil {
			return nil, fmt.Errorf("requirements[%d]: %w", i, err)
		}
		if !chosen.restrict(requirement) {
			narrowed = append(narrowed, text)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(chosen)) {
		r := chosen[key]
		switch {
		case len(r.Values) == 0:
			return nil, fmt.Errorf("it allows none of the planned values of %s", key)
		case len(r.Values) < r.MinValues && key == corev1.LabelInstanceTypeStable:
			return nil, fmt.Errorf("its minValues asks for %d instance types, and it allows %d of those planned", r.MinValues, len(r.Values))
		}
		// A plan settles on one zone and one capacity type, and the API refuses a minValues above the count.
		r.MinValues = min(r.MinValues, len(r.Values))
		text, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		narrowed = append(narrowed, text)
	}
	return narrowed, nil
}
