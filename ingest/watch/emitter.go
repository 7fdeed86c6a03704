package watch

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/aws"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/gates"
	"github.com/replank/replank/ingest/trim"
)

// maxBatch bounds the records of one Emit.
const maxBatch = 2000

var clusterSource = events.Ref{Kind: events.KindSource, Key: events.SourceCluster}

// emitter is the only goroutine that touches the ledger, the catalog and the log.
type emitter struct {
	inbox   *inbox
	ledger  ledger
	catalog *catalog.Catalog
	aws     *aws.Watcher // nil if AWS is not to be called
	gates   *gates.Watcher
	emit    func(context.Context, events.Lane, []events.Record) error
	logger  *slog.Logger

	// classes reach the log by way of the catalog.
	classes map[identity]*trim.Class
	// listed has the kinds that this run has listed. The ledger's other facts may be old.
	listed map[*trim.Kind]bool
	source *events.Source
}

func (e *emitter) run(ctx context.Context) error {
	e.classes, e.listed = map[identity]*trim.Class{}, map[*trim.Kind]bool{}
	e.source = &events.Source{Name: events.SourceCluster, Problem: listing, Since: time.Now().UTC()}
	if last, ok := e.ledger.get(clusterSource).(*events.Source); ok && last.Problem != "" {
		e.source.Since = last.Since
	}
	if err := e.append(ctx, events.LaneCluster, []events.Event{e.source}); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-e.inbox.wake:
		}
		n := e.inbox.take()
		if err := e.append(ctx, events.LaneCluster, e.fromCluster(n)); err != nil {
			return err
		}
		if err := e.append(ctx, events.LaneCloud, e.fromCloud(n)); err != nil {
			return err
		}
	}
}

func (e *emitter) append(ctx context.Context, lane events.Lane, out []events.Event) error {
	for batch := range slices.Chunk(out, maxBatch) {
		if err := e.emit(ctx, lane, events.Stamp(time.Now().UTC(), batch...)); err != nil {
			return err
		}
	}
	return nil
}

// fromCluster puts a new problem before the facts, and the end of one after them.
func (e *emitter) fromCluster(n news) []events.Event {
	var facts []events.Event
	reshaped := false
	for _, kind := range trim.Kinds {
		if objects, ok := n.lists[kind]; ok {
			facts = e.relist(facts, kind, objects)
			reshaped = reshaped || slices.Contains(fleetKinds, kind)
		}
	}
	problems := n.problems
	if len(facts) > 0 && len(problems) == 0 {
		// The relist began and ended unseen. Its facts may still span packs.
		problems = []string{listing}
	}
	for _, object := range n.changes {
		before := len(facts)
		facts = e.change(facts, object)
		changed := len(facts) > before || object.Kind.Fact == events.KindNodeClass
		reshaped = reshaped || changed && slices.Contains(fleetKinds, object.Kind)
	}
	if reshaped && e.knowsFleet() {
		facts = e.derive(facts)
		e.tellWatchers()
	}

	var out []events.Event
	if len(problems) > 0 {
		out = e.setProblem(out, e.choose(problems))
	}
	out = append(out, facts...)
	if len(n.problems) == 0 {
		out = e.setProblem(out, "")
	}
	return out
}

func (e *emitter) relist(out []events.Event, kind *trim.Kind, objects []trim.Object) []events.Event {
	e.listed[kind] = true
	if kind.Fact == events.KindNodeClass {
		maps.DeleteFunc(e.classes, func(id identity, _ *trim.Class) bool { return id.kind == kind })
		for _, object := range objects {
			out = e.change(out, object)
		}
		return out
	}
	facts := make([]events.Fact, 0, len(objects))
	for _, object := range objects {
		if object.Fact != nil {
			facts = append(facts, object.Fact)
		}
	}
	return e.ledger.replace(out, kind.Fact, facts)
}

func (e *emitter) change(out []events.Event, object trim.Object) []events.Event {
	switch {
	case object.Class != nil:
		e.classes[identity{object.Kind, object.Key}] = object.Class
	case object.Kind.Fact == events.KindNodeClass:
		delete(e.classes, identity{object.Kind, object.Key})
	case object.Fact != nil:
		return e.ledger.put(out, object.Fact)
	default:
		return e.ledger.remove(out, object.Ref())
	}
	return out
}

// choose prefers a cause to "listing", and keeps the logged one while it holds, so that an outage is one record.
func (e *emitter) choose(problems []string) string {
	logged := e.source.Problem
	i := slices.IndexFunc(problems, func(p string) bool { return p != listing })
	switch {
	case i < 0:
		return cmp.Or(logged, listing)
	case logged != listing && slices.Contains(problems, logged):
		return logged
	default:
		return problems[i]
	}
}

func (e *emitter) setProblem(out []events.Event, problem string) []events.Event {
	if problem == e.source.Problem {
		return out
	}
	since := e.source.Since
	if problem == "" || e.source.Problem == "" {
		since = time.Now().UTC()
	}
	e.source = &events.Source{Name: events.SourceCluster, Problem: problem, Since: since}
	switch problem {
	case "":
		e.logger.Info("in sync with the cluster")
	case listing:
		e.logger.Info(listing)
	default:
		e.logger.Warn("out of sync with the cluster", "problem", problem)
	}
	return append(out, e.source)
}

func (e *emitter) fromCloud(n news) (out []events.Event) {
	source := func(name string, r *report) {
		if r.source != nil {
			out = e.ledger.put(out, r.source)
		} else {
			out = e.ledger.remove(out, events.Ref{Kind: events.KindSource, Key: name})
		}
	}
	if n.market != nil {
		// Only a watcher that has been told of the fleet has a market to report.
		e.catalog.SetMarket(n.market)
		out = e.derive(out)
	}
	if n.prices != nil {
		source(events.SourcePrices, n.prices)
	}
	if n.images != nil {
		out = e.ledger.replace(out, events.KindImageRelease, n.images.facts)
		source(events.SourceImages, n.images)
	}
	if n.gates != nil {
		out = e.ledger.replace(out, events.KindGateResult, n.gates.facts)
	}
	return out
}
