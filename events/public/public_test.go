package public

import (
	"errors"
	"net/url"
	"strings"
	"testing"
)

func FuzzTokenIsOneLiteralAndLosesNothing(f *testing.F) {
	for _, name := range []string{"general", "gpu.a100", "*", ">", "a b\r\nc", "_", "%2E", "\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		token := Token(name)
		back, err := url.PathUnescape(token)
		if strings.ContainsAny(token, ".*> \t\r\n") || name != "" && (err != nil || back != name || token == Token("")) {
			t.Errorf("%q became %q", name, token)
		}
	})
}

func TestFilterSubjects(t *testing.T) {
	for want, filter := range map[string]Filter{
		"*.*.*":                      {},
		"%2A.*.* a%2Eb.*.*":          {Pools: []string{"a.b", "*", "a.b"}},
		"*.node.blocked *.rollout.*": {Types: []string{"rollout.halted", "rollout", "dev.replank.node.blocked"}},
		"web.pod.evicted":            {Pools: []string{"web"}, Types: []string{"pod.evicted"}},
	} {
		subjects, err := filter.Subjects("c")
		if got := strings.ReplaceAll(strings.Join(subjects, " "), "replank.c.events.", ""); err != nil || got != want {
			t.Errorf("%+v gives %q (%v), want %q", filter, got, err, want)
		}
	}
	if _, err := (Filter{Types: []string{">"}}).Subjects("c"); err == nil || !strings.Contains(err.Error(), "rollout.halted") {
		t.Errorf("got %v, want the list of types", err)
	}
}

func TestANewerTypeKeepsItsContext(t *testing.T) {
	e, err := Unmarshal([]byte(`{"id":"1","type":"dev.replank.node.painted","data":{"colour":"red"}}`))
	if !errors.Is(err, ErrUnknownType) || e.ID != "1" {
		t.Errorf("got %+v and %v", e, err)
	}
}
