package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/replank/replank/cmd/audit"
	"github.com/replank/replank/state/history"
)

var subjects = []history.Subject{history.Node, history.Pod, history.Workload, history.Pool, history.Command, history.Rollout}

type historyResult struct {
	Simulated bool            `json:"simulated"`
	Entries   []history.Entry `json:"entries"`
}

func newHistory() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [node|pod|workload|pool|command|rollout NAME]",
		Short: "Show what happened to something, who did it, and why",
		Long: `History reads the log and changes nothing. With no arguments it lists the rollouts.
A pod or workload is NAMESPACE/NAME. A rollout is POOL for its latest, or POOL/REVISION.`,
		Example: `  replank history --data replank-data
  replank history pod shop/web-5d9c7-x2x4q --log incident.replank
  replank history rollout general --nats nats://nats:4222 -o json`,
	}
	log, within, output := addLog(cmd), addRange(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := question(args)
		if err != nil {
			return err
		}
		q.From, q.To = within.from.Point, within.to.Point
		return log.use(cmd.Context(), func(source *audit.Source) error {
			index, err := indexOf(cmd, source)
			if err != nil {
				return err
			}
			entries, err := history.Ask(cmd.Context(), index, q)
			if err != nil {
				return err
			}
			result := historyResult{source.Origin().Simulated, append([]history.Entry{}, entries...)}
			if *output == asJSON {
				return writeJSON(cmd.OutOrStdout(), result)
			}
			return result.print(cmd.OutOrStdout(), q)
		})
	}
	return cmd
}

// question reads "node NAME", or "node/NAME" as kubectl does.
func question(args []string) (history.Question, error) {
	if len(args) == 0 {
		return history.Question{}, nil
	}
	subject, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if len(args) > 2 || name == "" || !slices.Contains(subjects, history.Subject(subject)) {
		return history.Question{}, errors.New("say node, pod, workload, pool, command or rollout, and then its name")
	}
	return history.Question{Subject: history.Subject(subject), Name: name}, nil
}

func (r historyResult) print(out io.Writer, q history.Question) error {
	p := newPage(out)
	if r.Simulated {
		p.row("This log is of a simulation.")
	}
	switch {
	case len(r.Entries) > 0:
		p.row("TIME", "PACK", "WHAT", "BY", "OF", "DETAIL")
	case q.Subject == "":
		p.row("No rollout starts in this log.")
	default:
		p.row(fmt.Sprintf("The log shows nothing happening to %s %s.", q.Subject, q.Name))
	}
	day := ""
	for _, e := range r.Entries {
		when := e.Time.Format(time.TimeOnly)
		if date := e.Time.Format(time.DateOnly); date != day {
			day, when = date, e.Time.Format(time.RFC3339)
		}
		message := e.Message
		if e.Type == history.DrainAdmitted {
			message += "; command " + e.Command
		}
		p.row(when, fmt.Sprint(e.Seq), string(e.Type), cmp.Or(string(e.By), "-"), cmp.Or(e.Pod, e.Node, e.Command, e.Rollout, e.Pool), message)
	}
	return p.Flush()
}
