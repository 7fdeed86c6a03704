package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/internal/sample"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fromStdin(ctx context.Context, text string) (*Contents, error) {
	return Read(ctx, []string{"-"}, strings.NewReader(text))
}

func summary(contents *Contents) []string {
	var lines []string
	for _, object := range contents.Objects {
		lines = append(lines, object.Ref().String()+" "+events.Digest(object.Fact))
	}
	slices.Sort(lines)
	return lines
}

// forms returns the sample as people have it.
func forms() map[string]string {
	documents := strings.Split(sample.Cluster, "\n---\n")
	var objects []string
	for _, document := range documents {
		objects = append(objects, string(must(yaml.YAMLToJSON([]byte(document)))))
	}
	list := `{"apiVersion":"v1","items":[` + strings.Join(objects, ",") + `],"kind":"List","metadata":{}}`
	yamlList := string(must(yaml.JSONToYAML([]byte(list))))
	indented := "kind: List\napiVersion: v1\nitems:\n# all of it\n"
	var rawLists, kindLast string
	for i, document := range documents {
		indented += "  -\n    " + strings.ReplaceAll(document, "\n", "\n    ") + "\n\n"
		h := headerOf([]byte(objects[i]))
		bare := strings.Replace(strings.Replace(objects[i], `"kind":"`+h.kind+`",`, "", 1), `"apiVersion":"`+h.apiVersion+`",`, "", 1)
		rawLists += fmt.Sprintf(`{"kind":"%sList","apiVersion":%q,"items":[%s]}`, h.kind, h.apiVersion, bare)
		kindLast += fmt.Sprintf(`{"items":[%s],"kind":"%sList","apiVersion":%q}`, bare, h.kind, h.apiVersion)
	}
	reversed := slices.Clone(documents)
	slices.Reverse(reversed)
	utf16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
	}
	pretty := string(must(json.MarshalIndent(json.RawMessage(list), "", "    ")))
	return map[string]string{
		"JSON List":               pretty,
		"JSON beyond the window":  strings.Replace(list, `"items":[`, `"items":[`+strings.Repeat(" ", 2*window), 1),
		"JSON stream":             strings.Join(objects, "\n"),
		"JSON between separators": strings.Join(objects, "\n---\n"),
		"the API's own lists":     rawLists,
		"typed lists, kind last":  kindLast,
		"YAML List":               yamlList,
		"indented YAML List":      indented,
		"List with anchors":       strings.Replace(strings.ReplaceAll(yamlList, "namespace: shop", "namespace: *shop"), "*shop", "&shop shop", 1),
		"List in a List":          `{"kind":"List","apiVersion":"v1","items":[` + list + `]}`,
		"flow YAML":               strings.Replace(list, `"items":`, " items: ", 1),
		"Helm":                    "---\n# Source: a\n---\n\n---\n" + strings.Join(documents, "\n--- # Source: b\n") + "\n---\n{}\n---",
		"reversed":                strings.Join(reversed, "\n---\n"),
		"twice":                   sample.Cluster + "---\n" + yamlList,
		"CRLF":                    strings.ReplaceAll(yamlList, "\n", "\r\n"),
		"BOM":                     "\ufeff" + pretty,
		"UTF-16LE":                utf16(unicode.LittleEndian, yamlList),
		"UTF-16BE":                utf16(unicode.BigEndian, pretty),
		"unknown kinds":           sample.Cluster + "---\napiVersion: example.com/v1\nkind: NodePool\nspec: 3\n---\napiVersion: v1\nkind: Secret\n",
		"newer fields":            strings.ReplaceAll(sample.Cluster, "\nstatus:\n", "\nnovel: 1\nstatus:\n  novel: [1]\n"),
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	want := summary(must(fromStdin(t.Context(), sample.Cluster)))
	if len(want) != 10 {
		t.Fatalf("got %q", want)
	}
	for name, text := range forms() {
		contents, err := fromStdin(t.Context(), text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := summary(contents); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a, labels: {v: %q}, resourceVersion: %q}\n---\n"

func TestFaultsAreNamed(t *testing.T) {
	all := forms()
	fine := fmt.Sprintf(namespace, "x", "")
	for text, want := range map[string]string{
		fine + "a: [\n---\nb: [":                                                       "standard input, document 2: yaml: line 1",
		fine + "image: {{ .Values.image }}":                                            "render it first",
		fine + "replicas: 3":                                                           "document 2: this is not a Kubernetes object",
		strings.Replace(sample.Cluster, "7Gi", "'1e-999999999'", 1):                    "status.capacity.memory: the exponent is out of range",
		strings.ReplaceAll(sample.Cluster, "\n", "\r"):                                 "bare carriage return",
		"kind: PodDisruptionBudget":                                                    "the PodDisruptionBudget has no apiVersion",
		"apiVersion: v1\nkind: Pod":                                                    "Pod: metadata.name is missing",
		"\x1f\x8b\x08\x00":                                                             "unpack it first",
		all["JSON List"][:900]:                                                         "item 1: the input ends in the middle",
		all["JSON stream"][:100]:                                                       "cut short",
		fine + fmt.Sprintf(namespace, "y", "7"):                                        "Namespace a differs from its copy in standard input, document 2",
		"apiVersion: v1\nkind: List\nitems: 3":                                         "must be a list",
		"apiVersion: karpenter.sh/v1beta1\nkind: NodePool":                             "kubectl get nodepools.v1.karpenter.sh",
		"apiVersion: policy/v1beta1\nkind: PodDisruptionBudget":                        "Replank reads policy/v1",
		strings.Split(all["YAML List"], "kind: List")[0]:                               "cut short",
		strings.Replace(all["YAML List"], "nodeName: node-2", "nodeName: [", 1):        "item 9: yaml: line 1",
		strings.Replace(all["JSON List"], `"100m"`, `"much"`, 1):                       "item 6: ReplicaSet web-1: spec.template.spec.containers[0].resources.limits.cpu: quantities must",
		strings.Replace(sample.Cluster, "{app: web}\n  annot", "{app: 1}\n  annot", 1): "document 7: Pod web-1-a: metadata.labels.app: got a number, want a string",
	} {
		if _, err := fromStdin(t.Context(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNewerCopyWins(t *testing.T) {
	older, newer := fmt.Sprintf(namespace, "old", "9"), fmt.Sprintf(namespace, "new", "10")
	want := summary(must(fromStdin(t.Context(), newer)))
	for _, text := range []string{older + newer, newer + older} {
		if got := summary(must(fromStdin(t.Context(), text))); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	if _, err := Read(t.Context(), []string{folder}, nil); err == nil {
		t.Error("an empty folder passes")
	}
	for name, text := range map[string]string{
		"deep/er/cluster.YML": sample.Cluster, "values.yaml": "replicas: 3", "README.md": "[", ".git/broken.yaml": "[",
	} {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	contents := must(Read(t.Context(), []string{folder}, nil))
	if len(contents.Objects) != 10 || !slices.Equal(contents.Skipped, []string{filepath.Join(folder, "values.yaml")}) {
		t.Errorf("got %d objects, and skipped %q", len(contents.Objects), contents.Skipped)
	}
}

func TestOversizeIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(t.Context(), []string{path}, nil); !errors.Is(err, errTooLarge) {
		t.Errorf("a file: got %v", err)
	}
	if _, err := io.ReadAll(&guard{text: strings.NewReader("four"), left: new(int64(3))}); !errors.Is(err, errTooLarge) {
		t.Errorf("a stream: got %v", err)
	}
}

func TestCancelDoesNotWaitForStdin(t *testing.T) {
	silent, writer := io.Pipe()
	t.Cleanup(func() { _ = writer.Close() })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, []string{"-"}, silent); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms() {
		if len(text) < window {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, firstErr := fromStdin(t.Context(), text)
		second, secondErr := fromStdin(t.Context(), text)
		if (firstErr == nil) != (secondErr == nil) {
			t.Fatalf("got %v, then %v", firstErr, secondErr)
		}
		if firstErr == nil && len(first.Objects) != len(second.Objects) {
			t.Fatalf("got %q, then %q", summary(first), summary(second))
		}
	})
}

// Cutting a List must never change what the YAML library would make of it.
func FuzzCutList(f *testing.F) {
	for _, items := range []string{
		"- a: 1\n- b: |\n    - c\n", "  - a\n  -\n# c\n  - - b\n", "- &x {a: 1}\n- *x\n", "- \"a\n- b\"\n", "- a: |+\n    b\n\n- c\n", "- \n|",
	} {
		f.Add(items)
	}
	f.Fuzz(func(t *testing.T, items string) {
		list := cutList([]byte("apiVersion: v1\nitems:\n" + items + "\nkind: List\n"))
		if list == nil {
			return
		}
		var got []string
		for i := range list.items {
			item, err := list.item(i)
			if err != nil {
				return
			}
			got = append(got, string(item))
		}
		whole, err := list.whole()
		if err == nil && !slices.EqualFunc(got, whole, func(a string, b jsontext.Value) bool { return a == string(b) }) {
			t.Fatalf("cut: %q, whole: %q", got, whole)
		}
	})
}

// BenchmarkRead reads a List of 3,000 pods.
func BenchmarkRead(b *testing.B) {
	pod := string(must(yaml.YAMLToJSON([]byte(strings.Split(sample.Cluster, "\n---\n")[6]))))
	pods := make([]string, 3000)
	for i := range pods {
		pods[i] = strings.Replace(pod, "web-1-a", fmt.Sprint("web-", i), 1)
	}
	list := json.RawMessage(`{"apiVersion":"v1","items":[` + strings.Join(pods, ",") + `],"kind":"List"}`)
	for name, text := range map[string][]byte{"JSON": must(json.MarshalIndent(list, "", "    ")), "YAML": must(yaml.JSONToYAML(list))} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				must(fromStdin(b.Context(), string(text)))
			}
		})
	}
}
