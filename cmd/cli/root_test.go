package cli

import (
	"bytes"
	"strings"
	"testing"
)

// failsWith expects a command line to print one line, on standard error alone.
func failsWith(t *testing.T, part string, args ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), args, nil, &stdout, &stderr)
	if got := stderr.String(); code != 1 || stdout.Len() > 0 || strings.Count(got, "\n") != 1 || !strings.Contains(got, part) {
		t.Errorf("replank %q: exit %d, output %q, errors %q; want one line with %q", args, code, &stdout, got, part)
	}
}

func TestErrorsAreOneHarmlessLine(t *testing.T) {
	failsWith(t, `--\x1b[2J\u202e`, "version", "--\x1b[2J\u202e")
	failsWith(t, "Did you mean this? version", "versi")
}
