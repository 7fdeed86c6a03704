package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
	"github.com/replank/replank/ingest/snapshot"
	"github.com/replank/replank/state"
)

// offline is the input of the commands that read a cluster or files once, and write to neither.
type offline struct {
	kubeconfig
	files   []string
	catalog string
	at      string
	drift   []string
}

func addOffline(cmd *cobra.Command) *offline {
	o := &offline{kubeconfig: addKubeconfig(cmd)}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "read this file or folder, or - for standard input, instead of a cluster (repeatable)")
	flags.StringVar(&o.catalog, "catalog", "", "instance types and prices (default: the built-in EC2 catalog)")
	flags.StringVar(&o.at, "at", "", "the present, in RFC 3339 (default: now)")
	flags.StringSliceVar(&o.drift, "drift", nil, "suppose that the nodes of this `POOL`, or all, have just drifted")
	return o
}

// moment is a cluster at one time.
type moment struct {
	facts []events.Fact
	now   time.Time
}

func (o *offline) load(cmd *cobra.Command) (moment, error) {
	m := moment{now: time.Now().UTC().Truncate(time.Second)}
	if o.at != "" {
		at, err := time.Parse(time.RFC3339, o.at)
		if err != nil {
			return m, fmt.Errorf("--at %q is not an RFC 3339 time such as 2027-01-06T12:00:00Z", o.at)
		}
		m.now = at.UTC()
	}
	loaded, err := snapshot.Load(cmd.Context(), snapshot.Options{Files: o.files, Stdin: cmd.InOrStdin(), Config: o.restConfig, Catalog: o.catalog})
	if err != nil {
		return m, err
	}
	for _, note := range loaded.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", printable(note))
	}
	m.facts = loaded.Facts
	return m, m.suppose(o.drift)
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
	v := state.NewView()
	records := make([]events.Record, 0, len(m.facts)+1)
	for _, fact := range m.facts {
		records = append(records, events.Record{Time: m.now, Event: fact})
	}
	v.Apply(events.Pack{Records: append(records, events.Record{Time: m.now, Event: &events.Source{Name: events.SourceCluster}})})
	return v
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
