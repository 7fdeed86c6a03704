package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// narrator is the working state of one pack.
type narrator struct {
	v       *state.View
	seq     events.Seq
	now     time.Time
	entries []Entry
}

// Narrate folds a pack into a view, as View.Apply does, and tells what happened in it.
func Narrate(v *state.View, pack events.Pack) []Entry {
	n := &narrator{v: v, seq: pack.Seq}
	if len(pack.Records) == 0 {
		v.Apply(pack)
	}
	// Each record is told against the state just before it, so a repeated one is told once.
	for i, r := range pack.Records {
		n.now = r.Time.UTC()
		pod, isPod := r.Event.(*events.Pod)
		var before *events.Pod
		if isPod {
			before = n.podObserved(pod)
		} else {
			n.fact(r.Event)
			n.decision(r.Event)
			n.outcome(r.Event)
		}
		v.Apply(events.Pack{Seq: pack.Seq, Lane: pack.Lane, Records: pack.Records[i : i+1]})
		if isPod {
			n.successorObserved(before, pod)
		}
	}
	return n.entries
}

// tell adds an entry. Its subjects are those of about.
func (n *narrator) tell(about Entry, what Type, by Actor, format string, args ...any) {
	about.Seq, about.Order, about.Time = n.seq, len(n.entries), n.now
	about.Type, about.By, about.Message = what, by, fmt.Sprintf(format, args...)
	n.entries = append(n.entries, about)
}

// listing reports whether the cluster is being listed, so that what is seen may be old news.
func (n *narrator) listing() bool { return n.v.Stale() != "" }

func rolloutName(pool, revision string) string { return pool + "/" + revision }

func planName(key string, began time.Time) string { return key + "@" + past.Stamp(began) }

// workloadName takes the kind off KIND/NAMESPACE/NAME.
func workloadName(workload string) string {
	_, name, _ := strings.Cut(workload, "/")
	return name
}

// pool is about a pool, and its rollout if one is under way.
func (n *narrator) pool(name string) Entry {
	about := Entry{Pool: name}
	if r := n.v.Rollouts.Get(name); r != nil && r.Finished.IsZero() {
		about.Rollout = rolloutName(name, r.Revision)
	}
	return about
}

func (n *narrator) node(name string) Entry {
	var about Entry
	if node := n.v.Nodes.Get(name); node != nil {
		about = n.pool(node.Pool())
	}
	about.Node = name
	return about
}

func imageNames(images []events.Image) string {
	if len(images) == 0 {
		return "none"
	}
	ids := make([]string, len(images))
	for i, image := range images {
		ids[i] = image.ID
	}
	return strings.Join(ids, ", ")
}

// with joins a text to a detail, if there is one.
func with(text, separator, detail string) string {
	if detail == "" {
		return text
	}
	return text + separator + detail
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
