package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/decide"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/past"
)

// offline is the input of the commands that read a cluster, files or a log once, and write to none.
type offline struct {
	kubeconfig
	log     *logFlags
	files   []string
	catalog string
	at      string
	drift   []string
	// installed chooses the log that the kubeconfig leads to.
	installed bool
	// noForecast is as in snapshot.Options.
	noForecast bool
}

func addOffline(cmd *cobra.Command) *offline {
	log, flags := addLog(cmd), cmd.Flags()
	o := &offline{kubeconfig: log.installed.kubeconfig, log: log}
	flags.BoolVar(&o.installed, "installed", false, "read the log of the Replank that runs in the cluster, instead of the cluster's objects")
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "read this file or folder, or - for standard input, instead of a cluster (repeatable)")
	flags.StringVar(&o.catalog, "catalog", "", "instance types and prices (default: the built-in EC2 catalog)")
	flags.StringVar(&o.at, "at", "", "the present, in RFC 3339 (default: now); in a log, a time or a pack number (default: its end)")
	flags.StringSliceVar(&o.drift, "drift", nil, "suppose that the nodes of this `POOL`, or all, have just drifted")
	for _, log := range []string{"log", "data", "nats"} {
		for _, other := range []string{"filename", "catalog", "kubeconfig", "context", "installed"} {
			cmd.MarkFlagsMutuallyExclusive(log, other)
		}
	}
	cmd.MarkFlagsMutuallyExclusive("installed", "filename")
	cmd.MarkFlagsMutuallyExclusive("installed", "catalog")
	return o
}

// moment is a cluster at one time.
type moment struct {
	facts []events.Fact
	now   time.Time
	// logged is the whole state, with the work in flight, if the moment is from a log.
	logged *state.View
}

func (o *offline) load(cmd *cobra.Command) (moment, error) {
	if o.log.IsSet() || o.installed {
		m, err := o.recall(cmd, "--at", o.at)
		if err != nil {
			return m, err
		}
		return m, m.suppose(o.drift)
	}
	m := moment{now: time.Now().UTC().Truncate(time.Second)}
	if o.at != "" {
		at, err := time.Parse(time.RFC3339, o.at)
		if err != nil {
			return m, fmt.Errorf("--at %q is not an RFC 3339 time such as 2027-01-06T12:00:00Z", o.at)
		}
		m.now = at.UTC()
	}
	loaded, err := snapshot.Load(cmd.Context(), snapshot.Options{Files: o.files, Stdin: cmd.InOrStdin(), Config: o.restConfig, Catalog: o.catalog, NoForecast: o.noForecast})
	if err != nil {
		return m, err
	}
	for _, note := range loaded.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", printable(note))
	}
	m.facts = loaded.Facts
	return m, m.suppose(o.drift)
}

// recall returns the moment at a point of the log, which a flag gives, or at its end.
func (o *offline) recall(cmd *cobra.Command, flag, text string) (m moment, err error) {
	point := past.End
	if text != "" {
		if point, err = past.ParsePoint(text); err != nil {
			return m, fmt.Errorf("%s: %w", flag, err)
		}
	}
	err = o.log.use(cmd.Context(), func(source *audit.Source) error {
		if m.logged, m.now, err = past.At(cmd.Context(), source, point); err != nil && text != "" {
			return fmt.Errorf("%s %s: %w", flag, text, err)
		}
		return err
	})
	if err != nil {
		return m, err
	}
	m.facts = m.logged.Facts()
	fmt.Fprintf(cmd.ErrOrStderr(), "note: the state at pack %d of the log, at %s\n", m.logged.Seq(), past.Stamp(m.now))
	return m, nil
}

// suppose marks the claims of some pools as drifted.
func (m moment) suppose(pools []string) error {
	for _, name := range pools {
		exists := func(f events.Fact) bool { return f.Ref() == events.Ref{Kind: events.KindNodePool, Key: name} }
		if name != "all" && !slices.ContainsFunc(m.facts, exists) {
			return fmt.Errorf("--drift %s: there is no such NodePool; name one, or say all", name)
		}
	}
	for i, fact := range m.facts {
		if claim, isClaim := fact.(*events.NodeClaim); isClaim && claim.Drift == "" && (slices.Contains(pools, "all") || slices.Contains(pools, claim.Pool)) {
			drifted := *claim
			drifted.Drift, drifted.Drifted = "Supposed", m.now
			m.facts[i] = &drifted
		}
	}
	return nil
}

func (m moment) view() *state.View {
	if m.logged != nil {
		objects := slices.Collect(m.logged.Objects())
		for _, fact := range m.facts {
			if m.logged.Get(fact.Ref()) != fact { // it was supposed
				objects = append(objects, fact)
			}
		}
		return state.Restore(slices.Values(objects))
	}
	v := state.NewView()
	records := make([]events.Record, 0, len(m.facts)+1)
	for _, fact := range m.facts {
		records = append(records, events.Record{Time: m.now, Event: fact})
	}
	v.Apply(events.Pack{Records: append(records, events.Record{Time: m.now, Event: &events.Source{Name: events.SourceCluster}})})
	return v
}

// decide treats every pool as handed over and enforced.
func (m moment) decide(v *state.View) decide.Decision {
	return decide.Decide(v, m.now, decide.Options{Version: version(), Assumed: true})
}

// faults names what is wrong in the policies and budgets. Each stops only its
// own pools, so a command prints its result first and then fails with this.
func (m moment) faults() error {
	var all []error
	for _, fact := range m.facts {
		switch f := fact.(type) {
		case *events.Policy:
			all = append(all, state.Invalid(f))
		case *events.NodePool:
			if err := policy.ValidatePoolBudgets(f.Budgets); err != nil {
				all = append(all, fmt.Errorf("NodePool %s: %w", f.Name, err))
			}
		}
	}
	return errors.Join(all...)
}
