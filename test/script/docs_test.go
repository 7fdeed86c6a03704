package script

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/replank/replank/cmd/cli"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// succeed runs a command line in this process, and returns its output. Lint may have findings.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr); code != 0 && (code != 2 || args[0] != "lint") {
		t.Fatalf("replank %s: exit code %d\n%s", strings.Join(args, " "), code, &stderr)
	}
	return stdout.String()
}

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell|console)\n(.*?)^ *```")
	// invocation runs from the program's name to a pipe, a redirection, a comment or the end of the line.
	invocation = regexp.MustCompile(`(?m)(?:^ *|\$ |\| )(?:kubectl |bin/|\./|go run \./cmd/)?replank (.*?)(?: +(?:[|>&#]|2>).*)?$`)
)

// TestDocs runs each replank command in the shell blocks of the README and the docs, page by page and in order.
// Of a command that needs a cluster or a server, only the name and the flags are checked.
func TestDocs(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs/*.md"))
	readme, _ := filepath.Glob(filepath.Join(root, "README.md"))
	ran := 0
	for _, page := range slices.Concat(readme, pages) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			enterScratch(t)
			for _, block := range shellBlock.FindAllStringSubmatch(read(t, page), -1) {
				for _, line := range invocation.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1) {
					ran += tryShown(t, line[1])
				}
			}
		})
	}
	if ran == 0 {
		t.Error("no command ran; has the form of the docs changed?")
	}
}

// enterScratch moves to an empty folder that sees the checkout's samples, and no cluster.
func enterScratch(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, folder := range []string{"test", "docs", "deploy"} {
		if err := os.Symlink(filepath.Join(root, folder), folder); err != nil {
			t.Fatal(err)
		}
	}
}

// tryShown returns 1 if it ran the command in earnest.
func tryShown(t *testing.T, line string) int {
	args, err := shlex.Split(line)
	if err != nil {
		t.Fatalf("replank %s: %v", line, err)
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
	}
	alone := slices.Contains([]string{"demo", "version", "completion", "help"}, args[0]) || args[0] != "events" && has("-f", "--log")
	if !alone || has("--catalog", "--policy") && !inputsExist(args, "--catalog", "--policy") {
		if help := succeed(t, "", append(args, "--help")...); !strings.Contains(help, "replank "+args[0]) {
			t.Errorf("replank %s: there is no such command", line)
		}
		return 0
	}
	// A dump or a log that the reader is meant to bring is made from a sample, with NodePool general and node-00 to node-03.
	sample := filepath.Join(cases(), "one-per-hour.yaml")
	for i, name := range args[1:] {
		switch flag := args[i]; {
		case name == "-" || !missing(name):
		case flag == "-f":
			if strings.HasSuffix(name, "/") {
				name += "cluster.yaml"
			}
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(read(t, sample)), 0o600)); err != nil {
				t.Fatal(err)
			}
		case flag == "--log":
			succeed(t, "", "simulate", "-f", sample, "--at", "2027-01-06T09:00:00Z", "--for", "12h", "--record", name)
		}
	}
	succeed(t, read(t, sample), args...)
	return 1
}

func missing(name string) bool {
	_, err := os.Stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

func inputsExist(args []string, flags ...string) bool {
	for i, name := range args[1:] {
		if slices.Contains(flags, args[i]) && missing(name) {
			return false
		}
	}
	return true
}
