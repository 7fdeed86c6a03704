package cluster

import (
	_ "embed"
	"strconv"
	"strings"
	"time"
)

// Timings say how long the fake machines and containers take.
type Timings struct {
	NodeRegister time.Duration // from launch to the Node object, in whole seconds
	NodeReady    time.Duration // from the Node object to Ready
	PodReady     time.Duration // from binding to Ready
	PodStop      time.Duration // from deletion to gone
}

var (
	// Quick leaves just enough time for acting too early to show.
	Quick = Timings{NodeRegister: time.Second, NodeReady: time.Second, PodReady: time.Second, PodStop: time.Second}
	// Reference is what the reference fleet is measured with.
	Reference = Timings{NodeRegister: 15 * time.Second, NodeReady: 2 * time.Second, PodReady: 5 * time.Second, PodStop: 3 * time.Second}
)

// BrokenLabel, set to "true" in a pool's template, stands for a bad image: its
// nodes register and never turn Ready.
const BrokenLabel = "example.com/broken"

const stagesFile = "stages.yaml"

//go:embed stages.yaml
var stages string

func (c *Cluster) writeStages(t Timings) error {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	return c.write(stagesFile, []byte(strings.NewReplacer(
		"NODE_READY", millis(t.NodeReady),
		"POD_READY", millis(t.PodReady),
		"POD_STOP", millis(t.PodStop),
		"BROKEN_LABEL", BrokenLabel,
	).Replace(stages)))
}
