package live

import (
	"context"
	"log/slog"
	"strings"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

// observe logs and counts each command and outcome once it is in the log. A
// process reports the lanes of its active roles, so that a sum over processes is right.
func (p *process) observe(log state.Log, entry journal.Entry) {
	if entry.Junk {
		p.metrics.junk.Inc()
	}
	pack := entry.Pack
	ours := pack.Lane == events.LaneControl && p.active[Decider].Load() || pack.Lane == events.LaneResult && p.active[Actuator].Load()
	if !ours {
		return
	}
	log.Read(func(v *state.View) {
		for _, r := range pack.Records {
			p.metrics.count(v, r.Event)
		}
	})
	for _, r := range pack.Records {
		level, attrs := narrate(r.Event)
		p.Logger.LogAttrs(context.Background(), level, string(r.Event.Type()), append(attrs, slog.Uint64("pack", uint64(pack.Seq)))...)
	}
}

// fields makes attributes of names and values in turn, and leaves out the empty ones.
func fields(pairs ...string) (attrs []slog.Attr) {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			attrs = append(attrs, slog.String(pairs[i], pairs[i+1]))
		}
	}
	return attrs
}

// narrate gives an event's line. What can number thousands in one decision is at debug level.
func narrate(event events.Event) (slog.Level, []slog.Attr) {
	switch e := event.(type) {
	case *events.PlanMade:
		return slog.LevelInfo, append(fields("pool", e.Pool, "reason", string(e.Reason), "removes", e.Removes.String(), "adds", e.Adds.String(), "note", e.Note),
			slog.Int("nodes", len(e.Sources)), slog.Bool("repair", e.Repair))
	case *events.PlanEnded:
		return slog.LevelInfo, fields("plan", e.Plan, "why", e.Why, "predicted", e.Predicted.String(), "saved", e.Saved.String())
	case *events.WaveProposed:
		return slog.LevelInfo, append(fields("pool", e.Pool), slog.Int("commands", len(e.Commands)))
	case *events.Warning:
		return slog.LevelWarn, fields("object", e.Object.String(), "reason", e.Reason, "message", e.Message)
	case *events.Refusal:
		return levelIf(e.Blocked, slog.LevelInfo, slog.LevelDebug), fields("node", e.Node, "reason", e.Reason, "object", e.Object, "message", e.Message)

	case *events.LaunchOrdered:
		m := &e.Machine
		return slog.LevelInfo, fields("claim", e.Claim, "pool", m.Pool, "reason", string(e.Reason),
			"type", strings.Join(m.Types[:min(1, len(m.Types))], ""), "zone", m.Zone, "capacityType", m.CapacityType, "price", m.Price.String())
	case *events.ClaimCreated:
		return slog.LevelInfo, fields("claim", e.Claim)
	case *events.ClaimRejected:
		return slog.LevelWarn, fields("claim", e.Claim, "message", e.Message)
	case *events.LaunchWithdrawn:
		return levelIf(e.Failure != "", slog.LevelWarn, slog.LevelInfo), fields("claim", e.Claim, "failure", string(e.Failure), "message", e.Message)
	case *events.LaunchEnded:
		return slog.LevelInfo, append(fields("claim", e.Claim), slog.Bool("used", e.Used))

	case *events.DrainAdmitted:
		return levelIf(e.Forced, slog.LevelWarn, slog.LevelInfo),
			fields("command", e.Command, "node", e.Node, "pool", e.Pool, "reason", string(e.Reason), "cause", e.Cause, "limits", e.Limits)
	case *events.DrainCancelled:
		return slog.LevelWarn, fields("command", e.Command, "reason", e.Why.Reason, "object", e.Why.Object, "message", e.Why.Message)
	case *events.NodeCordoned:
		return slog.LevelInfo, fields("command", e.Command)
	case *events.MoveStarted:
		return levelIf(e.Surge, slog.LevelInfo, slog.LevelDebug), append(fields("command", e.Command, "pod", e.Pod, "target", e.Target), slog.Bool("surge", e.Surge))
	case *events.PodEvicted:
		return levelIf(e.Overrode != "", slog.LevelWarn, slog.LevelInfo), fields("command", e.Command, "pod", e.Pod, "overrode", e.Overrode)
	case *events.MoveRefused:
		return slog.LevelInfo, fields("command", e.Command, "pod", e.Pod, "message", e.Message)
	case *events.DrainSettled:
		return slog.LevelInfo, fields("command", e.Command)
	case *events.CanaryReleased:
		return slog.LevelInfo, fields("command", e.Command)
	case *events.NodeExcluded:
		return slog.LevelInfo, fields("command", e.Command)
	case *events.ClaimDeleted:
		return slog.LevelInfo, fields("command", e.Command)
	case *events.DrainEnded:
		return slog.LevelInfo, append(fields("command", e.Command), slog.Bool("undone", e.Undone))

	case *events.RolloutStarted:
		return slog.LevelInfo, append(fields("pool", e.Pool, "revision", e.Revision), slog.Int("nodes", e.Nodes))
	case *events.RolloutPromoted:
		return slog.LevelInfo, fields("pool", e.Pool)
	case *events.RolloutHalted:
		return slog.LevelError, fields("pool", e.Pool, "revision", e.Revision, "reason", e.Reason, "message", e.Message)
	case *events.RolloutResumed:
		return slog.LevelInfo, fields("pool", e.Pool, "by", e.Request.By, "reason", e.Request.Note)
	case *events.RolloutFinished:
		return slog.LevelInfo, fields("pool", e.Pool)
	}
	return slog.LevelDebug, nil
}

func levelIf(notable bool, then, otherwise slog.Level) slog.Level {
	if notable {
		return then
	}
	return otherwise
}
