//go:build e2e

package oracle

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/state/fit"
)

// A feature is one thing that a pod can ask of the scheduler.
type feature struct {
	name string
	give func(*world, *corev1.Pod)
	// causes is the misfit that a run must see with it. It is fit.Fits for one that rules nothing out.
	causes fit.Misfit
	// residents is the percentage of bound pods that have it.
	residents int
}

// features are given in this order. Pod-level resources must follow all the containers that they cover.
var features = []feature{
	{"large containers", (*world).largeContainers, fit.NoRoom, 10},
	{"init containers", (*world).initContainers, fit.NoRoom, 5},
	{"sidecars", (*world).sidecars, fit.NoRoom, 5},
	{"overhead", (*world).overhead, fit.NoRoom, 5},
	{"extended resources", (*world).extendedResources, fit.NoRoom, 10},
	{"no requests", (*world).noRequests, fit.NoRoom, 5},
	{"host ports", (*world).hostPorts, fit.PortTaken, 25},
	{"pod-level resources", (*world).podLevelResources, fit.NoRoom, 5},
	{"tolerations", (*world).tolerations, fit.Tainted, 0},
	{"a node selector", (*world).nodeSelector, fit.NotSelected, 0},
	{"node affinity", (*world).nodeAffinity, fit.NotSelected, 0},
	{"node affinity by number", (*world).nodeAffinityByNumber, fit.NotSelected, 0},
	{"node affinity by name", (*world).nodeAffinityByName, fit.NotSelected, 0},
	{"pod affinity", (*world).podAffinity, fit.AwayFromPeers, 5},
	{"pod anti-affinity", (*world).podAntiAffinity, fit.Repelled, 8},
	{"spread", (*world).spread, fit.Skewed, 0},
	{"spread with minDomains", (*world).spreadWithMinDomains, fit.Skewed, 0},
	{"spread with node policies", (*world).spreadWithPolicies, fit.Skewed, 0},
	{"preferences", (*world).preferences, fit.Fits, 10},
	{"a zonal volume", (*world).zonalVolume, fit.VolumeElsewhere, 20},
	{"a local volume", (*world).localVolume, fit.VolumeElsewhere, 3},
	{"volumes to attach", (*world).volumesToAttach, fit.VolumeLimit, 20},
	{"another pod's volume", (*world).usedVolume, fit.VolumeElsewhere, 10},
	{"an ephemeral volume", (*world).ephemeralVolume, fit.VolumeLimit, 5},
}
