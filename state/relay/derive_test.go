package relay

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/public"
)

// oddPool would split a subject, and match others, if it were not escaped.
const oddPool = "gpu.*.> x"

// addRarities records what the simulation does not, and repeats what an actuator may repeat.
func (r *rig) addRarities() {
	blocked := func(object, message string) *events.Refusal {
		return &events.Refusal{Node: "n", Reason: "PodProtected", Object: object, Message: message, Blocked: true}
	}
	note := strings.Repeat("\x00", 1<<15)
	r.add(events.LaneCluster, &events.Node{Name: "n", UID: "n", Labels: map[string]string{events.LabelNodePool: oddPool}},
		&events.Pod{Key: "shop/web", UID: "u", Node: "n", Shape: (&events.Shape{Namespace: "shop"}).Seal()})
	r.add(events.LaneControl,
		&events.Refusal{Node: "n", Reason: "Budget"}, blocked("Pod/a", "1"), blocked("Pod/a", "2"), blocked("Pod/b", "2"),
		&events.ObjectDeleted{Object: events.Ref{Kind: events.KindRefusal, Key: "n"}}, warning("n"), warning("n"),
		&events.RolloutStarted{Pool: oddPool}, &events.RolloutResumed{Pool: oddPool, Request: events.Request{By: note, Note: note}},
		&events.LaunchOrdered{Claim: "c", Machine: events.Machine{Pool: oddPool}}, &events.LaunchWithdrawn{Claim: "c"}, &events.LaunchWithdrawn{Claim: "c"},
		&events.DrainAdmitted{Command: "d", Node: "n", NodeUID: "n", Pool: oddPool, Cause: note})
	r.add(events.LaneResult, &events.MoveStarted{Command: "d", Pod: "shop/web", UID: "u"})
	for range 2 {
		r.add(events.LaneResult, &events.NodeCordoned{Command: "d"}, &events.PodEvicted{Command: "d", Pod: "shop/web", UID: "u"})
	}
	r.add(events.LaneControl, &events.DrainCancelled{Command: "d", Why: events.Refusal{Message: note}})
}

func TestRepeatsAreLeftOutAndAPoolsNameIsText(t *testing.T) {
	r := newRig(t)
	r.add(events.LaneControl, &events.RolloutStarted{Pool: "gpu"})
	r.addRarities()
	r.relayAll()
	want := []string{
		"node.blocked Node/n", "node.blocked Node/n", "node.unblocked Node/n", "warning.raised Node/n",
		"rollout.started NodePool/" + oddPool, "rollout.resumed NodePool/" + oddPool,
		"launch.ordered NodeClaim/c", "launch.withdrawn NodeClaim/c",
		"drain.admitted Node/n", "drain.started Node/n", "pod.evicted Pod/shop/web", "drain.cancelled Node/n",
	}
	if diff := cmp.Diff(want, r.told(public.Filter{Pools: []string{oddPool}})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := r.told(public.Filter{Pools: []string{"gpu", "*"}, Types: []string{"rollout", "pod.evicted"}}); !slices.Equal(got, []string{"rollout.started NodePool/gpu"}) {
		t.Errorf("the other pools have %q", got)
	}
}

func TestEveryTypeSuitsTheSDKAndItsSchema(t *testing.T) {
	r := newRig(t)
	forecast := r.simulate()
	r.relayAll()
	if got := len(r.told(public.Filter{Types: []string{"pod.evicted"}})); got != forecast.Summary.Evictions {
		t.Errorf("%d evictions are published, and the simulated cluster saw %d", got, forecast.Summary.Evictions)
	}
	r.addRarities()
	r.relayAll()

	schemas, seen, ids := jsonschema.NewCompiler(), map[public.Type]bool{}, map[string]bool{}
	for _, text := range r.published(public.Filter{}) {
		var e event.Event
		must(t, json.Unmarshal([]byte(text), &e))
		must(t, e.Validate())
		if len(text) > 64<<10 || ids[e.ID()] {
			t.Errorf("event %s has %d bytes, or is not the first with its ID", e.ID(), len(text))
		}
		seen[public.Type(e.Type())], ids[e.ID()] = true, true
		noun, _, _ := strings.Cut(public.Type(e.Type()).Short(), ".")
		schema, err := schemas.Compile("../../docs/schemas/" + noun + ".json")
		must(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		must(t, schema.Validate(value))
	}
	for wanted := range public.Types {
		if !seen[wanted] {
			t.Errorf("no event is a %s", wanted)
		}
	}
}
