package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/live"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/cmd/simulation/fleet"
	"github.com/replank/replank/events"
)

const (
	demoPods = 300
	demoSeed = 7
	// demoSpeed is simulated time over real time on a terminal, slow enough to watch.
	demoSpeed = 150
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch an AMI rollout on a simulated cluster",
		Long: `Demo rolls a made-up cluster to a new AMI, with the real log, projector, decider and actuator
on embedded NATS and Pebble. It needs nothing else and leaves nothing behind.`,
		Example: `  replank demo
  replank demo --bad-image`,
		Args: cobra.NoArgs,
	}
	output := addOutput(cmd)
	bad := cmd.Flags().Bool("bad-image", false, "let the new image crash its pods, to see the halt and the way back")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		log, err := live.OpenTemporaryLog(cmd.Context())
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, log.Close()) }()
		world, err := demoWorld(cmd.Context(), *bad)
		if err != nil {
			return err
		}
		loop := simulation.New(world, log, version())
		if err := runDemo(cmd.Context(), loop, cmd.ErrOrStderr(), *bad); err != nil {
			return err
		}
		if *output == asJSON {
			return writeJSON(cmd.OutOrStdout(), loop.Forecast())
		}
		return printForecast(cmd.OutOrStdout(), loop.Forecast())
	}
	return cmd
}

func demoWorld(ctx context.Context, bad bool) (*sim.Cluster, error) {
	options := sim.Defaults(time.Now().UTC().Truncate(time.Minute))
	f, err := fleet.New(ctx, options.Start.Add(-72*time.Hour), fleet.Class("")+fleet.GeneralPool("large, xlarge, 2xlarge, 4xlarge", events.WhenEmpty))
	if err != nil {
		return nil, err
	}
	f.AddUsualDaemonSets()
	random := rand.New(rand.NewPCG(demoSeed, 0))
	if err := f.Grow(random, "general", fleet.Apps(random, demoPods)); err != nil {
		return nil, err
	}
	if bad {
		options.BadImages = map[string]sim.Fault{fleet.NewImage.ID: sim.CrashesPods}
	}
	return sim.New(f.View.Facts(), options), nil
}

func runDemo(ctx context.Context, loop *simulation.Loop, out io.Writer, bad bool) error {
	p := newProgress(out, loop)
	defer p.finish()
	loop.Watch = p.update
	before := simulation.Measure(loop.World.Truth)
	p.say(fmt.Sprintf("A simulated pool runs %d pods on %d nodes, with a budget of 10%%.", before.Pods, before.Nodes))
	p.say("Its node class resolves a new image, " + fleet.NewImage.ID + ", and every node drifts.")
	loop.World.SetImage("default", fleet.NewImage)
	if err := loop.Run(ctx, time.Time{}); err != nil || !bad {
		return err
	}
	p.say("The node class is pinned to the last good image, " + fleet.OldImage.ID + ", and no node is drifted.")
	loop.World.SetImage("default", fleet.OldImage)
	return loop.Run(ctx, time.Time{})
}
