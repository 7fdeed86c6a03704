package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

const auditLog = "audit.log"

// Access reviews are questions, although they are sent as creations.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: authorization.k8s.io}, {group: authentication.k8s.io}]
- level: Request
  users: [` + string(Audited) + `]
  verbs: [create, update, patch, delete, deletecollection]
`

// A Write is a request to change something, whether or not it succeeded.
type Write struct {
	Verb   string `json:"verb"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Name        string `json:"name"`
	} `json:"objectRef"`
}

// Writes lists the writes of [Audited] so far, from the API server's audit log.
func (c *Cluster) Writes() ([]Write, error) {
	content, err := os.ReadFile(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(content) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var w Write
		if err := json.Unmarshal(line, &w); err != nil {
			return nil, fmt.Errorf("read %s: %w", c.path(auditLog), err)
		}
		writes = append(writes, w)
	}
	return writes, nil
}
