package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events"
	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/state"
)

// worldFlags say how the simulated cluster behaves.
type worldFlags struct {
	sim.Options
	badImages []string
	length    time.Duration
}

func addWorld(cmd *cobra.Command) *worldFlags {
	w := &worldFlags{Options: sim.Defaults(time.Time{})}
	flags := cmd.Flags()
	flags.DurationVar(&w.length, "for", 0, "stop after this much simulated time (default: when nothing is left to do)")
	flags.DurationVar(&w.NodeStart, "node-start", w.NodeStart, "from a launch until its node is Ready")
	flags.DurationVar(&w.PodStart, "pod-start", w.PodStart, "from a pod's binding until it is Ready")
	flags.DurationVar(&w.PodStop, "pod-stop", w.PodStop, "from a pod's eviction until it is gone, at most its grace period")
	flags.DurationVar(&w.NodeStop, "node-stop", w.NodeStop, "from a claim's deletion until its machine is gone")
	flags.StringArrayVar(&w.badImages, "bad-image", nil, "`ID=never-ready|crashes-pods`: what goes wrong on new nodes with this image (repeatable)")
	flags.StringArrayVar(&w.NoCapacity, "no-capacity", nil, "launches of instance types that match this `GLOB` fail (repeatable)")
	flags.Uint64Var(&w.Seed, "seed", 0, "decides the simulated scheduler's ties")
	return w
}

func (w *worldFlags) check() error {
	if min(w.length, w.NodeStart, w.PodStart, w.PodStop, w.NodeStop) < 0 {
		return errors.New("--for, --node-start, --node-stop, --pod-start and --pod-stop cannot be negative")
	}
	w.BadImages = map[string]sim.Fault{}
	for _, value := range w.badImages {
		id, fault, _ := strings.Cut(value, "=")
		if w.BadImages[id] = sim.Fault(fault); id == "" || w.BadImages[id] != sim.NeverReady && w.BadImages[id] != sim.CrashesPods {
			return fmt.Errorf("--bad-image %q: write ID=%s or ID=%s", value, sim.NeverReady, sim.CrashesPods)
		}
	}
	for _, pattern := range w.NoCapacity {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--no-capacity %q: %w", pattern, err)
		}
	}
	return nil
}

// until is the end of a run that starts at a time, or zero if it has none.
func (w *worldFlags) until(start time.Time) time.Time {
	if w.length == 0 {
		return time.Time{}
	}
	return start.Add(w.length)
}

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Forecast the finish time, evictions, cost and blockers",
		Long: `Simulate runs Replank against a simulated copy of a cluster, and changes nothing.
It treats every pool as handed over and enforced.`,
		Example: `  replank simulate --drift all
  replank simulate -f dump.yaml --bad-image ami-0123=crashes-pods -o json`,
		Args: cobra.NoArgs,
	}
	input, output, world := addOffline(cmd), addOutput(cmd), addWorld(cmd)
	record := cmd.Flags().String("record", "", "write the log to this `FILE`, in the format of replank export")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := world.check(); err != nil {
			return err
		}
		m, err := input.load(cmd)
		if err != nil {
			return err
		}
		world.Start = m.now
		log := simulation.NewMemory()
		loop := simulation.New(sim.New(m.facts, world.Options), log, version())
		if err := recording(*record, log, func() error { return loop.Run(cmd.Context(), world.until(m.now)) }); err != nil {
			return err
		}
		if *output == asJSON {
			return cmp.Or(writeJSON(cmd.OutOrStdout(), loop.Forecast()), m.faults())
		}
		return cmp.Or(printForecast(cmd.OutOrStdout(), loop.Forecast()), m.faults())
	}
	return cmd
}

// recording runs something, and writes what it appends to the log into a file, if one is named.
func recording(name string, log *simulation.Memory, run func() error) error {
	if name == "" {
		return run()
	}
	file, err := os.Create(name)
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	writer, err := archive.NewWriter(file, archive.Header{Version: version(), Simulated: true})
	if err == nil {
		log.Record = writer.Pack
		err = run()
	}
	if err == nil {
		err = writer.Close()
	}
	return errors.Join(err, file.Close())
}

func printForecast(out io.Writer, f simulation.Forecast) error {
	p, s := newPage(out), f.Summary
	took := time.Duration(s.DurationSeconds) * time.Second
	switch {
	case len(f.Timeline) == 0:
		p.row("Nothing is launched, evicted or deleted.")
	case s.Complete:
		p.row(fmt.Sprintf("Done after %s, at %s.", took, s.Finish.Format(time.RFC3339)))
	default:
		p.row(fmt.Sprintf("Not done. The last change comes after %s, at %s.", took, s.Finish.Format(time.RFC3339)))
	}
	if len(f.Timeline) > 0 {
		p.row(fmt.Sprintf("Waves: %d. Nodes launched: %d, deleted: %d. Evictions: %d, of %d pods.", s.Waves, s.NodesLaunched, s.NodesDeleted, s.Evictions, s.Pods))
	}
	percent := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	cost := func(dollars float64) string {
		if s.CostFloor == 0 {
			return fmt.Sprintf("$%.2f/h", dollars)
		}
		return fmt.Sprintf("$%.2f/h (%+.0f%%)", dollars, 100*(dollars/s.CostFloor-1))
	}
	p.row()
	p.row("", "BEFORE", "AFTER", "FLOOR")
	p.row("Nodes", fmt.Sprint(s.NodesBefore), fmt.Sprint(s.NodesAfter), "")
	p.row("Cost", cost(s.CostBefore), cost(s.CostAfter), fmt.Sprintf("$%.2f/h", s.CostFloor))
	p.row("CPU requested", percent(s.CPUBefore), percent(s.CPUAfter), "")
	p.row("Memory requested", percent(s.MemoryBefore), percent(s.MemoryAfter), "")
	if s.NodesUnpriced > 0 {
		p.row(fmt.Sprintf("The costs leave out %d nodes that the catalog has no price for.", s.NodesUnpriced))
	}
	if s.PodsUnschedulable > 0 {
		p.row(fmt.Sprintf("%d pods have to wait for a node.", s.PodsUnschedulable))
	}
	if len(s.Outages) > 0 {
		p.row()
		p.row("Left with no Ready pod for a time: " + strings.Join(s.Outages, ", "))
	}
	for _, halt := range s.Halts {
		p.row()
		p.row("The rollout of " + halt.NodePool + " halts: " + halt.Message)
	}
	blockers := slices.DeleteFunc(slices.Clone(f.Refusals), func(r events.Refusal) bool { return r.Wants == "" || r.Reason == state.RolloutHalted })
	if len(blockers) > 0 {
		p.row()
		p.row(fmt.Sprintf("Still to go (%d)", len(blockers)))
		p.refusals(blockers)
	}
	p.warnings(f.Warnings)
	return p.Flush()
}
