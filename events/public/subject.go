package public

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// NATSSubject is replank.CLUSTER.events.POOL.NOUN.VERB.
func (c Context) NATSSubject() string { return subject(c.Cluster, Token(c.NodePool), c.Type.Short()) }

func subject(cluster, pool, kind string) string {
	return "replank." + cluster + ".events." + pool + "." + kind
}

// Token makes a pool's name one token of a subject, which no other name gives.
// Letters, digits and - stay, other bytes become %XX, and no name at all is _.
func Token(name string) string {
	if name == "" {
		return "_"
	}
	var token strings.Builder
	for _, b := range []byte(name) {
		if b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' {
			token.WriteByte(b)
		} else {
			fmt.Fprintf(&token, "%%%02X", b)
		}
	}
	return token.String()
}

// Filter chooses events. An empty list allows all.
type Filter struct {
	Pools []string
	// Types are whole types, or NOUN.VERB, or NOUN.
	Types []string
}

// Subjects gives the filter as NATS takes it: with no two that overlap.
func (f Filter) Subjects(cluster string) ([]string, error) {
	kinds, err := f.kinds()
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, kind := range kinds {
		if len(f.Pools) == 0 {
			subjects = append(subjects, subject(cluster, "*", kind))
		}
		for _, pool := range f.Pools {
			subjects = append(subjects, subject(cluster, Token(pool), kind))
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), nil
}

func (f Filter) kinds() (kinds []string, err error) {
	if len(f.Types) == 0 {
		return []string{"*.*"}, nil
	}
	var known []string
	for t := range maps.Keys(Types) {
		known = append(known, t.Short())
	}
	slices.Sort(known)
	for _, name := range f.Types {
		switch short := Type(name).Short(); {
		case slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, short+".") }):
			kinds = append(kinds, short+".*")
		case slices.Contains(known, short):
			kinds = append(kinds, short)
		default:
			return nil, fmt.Errorf("%q is not an event type; use one of %s, or its first word", name, strings.Join(known, ", "))
		}
	}
	all := slices.Clone(kinds)
	return slices.DeleteFunc(kinds, func(kind string) bool {
		noun, verb, _ := strings.Cut(kind, ".")
		return verb != "*" && slices.Contains(all, noun+".*")
	}), nil
}
