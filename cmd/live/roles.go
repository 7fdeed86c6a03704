package live

import (
	"fmt"
	"slices"
	"strings"
)

// Role is one of the four parts of the controller.
type Role string

// The roles.
const (
	Ingest    Role = "ingest"
	Projector Role = "projector"
	Decider   Role = "decider"
	Actuator  Role = "actuator"
)

// Roles is a set of them.
type Roles []Role

// AllRoles is what one process runs by default.
var AllRoles = Roles{Ingest, Projector, Decider, Actuator}

// ParseRoles reads the values of --role.
func ParseRoles(names []string) (Roles, error) {
	var roles Roles
	for _, name := range names {
		if roles = append(roles, Role(name)); !AllRoles.Has(Role(name)) {
			return nil, fmt.Errorf("--role: %q is not one of %s", name, AllRoles)
		}
	}
	if len(roles) == 0 {
		return nil, fmt.Errorf("--role: name at least one of %s", AllRoles)
	}
	return roles, nil
}

// Has reports whether the set includes a role.
func (r Roles) Has(role Role) bool { return slices.Contains(r, role) }

// NeedCluster reports whether any of the roles talks to Kubernetes.
func (r Roles) NeedCluster() bool { return r.Has(Ingest) || r.Has(Actuator) }

func (r Roles) String() string {
	names := make([]string, len(r))
	for i, role := range r {
		names[i] = string(role)
	}
	return strings.Join(names, ",")
}
