// Package sim is a simulated cluster behind the actuator's interface: a
// scheduler, workload controllers, the Eviction API, and the part of Karpenter
// that launches, expires and terminates machines. It runs on a virtual clock.
//
// It never sees a plan, so a forecast can show that a plan does not come true.
// The same facts, options and calls give the same history.
package sim

import (
	"container/heap"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

// Options says how the simulated world behaves.
type Options struct {
	Start time.Time
	// How long things take.
	NodeStart, PodStart, PodStop, NodeStop time.Duration
	// BadImages gives the fault of each image that has one.
	BadImages map[string]Fault
	// NoCapacity lists patterns of instance types that fail to launch.
	NoCapacity []string
	// Seed decides the scheduler's ties.
	Seed uint64
}

// Defaults are the usual lengths of time.
func Defaults(start time.Time) Options {
	return Options{Start: start, NodeStart: time.Minute, PodStart: 10 * time.Second, PodStop: 5 * time.Second, NodeStop: time.Minute}
}

// Fault is what is wrong with an image.
type Fault string

// The faults.
const (
	// NeverReady nodes register and never initialize.
	NeverReady Fault = "never-ready"
	// CrashesPods nodes run workload pods that turn Ready and then crash-loop.
	CrashesPods Fault = "crashes-pods"
)

// Cluster is the simulated world. It is not safe for concurrent use.
type Cluster struct {
	Options
	// Truth is the world as it is. Only the cluster changes it.
	Truth *state.View
	// Timeline is what has happened, in order.
	Timeline []Entry

	now      time.Time
	timers   timers
	serial   int
	random   *rand.Rand
	versions map[events.Ref]int
	news     []events.Record

	scheduler
	// replaces gives the pod that each successor stands in for, and released the shape
	// that each surged pod had, by UID.
	replaces map[string]string
	released map[string]*events.Shape
	// terminating lists the claims that are being drained by Karpenter.
	terminating []string
	// bought counts the machines that Karpenter has launched for each pending pod, by UID.
	bought map[string]int
}

// New returns a world that starts from some facts, and goes on with what they show to be under way.
func New(facts []events.Fact, options Options) *Cluster {
	c := &Cluster{
		Options: options, Truth: state.NewView(), now: options.Start.UTC(), random: rand.New(rand.NewPCG(options.Seed, 0)),
		versions: map[events.Ref]int{}, replaces: map[string]string{}, released: map[string]*events.Shape{}, bought: map[string]int{},
	}
	for _, fact := range facts {
		c.tell(fact)
	}
	c.tell(&events.Source{Name: events.SourceCluster, Since: c.now})
	for _, claim := range c.Truth.Claims.All() {
		c.adoptClaim(claim)
	}
	for _, p := range c.Truth.Pods.All() {
		c.countPast(p.UID)
		c.adoptPod(p)
	}
	return c
}

// Now is the virtual time.
func (c *Cluster) Now() time.Time { return c.now }

// News returns what a watch would have reported since the last call.
func (c *Cluster) News() []events.Record {
	news := c.news
	c.news = nil
	return news
}

// Relist makes the news everything that there is, as for a log that starts again from nothing.
func (c *Cluster) Relist() {
	c.news = nil
	for _, fact := range c.Truth.Facts() {
		c.news = append(c.news, events.Record{Time: c.now, Event: fact})
	}
}

// Put creates or changes an object.
func (c *Cluster) Put(fact events.Fact) {
	c.versions[fact.Ref()]++
	c.tell(fact)
}

// Delete removes an object at once.
func (c *Cluster) Delete(r events.Ref) {
	delete(c.versions, r)
	c.tell(&events.ObjectDeleted{Object: r})
}

func (c *Cluster) tell(e events.Event) {
	c.news = append(c.news, events.Record{Time: c.now, Event: e})
	c.Truth.Apply(events.Pack{Records: c.news[len(c.news)-1:]})
}

// edit puts a changed copy of an object.
func edit[T any, P interface {
	*T
	events.Fact
}](c *Cluster, object P, change func(P)) P {
	changed := P(new(T))
	*changed = *object
	change(changed)
	c.Put(changed)
	return changed
}

func (c *Cluster) version(r events.Ref) string { return strconv.Itoa(c.versions[r]) }

const base, least = 36, 36 * 36 * 36 * 36

// countPast keeps unique from repeating a pod's UID, if an earlier simulation made it.
func (c *Cluster) countPast(uid string) {
	if n, err := strconv.ParseInt(strings.TrimPrefix(uid, "pod-"), base, 32); err == nil {
		c.serial = max(c.serial, int(n)-least)
	}
}

// unique returns five or more characters that it has not returned before.
func (c *Cluster) unique() string {
	c.serial++
	return strconv.FormatInt(int64(least+c.serial), base)
}

type timer struct {
	at    time.Time
	order int
	fire  func()
	// distant timers are not work under way: a world with no others is at rest.
	distant bool
}

type timers struct {
	queue []timer
	set   int
	near  int
}

func (t *timers) Len() int      { return len(t.queue) }
func (t *timers) Swap(i, j int) { t.queue[i], t.queue[j] = t.queue[j], t.queue[i] }
func (t *timers) Less(i, j int) bool {
	a, b := &t.queue[i], &t.queue[j]
	return a.at.Before(b.at) || a.at.Equal(b.at) && a.order < b.order
}

// Push and Pop are only for container/heap, which is told of changes through Fix.
func (*timers) Push(any) {}
func (t *timers) Pop() any {
	t.queue = t.queue[:len(t.queue)-1]
	return nil
}

func (c *Cluster) set(t timer) {
	c.timers.set++
	t.order = c.timers.set
	if !t.distant {
		c.timers.near++
	}
	c.timers.queue = append(c.timers.queue, t)
	heap.Fix(&c.timers, c.timers.Len()-1)
}

// After runs something when some virtual time has passed.
func (c *Cluster) After(delay time.Duration, fire func()) {
	c.set(timer{at: c.now.Add(max(delay, 0)), fire: fire})
}

// Next is when the world next changes by itself, or zero if it never will.
func (c *Cluster) Next() time.Time {
	if c.timers.Len() == 0 {
		return time.Time{}
	}
	if at := c.timers.queue[0].at; at.After(c.now) {
		return at
	}
	return c.now
}

// Busy reports whether anything is under way, other than nodes growing old.
func (c *Cluster) Busy() bool { return c.timers.near > 0 }

// Advance moves the clock forward to a time.
func (c *Cluster) Advance(to time.Time) {
	for c.timers.Len() > 0 && !c.Next().After(to) {
		t := c.timers.queue[0]
		c.now = c.Next()
		heap.Pop(&c.timers)
		if !t.distant {
			c.timers.near--
		}
		t.fire()
	}
	c.now = to
}
