// Package deploy holds the Helm chart, the container file and the manifests. docs/install.md describes them.
package deploy

// A chart cannot read files outside its folder, so it gets a CRD of its own.
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 crd paths=../events/policy output:crd:dir=replank/files
