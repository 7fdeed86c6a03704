package cli

import (
	"strings"
	"testing"
)

func TestAnEventIsOneLineOfText(t *testing.T) {
	for event, want := range map[string]string{
		`{"type":"dev.replank.warning.raised","subject":"Node/a","data":{"code":"C","message":"x\n\u001b[2J"}}`: `warning.raised    -  Node/a  C; x\n\x1b[2J`,
		`{"type":"dev.replank.node.painted","nodepool":"web","subject":"Node/a","data":{}}`:                     `node.painted      web  Node/a`,
	} {
		var out strings.Builder
		if err := printEvent(&out, asTable, []byte(event)); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("got %q (%v), want %q", &out, err, want)
		}
	}
}

func TestEventsNamesAFolderWithNoController(t *testing.T) {
	failsWith(t, "has no subscriber.json", "events", "--data", t.TempDir())
}
