// Package sample holds the small cluster that ingest's tests share.
package sample

import _ "embed"

// Cluster is a dump of one pool with one node, as multi-document YAML. Wherever it holds something that must
// stay out of the log, the text has the word SECRET.
//
//go:embed cluster.yaml
var Cluster string
