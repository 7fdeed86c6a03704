package state

import (
	"maps"
	"slices"

	"github.com/replank/replank/state/fit"
)

// storage answers the scheduler's questions about volumes and namespaces.
type storage struct{ v *View }

// Mount describes the volume behind a claim.
func (v *View) Mount(key string) fit.Mount {
	claim := v.VolumeClaims.Get(key)
	if claim == nil || v.Volumes.Get(claim.Volume) == nil {
		return fit.Mount{Unknown: true}
	}
	volume := v.Volumes.Get(claim.Volume)
	if claim.Deleting {
		return fit.Mount{Unknown: true, Driver: volume.Driver} // no new pod can use it, but it is still attached
	}
	return fit.Mount{Driver: volume.Driver, Affinity: volume.Affinity, Local: volume.Local, Shared: claim.Shared, Exclusive: claim.Exclusive}
}

func (s storage) Mount(key string) fit.Mount { return s.v.Mount(key) }

func (s storage) NewMount(name string) fit.Mount {
	for _, class := range s.v.StorageClasses.All() {
		if class.Name == name || name == "" && class.Default {
			return fit.Mount{Driver: class.Driver, Affinity: class.Affinity}
		}
	}
	return fit.Mount{Unknown: true}
}

func (s storage) Drivers(node string) map[string]int {
	if csi := s.v.CSINodes.Get(node); csi != nil {
		return csi.Drivers
	}
	return nil
}

func (s storage) DriverLimit(driver string) (int, bool) {
	if len(s.v.limits[driver]) == 0 {
		return 0, false
	}
	return slices.Min(slices.Collect(maps.Keys(s.v.limits[driver]))), true
}

func (s storage) NamespaceLabels(name string) map[string]string {
	if namespace := s.v.Namespaces.Get(name); namespace != nil {
		return namespace.Labels
	}
	return map[string]string{"kubernetes.io/metadata.name": name}
}
