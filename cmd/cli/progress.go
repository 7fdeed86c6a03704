package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/replank/replank/actuate/sim"
	"github.com/replank/replank/cmd/simulation"
	"github.com/replank/replank/state"
)

// progress narrates a simulated rollout. A terminal also gets a status line, and a pace that can be watched.
type progress struct {
	out   io.Writer
	loop  *simulation.Loop
	width int // zero if out is no terminal
	// began is in simulated time, and shown is the real time of the start.
	began, shown time.Time
	told         int // entries of the timeline
	drifted      int
	phase        string
}

func newProgress(out io.Writer, loop *simulation.Loop) *progress {
	p := &progress{out: out, loop: loop, began: loop.World.Now(), shown: time.Now()}
	p.width, _ = terminalSize(out)
	return p
}

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

func (p *progress) say(text string) {
	p.clear()
	elapsed := p.loop.World.Now().Sub(p.began)
	fmt.Fprintf(p.out, "%2d:%02d  %s\n", int(elapsed.Minutes()), int(elapsed.Seconds())%60, printable(text))
}

func (p *progress) finish() {
	p.clear()
	fmt.Fprintln(p.out)
}

func (p *progress) update() {
	world := p.loop.World
	var launching, draining int
	p.loop.Log.Read(func(v *state.View) {
		p.tellRollouts(v)
		for _, e := range world.Timeline[p.told:] {
			p.tell(v, e)
		}
		launching, draining = v.Launches.Len(), v.Drains.Len()
	})
	p.told = len(world.Timeline)
	if p.width == 0 {
		return
	}
	f := simulation.Measure(world.Truth)
	p.drifted = max(p.drifted, f.Drifted, 1)
	done := p.drifted - f.Drifted
	line := fmt.Sprintf("%s  %d launching  %d draining  $%.2f/h", bar(done, p.drifted), launching, draining, f.Cost.Dollars())
	p.clear()
	fmt.Fprint(p.out, line[:min(len(line), p.width-1)])
	time.Sleep(time.Until(p.shown.Add(world.Now().Sub(p.began) / demoSpeed)))
}

func (p *progress) tellRollouts(v *state.View) {
	for _, r := range v.Rollouts.All() {
		phase := ""
		if r.Halt != nil {
			phase = "The rollout halts: " + r.Halt.Message
		} else if !r.Promoted.IsZero() {
			phase = "The canary has soaked. Waves now grow up to the budget."
		}
		if phase != p.phase && phase != "" {
			p.say(phase)
		}
		p.phase = phase
	}
}

func (p *progress) tell(v *state.View, e sim.Entry) {
	switch e.Type {
	case sim.NodeLaunched:
		p.say(fmt.Sprintf("launch  %s  %s in %s", e.Node, e.InstanceType, e.Zone))
	case sim.NodeCordoned:
		what := fmt.Sprintf("%d pods", len(v.Residents(e.Node)))
		if d := v.DrainOn(e.Node); d != nil && d.Canary {
			what += ", as the canary"
		} else if d != nil && d.Rollback {
			what += ", back to the old image"
		}
		p.say(fmt.Sprintf("drain   %s  %s", e.Node, what))
	case sim.NodeUncordoned:
		p.say("reopen  " + e.Node)
	case sim.NodeDeleted:
		p.say("delete  " + e.Node)
	}
}
