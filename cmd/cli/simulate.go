package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/state"
	"github.com/replank/replank/state/history"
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
With --drift all it forecasts the next AMI rollout.
It treats every pool as handed over and enforced.`,
		Example: `  replank simulate --drift all
  replank simulate -f dump.yaml --bad-image ami-0123=crashes-pods -o json`,
		Args: cobra.NoArgs,
	}
	input, output, world := addOffline(cmd), addOutput(cmd), addWorld(cmd)
	record := cmd.Flags().String("record", "", "write the log to this `FILE`, in the format of replank export")
	drawing := cmd.Flags().String("report", "", "draw the forecast in this HTML `FILE`, as replank report does")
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
		run := func() error { return loop.Run(cmd.Context(), world.until(m.now)) }
		if err := recording(*record, log, func() error { return reporting(*drawing, log, run) }); err != nil {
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
	writer, err := history.NewWriter(file, archive.Header{Version: version(), Simulated: true}, state.NewView())
	if err == nil {
		log.Record = writer.Pack
		err = run()
	}
	if err == nil {
		err = writer.Close()
	}
	return errors.Join(err, file.Close())
}
