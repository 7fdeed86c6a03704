package watch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/trim"
)

// listing is the problem of a kind that nothing is known to be wrong with.
const listing = "listing the cluster's objects"

// inbox gathers what the sources report while the emitter is busy. It holds at
// most one state of each object, so a slow log never blocks a watch.
type inbox struct {
	// wake has room for one signal.
	wake chan struct{}

	mu       sync.Mutex
	news     news
	position map[identity]int // in news.changes
	problems map[*trim.Kind]string
}

type identity struct {
	kind *trim.Kind
	key  string
}

// news is everything that has been reported since the emitter last looked.
type news struct {
	// lists replace all objects of their kinds. Any changes to those kinds are newer.
	lists   map[*trim.Kind][]trim.Object
	changes []trim.Object
	// problems are those that hold now, in the order of the kinds.
	problems []string

	images *report
	prices *report
	market *catalog.Market
	gates  *report
}

// report is all the facts of one source outside the cluster.
type report struct {
	facts []events.Fact
	// source is nil for one that is not in use.
	source *events.Source
}

func newInbox() *inbox {
	in := &inbox{wake: make(chan struct{}, 1), position: map[identity]int{}, problems: map[*trim.Kind]string{}}
	for _, kind := range trim.Kinds {
		in.problems[kind] = listing
	}
	return in
}

func (in *inbox) update(change func()) {
	in.mu.Lock()
	change()
	in.mu.Unlock()
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// change reports an object's new state. It has no Fact if it is gone.
func (in *inbox) change(object trim.Object) {
	in.update(func() {
		id := identity{object.Kind, object.Key}
		if i, waiting := in.position[id]; waiting {
			in.news.changes[i] = object
			return
		}
		in.position[id] = len(in.news.changes)
		in.news.changes = append(in.news.changes, object)
	})
}

func (in *inbox) replace(kind *trim.Kind, objects []trim.Object) {
	in.update(func() {
		if in.news.lists == nil {
			in.news.lists = map[*trim.Kind][]trim.Object{}
		}
		in.news.lists[kind] = objects
		in.news.changes = slices.DeleteFunc(in.news.changes, func(o trim.Object) bool { return o.Kind == kind })
		clear(in.position)
		for i, o := range in.news.changes {
			in.position[identity{o.Kind, o.Key}] = i
		}
	})
}

func (in *inbox) setProblem(kind *trim.Kind, problem string) {
	in.update(func() { in.problems[kind] = problem })
}

// Images implements aws.Reporter.
func (in *inbox) Images(releases []events.Fact, source *events.Source) {
	in.update(func() { in.news.images = &report{releases, source} })
}

// Prices implements aws.Reporter.
func (in *inbox) Prices(market *catalog.Market, source *events.Source) {
	in.update(func() { in.news.prices, in.news.market = &report{source: source}, cmp.Or(market, in.news.market) })
}

func (in *inbox) setGates(results []events.Fact) {
	in.update(func() { in.news.gates = &report{facts: results} })
}

func (in *inbox) take() news {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.news
	in.news, in.position = news{}, map[identity]int{}
	for _, kind := range trim.Kinds {
		if problem := in.problems[kind]; problem != "" {
			taken.problems = append(taken.problems, problem)
		}
	}
	return taken
}
