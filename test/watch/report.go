package watch

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rules are the limits that the pool was given.
type Rules struct {
	// Budget is how many nodes may be disturbed at once: a count or a percentage.
	Budget intstr.IntOrString
	// Pace, if set, is the least time between the starts of two drains.
	Pace time.Duration
	// Prices are dollars an hour, by instance type.
	Prices map[string]float64
}

// A Promise is something that must hold at every moment.
type Promise string

// The promises that [Check] knows.
const (
	WithinBudget  Promise = "budget"
	WithinPace    Promise = "pace"
	WithinPDB     Promise = "PDB"
	Protection    Promise = "do-not-disrupt"
	DrainedFirst  Promise = "drain before delete"
	AdmittedFirst Promise = "taint before evict"
	NoOutage      Promise = "no outage"
)

// A Breach is a moment at which a promise did not hold.
type Breach struct {
	At      time.Time
	Promise Promise
	Detail  string
}

func (b Breach) String() string {
	return fmt.Sprintf("%s %s: %s", b.At.Format(clock), b.Promise, b.Detail)
}

// A Drain is the drain taint going on a node that has workload pods.
type Drain struct {
	Node          string
	Admitted      time.Time
	FirstEviction time.Time // zero if there was none
}

// A Fleet is the pool at one moment.
type Fleet struct {
	Nodes []string // sorted
	Pods  int      // workload pods
	Cost  float64  // dollars an hour
}

// A Report is what a history shows. DaemonSet pods are not counted.
type Report struct {
	Breaches []Breach
	// Leftovers are the taints, marks, surged pods and spare claims at the end.
	// They are normal while a command is in flight.
	Leftovers []string

	Before, After Fleet
	Drains        []Drain
	PeakSlots     int      // the most budget slots held at once
	Evicted       []string // pods
	Unschedulable []string // pods that the scheduler turned away at least once
	Launched      []string // NodeClaims, whoever made them

	// Timeline tells the story, a line for each step.
	Timeline []string
}

const clock = "15:04:05.000"

// EvictionsPerPod is 1 when a rollout moves every pod once.
func (r Report) EvictionsPerPod() float64 {
	return float64(len(r.Evicted)) / float64(max(1, r.Before.Pods))
}

func (r Report) String() string {
	return fmt.Sprintf("nodes %d -> %d (%d launched), $%.3f -> $%.3f an hour, %d drains (at most %d at once), "+
		"%d evictions for %d pods (%.3f each), %d unschedulable",
		len(r.Before.Nodes), len(r.After.Nodes), len(r.Launched), r.Before.Cost, r.After.Cost, len(r.Drains), r.PeakSlots,
		len(r.Evicted), r.Before.Pods, r.EvictionsPerPod(), len(r.Unschedulable))
}
