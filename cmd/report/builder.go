package report

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
	"github.com/replank/replank/state/past"
)

// Options says what a report is of.
type Options struct {
	Title  string
	Origin past.Origin
	// Pool is empty for all.
	Pool string
}

// Builder gathers a report. Its work for a pack depends on what the pack changed, not on the size of the cluster.
type Builder struct {
	data
	pool string
	v    *state.View
	// began is zero until the cluster has been listed.
	began time.Time

	lanes     map[string]*lane // by claim
	laneOf    map[string]*lane // by node
	moves     map[string]*move // by the pod's UID
	workloads map[events.Ref]*workload
	ownerOf   map[string]events.Ref // by pod
	budgets   map[string]int        // by pool, as at its latest admission

	cost                 float64
	nodes, ready, wanted int
}

// NewBuilder starts from a view, into which it goes on to fold the packs.
func NewBuilder(v *state.View, options Options) *Builder {
	v.Track()
	return &Builder{
		data: data{
			Title: options.Title, Cluster: options.Origin.Cluster, Simulated: options.Origin.Simulated,
			Lanes: []*lane{}, Moves: []*move{}, Notes: []note{}, Workloads: []*workload{},
		},
		pool: options.Pool, v: v, lanes: map[string]*lane{}, laneOf: map[string]*lane{}, moves: map[string]*move{},
		workloads: map[events.Ref]*workload{}, ownerOf: map[string]events.Ref{}, budgets: map[string]int{},
	}
}

// Pack adds the next pack.
func (b *Builder) Pack(pack events.Pack) {
	at := past.TimeOf(pack)
	b.begin(at)
	entries := history.Narrate(b.v, pack)
	b.begin(at)
	if !b.began.IsZero() && !at.IsZero() {
		b.Length = max(b.Length, b.since(at))
	}
	for _, e := range entries {
		b.entry(e)
	}
	if changed := b.v.Changed(); !b.began.IsZero() {
		b.measure(changed)
	}
}

// Write writes the page.
func (b *Builder) Write(out io.Writer) error {
	if b.began.IsZero() {
		return errors.New("nothing can be drawn, because the cluster is not listed in that part of the log")
	}
	return b.write(out)
}

func (b *Builder) since(at time.Time) seconds {
	if b.began.IsZero() {
		return 0
	}
	return seconds(max(at.Sub(b.began), 0).Round(100 * time.Millisecond).Seconds())
}

func (b *Builder) covers(pool string) bool { return b.pool == "" || pool == b.pool }

// begin measures everything, the first time that the view is whole.
func (b *Builder) begin(at time.Time) {
	if !b.began.IsZero() || at.IsZero() || b.v.Stale() != "" {
		return
	}
	b.began, b.Start = at, at.UnixMilli()
	var all []events.Ref
	for object := range b.v.Objects() {
		all = append(all, object.Ref())
	}
	b.measure(all)
}

// admitted finds the size of the budget in the text of a drain's limits.
var admitted = regexp.MustCompile(`budget \S+: (\d+) of`)

func (b *Builder) entry(e history.Entry) {
	if e.Routine && e.Type != history.NodeStays || !b.covers(e.Pool) {
		return
	}
	if e.Pod != "" {
		b.podEntry(e)
		return
	}
	b.Notes = append(b.Notes, note{b.since(e.Time), uint64(e.Seq), string(e.Type), string(e.By), e.Message, e.Node, e.Command, e.Plan, e.Rollout})
	if found := admitted.FindStringSubmatch(e.Message); e.Type == history.DrainAdmitted && found != nil {
		b.budgets[e.Pool], _ = strconv.Atoi(found[1])
	}
	if l := b.laneOf[e.Node]; l != nil {
		b.measureLane(l.Claim) // the end of a drain changes neither node nor claim
	}
}

func (b *Builder) podEntry(e history.Entry) {
	at, m := b.since(e.Time), b.moves[e.UID]
	if m == nil {
		if e.Node == "" {
			return // it was moved before the report begins
		}
		m = &move{Pod: e.Pod, Workload: e.Workload, From: e.Node, At: at, By: string(history.Replank)}
		b.moves[e.UID], b.Moves = m, append(b.Moves, m)
	}
	m.Command, m.Target = e.Command, e.Target
	switch e.Type {
	case history.PodStopped:
		m.By, m.Why = string(e.By), e.Message
	case history.PodSurged, history.MoveRefused:
		m.Why = e.Message
	case history.PodEvicted:
		if m.Evicted = &at; strings.Contains(e.Message, ";") {
			m.Why = e.Message
		}
	case history.PodLanded:
		m.Landed, m.Successor, m.To = &at, e.Successor, e.Landed
		_, m.Placement, _ = strings.Cut(e.Message, ", ")
	case history.PodReady:
		m.Ready = &at
	case history.PodFailing:
		m.Failing = cmp.Or(m.Failing, &at)
	}
}
