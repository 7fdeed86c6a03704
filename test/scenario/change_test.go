package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/datadriven"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// change makes something happen to a running cluster. Any line may have in=DURATION, to happen that much later.
//
//	image new|old|newer          the node class resolves that image
//	pool|node|claim NAME | YAML  changes the fact
//	policy NAME ...              as in a cluster
//	fact TYPE | YAML
//	approve POOL                 approves the present revision
//	land POD on=NODE [do-not-disrupt]   a Job's pod is bound there, whatever its taints
//	crash APP [moved]            one of its pods begins to crash-loop
//	scale APP to=N
//	faults [bad-image=FAULT] [no-capacity=GLOB]
//	restart                      the workers forget all but the log
//	lose-log                     they start again on an empty one
func (s *story) change(l line) {
	if l.has("in") {
		later := l
		later.args = slices.DeleteFunc(slices.Clone(l.args), func(arg datadriven.CmdArg) bool { return arg.Key == "in" })
		s.world.After(s.duration(l.get("in", "")), func() { s.change(later) })
		return
	}
	v := s.world.Truth
	switch l.verb {
	case "image":
		s.world.SetImage("default", map[string]events.Image{"old": fleet.OldImage, "new": fleet.NewImage, "newer": {ID: "ami-0a1d000000000003"}}[l.name])
	case "pool":
		s.world.Put(overlay(s, v.Pools.Get(l.name), l.yaml))
	case "node":
		s.world.Put(overlay(s, v.Nodes.Get(s.realName(l.name)), l.yaml))
	case "claim":
		s.world.Put(overlay(s, v.Claims.Get(s.realName(l.name)), l.yaml))
	case "policy":
		p := s.policy(l, v.Pools.All()[0].Name)
		if before := v.Policies.Get(p.Name); before != nil {
			p.Status = before.Status
		}
		s.world.Put(p)
	case "fact":
		s.world.Put(s.fact(l))
	case "approve":
		revision, _ := v.Revision(v.Pools.Get(l.name))
		s.world.Put(overlay(s, v.Pools.Get(l.name), fmt.Sprintf("approve: {revision: %q}", revision)))
	case "land":
		s.land(l)
	case "crash":
		pods := slices.DeleteFunc(s.replicas(l.name), func(p *events.Pod) bool { return l.has("moved") && p.Created.Before(s.start) })
		s.world.Crash(pods[0])
	case "scale":
		s.scale(l.name, s.number(l.get("to", "")))
	case "faults":
		s.world.NoCapacity, s.world.BadImages[fleet.NewImage.ID] = l.list("no-capacity"), sim.Fault(l.get("bad-image", ""))
	case "restart":
		s.loop.Restart()
	case "lose-log":
		s.log.View = state.NewView()
		s.world.Relist()
		s.loop.Restart()
	default:
		s.Fatalf("unknown change %q", l.verb)
	}
}

func (s *story) realName(short string) string {
	for name, known := range s.names {
		if known == short {
			return name
		}
	}
	return short
}

func (s *story) land(l line) {
	now := s.world.Now()
	p := &events.Pod{
		Key: "default/" + l.name, UID: l.name, Node: s.realName(l.get("on", "")), Owner: events.Ref{Kind: events.KindJob, Key: "default/" + l.name},
		Shape: fleet.App{Name: l.name, MilliCPU: int64(s.number(l.get("cpu", "100"))), Mebibytes: 128}.Shape().Seal(), Created: now, Started: now, Ready: true,
	}
	if l.has("do-not-disrupt") {
		p.Protection.DoNotDisrupt = "true"
	}
	s.world.Put(p)
}

func (s *story) replicas(app string) []*events.Pod {
	return slices.DeleteFunc(slices.Clone(s.world.Truth.Pods.All()), func(p *events.Pod) bool {
		return !strings.HasPrefix(p.Key, "default/"+app+"-") || p.Terminating()
	})
}

func (s *story) scale(app string, to int) {
	v, pods := s.world.Truth, slices.DeleteFunc(s.replicas(app), func(p *events.Pod) bool { return p.Surged })
	rs := v.Workload(pods[0].Owner)
	for _, w := range []*events.Workload{rs, v.Workload(rs.Owner)} {
		s.world.Put(overlay(s, w, fmt.Sprint("replicas: ", to)))
	}
	for _, p := range pods[min(to, len(pods)):] {
		s.world.Delete(p.Ref())
	}
	for i := len(pods); i < to; i++ {
		s.world.Create(fmt.Sprintf("default/%s-more%d", app, i), rs.Ref(), rs.Template, nil, rs.Protection)
	}
}
