package relay

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/events/outlet"
	"github.com/replank/replank/events/public"
	"github.com/replank/replank/state"
)

var must = journaltest.Must

var morning = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// rig is a log and its outlet.
type rig struct {
	*testing.T
	ctx     context.Context
	journal *journal.Journal
	outlet  *outlet.Outlet
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, ctx: journaltest.Deadline(t), journal: journaltest.Open(t, journaltest.Serve(t, ""), journal.Options{})}
	r.emptyOutlet()
	return r
}

func (r *rig) emptyOutlet() {
	if r.outlet != nil {
		must(r, r.journal.JetStream().DeleteStream(r.ctx, outlet.StreamName(r.journal.Cluster())))
	}
	var err error
	r.outlet, err = outlet.Open(r.ctx, r.journal, 0)
	must(r, err)
}

func (r *rig) add(lane events.Lane, news ...events.Event) {
	_, err := journaltest.Add(r.ctx, r.journal, lane, events.Stamp(morning, news...))
	must(r, err)
}

// simulate records a rollout that finishes, and then one that halts on a bad image.
func (r *rig) simulate() simulation.Forecast {
	options := sim.Defaults(morning)
	f, err := fleet.New(r.ctx, morning.Add(-72*time.Hour), fleet.Class("")+fleet.GeneralPool("large, xlarge", events.WhenEmpty))
	must(r, err)
	random := rand.New(rand.NewPCG(7, 0))
	must(r, f.Grow(random, "general", fleet.Apps(random, 24)))
	options.BadImages = map[string]sim.Fault{"ami-bad": sim.CrashesPods}
	log := simulation.NewMemory()
	log.Record = func(pack events.Pack) error {
		_, err := journaltest.Add(r.ctx, r.journal, pack.Lane, pack.Records)
		return err
	}
	loop := simulation.New(sim.New(f.View.Facts(), options), log, "test")
	for _, image := range []events.Image{fleet.NewImage, {ID: "ami-bad"}} {
		loop.World.SetImage("default", image)
		must(r, loop.Run(r.ctx, time.Time{}))
	}
	return loop.Forecast()
}

func (r *rig) entries() []journal.Entry { return journaltest.Entries(r, r.journal, journal.Cursor{}) }

// relay is one life of a relay, from the start of the log.
func (r *rig) relay(o Outlet, entries []journal.Entry) (*state.View, error) {
	view := state.NewView()
	relay, err := New(r.ctx, r.journal, o)
	for i := 0; err == nil && i < len(entries); i++ {
		err = relay.Fold(r.ctx, view, entries[i])
	}
	return view, err
}

func (r *rig) relayAll() {
	_, err := r.relay(r.outlet, r.entries())
	must(r, err)
}

func (r *rig) published(filter public.Filter) (all []string) {
	must(r, outlet.Read(r.ctx, r.journal.JetStream().Conn(), outlet.Query{Cluster: r.journal.Cluster(), Filter: filter}, func(text []byte) error {
		all = append(all, string(text))
		return nil
	}))
	return all
}

// told gives each event's type and subject.
func (r *rig) told(filter public.Filter) (all []string) {
	for _, text := range r.published(filter) {
		e, err := public.Unmarshal([]byte(text))
		must(r, err)
		all = append(all, e.Type.Short()+" "+e.Subject)
	}
	return all
}
