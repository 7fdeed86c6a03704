package policy

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 crd paths=. output:crd:dir=../../deploy/crd
