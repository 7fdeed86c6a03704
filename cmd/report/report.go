// Package report draws a stretch of the log as one HTML page that needs no network.
//
// Text from the cluster travels as compressed data and is only ever set as
// text, and the page's security policy allows nothing but its own script and style.
package report

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"io"
	"text/template"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
	//go:embed draw.js
	drawScript string
	//go:embed detail.js
	detailScript string
	//go:embed page.js
	pageScript string

	// Nothing that fills it is from a cluster, except as base64.
	page = template.Must(template.New("page").Parse(pageText))
)

// seconds count from the start of the report.
type seconds float64

// data is what the page's script reads.
type data struct {
	Title     string `json:"title"`
	Cluster   string `json:"cluster"`
	Simulated bool   `json:"simulated"`
	// Start is in Unix milliseconds.
	Start  int64   `json:"start"`
	Length seconds `json:"length"`
	Lanes  []*lane `json:"lanes"`
	Moves  []*move `json:"moves"`
	// Notes are all entries but those about pods, which Moves hold.
	Notes     []note      `json:"notes"`
	Workloads []*workload `json:"workloads"`
	// Each has what is, and what is allowed, wanted, or (for the cost) the number of nodes.
	Budget series `json:"budget"`
	Ready  series `json:"ready"`
	Cost   series `json:"cost"`
}

// lane is the life of one NodeClaim.
type lane struct {
	Name   string `json:"name"`
	Claim  string `json:"claim"`
	Info   string `json:"info"`
	Phases []span `json:"phases"`
	price  float64
	exists bool
}

type span struct {
	From  seconds `json:"t"`
	Phase phase   `json:"phase"`
}

type phase string

const (
	booting  phase = "booting"
	running  phase = "running"
	replaced phase = "replacement"
	drifted  phase = "drifted"
	draining phase = "draining"
	emptied  phase = "emptied"
	leaving  phase = "leaving"
	notReady phase = "notReady"
	gone     phase = "gone"
)

// move is the end of one pod, and its successor if Replank moved it.
type move struct {
	Pod       string   `json:"pod"`
	Workload  string   `json:"workload,omitempty"`
	Command   string   `json:"command,omitempty"`
	By        string   `json:"by"`
	From      string   `json:"from"`
	At        seconds  `json:"t"`
	Why       string   `json:"why,omitempty"`
	Target    string   `json:"target,omitempty"`
	Successor string   `json:"successor,omitempty"`
	To        string   `json:"to,omitempty"`
	Placement string   `json:"placement,omitempty"`
	Evicted   *seconds `json:"evicted,omitempty"`
	Landed    *seconds `json:"landed,omitempty"`
	Ready     *seconds `json:"ready,omitempty"`
	Failing   *seconds `json:"failing,omitempty"`
}

type note struct {
	At      seconds `json:"t"`
	Seq     uint64  `json:"seq"`
	Type    string  `json:"type"`
	By      string  `json:"by,omitempty"`
	Message string  `json:"message"`
	Node    string  `json:"node,omitempty"`
	Command string  `json:"command,omitempty"`
	Plan    string  `json:"plan,omitempty"`
	Rollout string  `json:"rollout,omitempty"`
}

type workload struct {
	Name          string `json:"name"`
	Ready         series `json:"ready"`
	ready, wanted int
}

// series is a step function: the time, and two values.
type series [][3]float64

// set keeps only changes, and only the last of those at one time.
func (s *series) set(at seconds, a, b float64) {
	if n := len(*s); n > 1 && (*s)[n-1][0] == float64(at) {
		*s = (*s)[:n-1]
	}
	if n := len(*s); n == 0 || (*s)[n-1][1] != a || (*s)[n-1][2] != b {
		*s = append(*s, [3]float64{float64(at), a, b})
	}
}

func (d *data) write(out io.Writer) error {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := json.NewEncoder(compressor).Encode(d); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	script := drawScript + detailScript + pageScript
	return page.Execute(out, struct{ Style, StyleHash, Script, ScriptHash, Data string }{
		style, hash(style), script, hash(script), base64.StdEncoding.EncodeToString(packed.Bytes()),
	})
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
