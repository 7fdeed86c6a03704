package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// The accessors here give a validated spec's values with the defaults applied.

func (d Duration) parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	parsed, err := time.ParseDuration(string(d))
	if err != nil || parsed < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 15m or 72h", d)
	}
	return parsed, nil
}

// Or returns the duration, or the fallback if it is not set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if parsed, err := d.parse(); d != "" && err == nil {
		return parsed
	}
	return fallback
}

func percent(text string) (int, error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(digits, 10, 8)
	if !isPercent || err != nil || n > 100 {
		return 0, fmt.Errorf("%q is not a whole percentage from 0%% to 100%%", text)
	}
	return int(n), nil
}

func percentOr(text string, fallback int) int {
	if n, err := percent(text); err == nil {
		return n
	}
	return fallback
}

// Scale reads a count, or a percentage of total rounded up.
func Scale(nodes intstr.IntOrString, total int) (int, error) {
	text := nodes.String()
	if strings.HasSuffix(text, "%") {
		n, err := percent(text)
		return (n*total + 99) / 100, err
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a count or a percentage", text)
	}
	return int(n), nil
}

// Covers reports whether the budget applies to a reason.
func (b Budget) Covers(r Reason) bool { return b.Reasons == nil || slices.Contains(b.Reasons, r) }

// Covers reports whether the pace applies to a reason.
func (p Pace) Covers(r Reason) bool { return coversAllButEmpty(p.Reasons, r) }

// Covers reports whether the window applies to a reason.
func (w Window) Covers(r Reason) bool { return coversAllButEmpty(w.Reasons, r) }

func coversAllButEmpty(reasons []Reason, r Reason) bool {
	return len(reasons) == 0 && r != Empty || slices.Contains(reasons, r)
}

// Handover finds the line of a NodePool's budgets that switches Karpenter's
// disruption off: the last zero with no schedule and no reasons. It returns -1 if there is none.
func Handover(budgets []Budget) int {
	for i, b := range slices.Backward(budgets) {
		if n, err := Scale(b.Nodes, 1); err == nil && n == 0 && b.Schedule == "" && b.Reasons == nil {
			return i
		}
	}
	return -1
}

// CanaryNodes is how many of a pool's nodes prove a revision.
func (s *Spec) CanaryNodes(total int) int {
	if s.Rollout.Canary.Nodes == nil {
		return 1
	}
	n, _ := Scale(*s.Rollout.Canary.Nodes, max(total, 1))
	return n
}

func (s *Spec) Soak() time.Duration { return s.Rollout.Canary.Soak.Or(5 * time.Minute) }
func (s *Spec) NodeStartTimeout() time.Duration {
	return s.Rollout.NodeStartTimeout.Or(10 * time.Minute)
}
func (s *Spec) PodStartTimeout() time.Duration { return s.Rollout.PodStartTimeout.Or(10 * time.Minute) }
func (s *Spec) DrainTimeout() time.Duration    { return s.Drain.Timeout.Or(15 * time.Minute) }
func (s *Spec) LoadBalancerDelay() time.Duration {
	return s.Drain.LoadBalancerDelay.Or(30 * time.Second)
}
func (s *Spec) Cooldown() time.Duration { return s.Consolidation.Cooldown.Or(time.Hour) }
func (s *Spec) HeadroomPercent() int64  { return int64(percentOr(s.Headroom, 0)) }
func (s *Spec) MinSavingPercent() int64 { return int64(percentOr(s.Consolidation.MinSaving, 5)) }

// Lengths returns how long a node may stay drifted, and the least notice of the override.
func (d *Deadline) Lengths() (after, notice time.Duration) {
	after = d.After.Or(0)
	return after, d.Notice.Or(min(after, 24*time.Hour))
}
