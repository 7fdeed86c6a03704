package scenario

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"
)

// args are the key=value words of a line.
type args []datadriven.CmdArg

func (a args) has(key string) bool {
	return slices.ContainsFunc(a, func(arg datadriven.CmdArg) bool { return arg.Key == key })
}

func (a args) list(key string, fallback ...string) []string {
	for _, arg := range a {
		if arg.Key == key {
			return arg.Vals
		}
	}
	return fallback
}

func (a args) get(key, fallback string) string { return strings.Join(a.list(key, fallback), ",") }

func (s *story) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	s.must(err)
	return d
}

func (s *story) number(text string) int {
	n, err := strconv.Atoi(text)
	s.must(err)
	return n
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// line is "VERB NAME key=value... [| YAML]".
type line struct {
	verb, name string
	args
	yaml string
}

func (s *story) eachLine(text string, do func(line)) {
	for raw := range strings.Lines(text) {
		words, yaml, _ := strings.Cut(raw, "|")
		if words = strings.TrimSpace(words); words == "" || strings.HasPrefix(words, "#") {
			continue
		}
		verb, parsed, err := datadriven.ParseLine(words)
		s.must(err)
		l := line{verb: verb, args: parsed, yaml: strings.TrimSpace(yaml)}
		if len(parsed) > 0 && len(parsed[0].Vals) == 0 {
			l.name, l.args = parsed[0].Key, parsed[1:]
		}
		do(l)
	}
}
