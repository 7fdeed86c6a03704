package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/state"
)

// The reasons of warnings.
const (
	WarnExpiry      = "ExpiryUnavoidable"
	WarnDeadline    = "DeadlineApproaching"
	WarnBarredImage = "LaunchingHeldImage"
	WarnNewerImage  = "NewerImage"
	WarnBillRises   = "BillRises"
)

// passingCodes are the obstacles that go away when a node's turn comes.
var passingCodes = []string{
	state.BudgetExhausted, state.PaceExhausted, state.OutsideWindow, state.ZoneOrder, state.Canary, state.Launching,
	state.Queued, state.Replacement, state.RecentlyUsed, state.PendingPod, state.ObserveOnly, state.PoolOrder, state.MidDeploy,
}

func refusal(name string, wants events.Reason, o *state.Obstacle) events.Refusal {
	return events.Refusal{
		Node: name, Reason: o.Code, Object: o.Object.String(), Message: o.Message, Until: o.Until.UTC(),
		Wants: wants, Blocked: wants != "" && !slices.Contains(passingCodes, o.Code),
	}
}

func obstacle(r events.Refusal) *state.Obstacle {
	kind, key, _ := strings.Cut(r.Object, "/")
	return &state.Obstacle{Code: r.Reason, Object: events.Ref{Kind: events.Kind(kind), Key: key}, Message: r.Message, Until: r.Until}
}

// warn gives a warning, which keeps the time when it was first given. The result is valid until the next call.
func (d *decider) warn(object events.Ref, reason, message string) *events.Warning {
	w := events.Warning{Object: object, Reason: reason, Message: message, Since: d.now}
	if logged := d.v.Warnings.Get(w.Ref().Key); logged != nil {
		w.Since = logged.Since
	}
	d.Warnings = append(d.Warnings, w)
	return &d.Warnings[len(d.Warnings)-1]
}

// report completes the decision, and logs what it says that the log does not say yet.
func (d *decider) report() {
	d.reportRefusals()
	for _, p := range d.pools {
		d.reportProposals(p)
		for _, reason := range policy.Reasons {
			if plan := d.v.Plans.Get(events.PlanKey(p.Name, reason)); plan != nil {
				p.note = cmp.Or(p.note, plan.Note)
			}
		}
		if p.note != "" {
			d.warn(p.Ref(), WarnBillRises, p.note)
		}
	}
	for _, logged := range d.v.Proposals.All() {
		if d.byPool[logged.Pool] == nil {
			d.emit(&events.ObjectDeleted{Object: logged.Ref()})
		}
	}
	d.reportWarnings()
}

func (d *decider) reportRefusals() {
	standing := map[string]bool{}
	for _, n := range d.nodes {
		if n.going || n.drain != nil {
			continue
		}
		if n.why == nil {
			n.why = cmp.Or(d.recentlyUsed(n), state.Obstruct(state.Queued, n.pool.Ref(), "nothing calls for the node to go"))
		}
		r := refusal(n.Name, n.wants, n.why)
		// An edit that drifts a pool also makes it unready for a moment.
		if r.Reason == state.PoolNotReady && n.drifted() && !d.passed(n.claim.Drifted.Add(time.Minute)) {
			r.Blocked = false
		}
		d.Refusals, standing[n.Name] = append(d.Refusals, r), true
		d.wake(r.Until)
		d.Waiting = d.Waiting || r.Until.After(d.now) && (r.Wants != "" || r.Reason == state.RecentlyUsed || r.Reason == state.Resting || r.Reason == state.BudgetExhausted || r.Reason == state.OutsideWindow)
		// Numbers and times in a message change all the time, and are not worth a record.
		if logged := d.v.Refusals.Get(n.Name); logged == nil || logged.Reason != r.Reason || logged.Object != r.Object || logged.Wants != r.Wants || logged.Blocked != r.Blocked {
			d.emit(&r)
		}
	}
	for _, logged := range d.v.Refusals.All() {
		if !standing[logged.Node] {
			d.emit(&events.ObjectDeleted{Object: logged.Ref()})
		}
	}
}

func (d *decider) reportProposals(p *pool) {
	proposed := &events.WaveProposed{Pool: p.Name}
	for _, command := range d.Wave {
		if command.NodePool == p.Name && !p.acts {
			proposed.Commands = append(proposed.Commands, command)
		}
	}
	same := func(a, b events.Proposal) bool { return a.Reason == b.Reason && slices.Equal(a.Remove, b.Remove) }
	switch logged := d.v.Proposals.Get(p.Name); {
	case len(proposed.Commands) == 0 && logged != nil:
		d.emit(&events.ObjectDeleted{Object: logged.Ref()})
	case len(proposed.Commands) > 0 && (logged == nil || !slices.EqualFunc(logged.Commands, proposed.Commands, same)):
		d.emit(proposed)
	}
}

func (d *decider) reportWarnings() {
	slices.SortStableFunc(d.Warnings, func(a, b events.Warning) int { return cmp.Compare(a.Ref().Key, b.Ref().Key) })
	d.Warnings = slices.CompactFunc(d.Warnings, func(a, b events.Warning) bool { return a.Ref() == b.Ref() })
	standing := map[events.Ref]bool{}
	for _, w := range d.Warnings {
		standing[w.Ref()] = true
		if logged := d.v.Warnings.Get(w.Ref().Key); logged == nil || logged.Message != w.Message {
			d.emit(&w)
		}
	}
	for _, logged := range d.v.Warnings.All() {
		// An announcement stands while the drain that it announced goes on.
		if draining := logged.Object.Kind == events.KindNode && d.v.DrainOn(logged.Object.Key) != nil; !standing[logged.Ref()] && !draining {
			d.emit(&events.ObjectDeleted{Object: logged.Ref()})
		}
	}
}
