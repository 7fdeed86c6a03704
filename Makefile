# docs/testing.md describes these targets.

KUBERNETES_VERSION    := 1.34.3
ETCD_VERSION          := 3.4.16
GOLANGCI_LINT_VERSION := 2.12.2
MOTO_VERSION          := 5.1.22

# Tools live outside the checkout, in folders named after what they were made
# from, so that clones share them and a changed pin cannot find a stale one.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/replank
pins = $(firstword $(shell cat test/tools/$(1)/go.mod test/tools/$(1)/go.sum | cksum))

CONTROL_PLANE := $(CACHE)/kubernetes-$(KUBERNETES_VERSION)-etcd-$(ETCD_VERSION)
LINTER        := $(CACHE)/golangci-lint-$(GOLANGCI_LINT_VERSION)
MOTO          := $(CACHE)/moto-$(MOTO_VERSION)
KARPENTER     := $(CACHE)/karpenter-$(call pins,karpenter)
KWOK          := $(CACHE)/kwok-$(call pins,kwok)

# RUN picks end-to-end tests, as go test -run does.
RUN ?= .
# LINT picks the packages to lint.
LINT ?= ./...

.PHONY: build test lint generate check-generated e2e e2e-full e2e-aws e2e-tools
.NOTPARALLEL:

build:
	go build -o bin/replank ./cmd/replank

test:
	go test ./...

lint: $(LINTER)/.installed
	go vet -tags e2e,long $(LINT)
	$(LINTER)/bin/golangci-lint run $(LINT)

generate:
	go generate ./...

# Compares the files before and after, so uncommitted work does not fail it.
checksums = git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null
check-generated:
	@before=$$(mktemp) && trap 'rm -f "$$before"' EXIT; \
	$(checksums) >"$$before"; \
	go generate ./... || exit 1; \
	$(checksums) | diff "$$before" - || { \
		echo "The files above were out of date and have been regenerated. Commit them." >&2; exit 1; }

# The tests enter a network namespace of their own; see test/cluster. The cases
# mostly wait, so more of them run at once than there are cores.
run-e2e = PATH="$(CURDIR)/bin:$(KARPENTER):$(KWOK):$(CONTROL_PLANE)/bin:$$PATH" \
	go test -count=1 -v -parallel=12 -run '$(RUN)' -tags $(1) -timeout $(2) ./test/e2e

e2e: build e2e-tools e2e-aws
	$(call run-e2e,e2e,20m)

e2e-full: build e2e-tools e2e-aws
	$(call run-e2e,'e2e long',60m)

e2e-aws: $(MOTO)/.installed
	PATH="$(MOTO)/bin:$$PATH" go test -count=1 -run TestMoto -tags e2e ./ingest/aws

e2e-tools: $(CONTROL_PLANE)/.installed $(KARPENTER)/.installed $(KWOK)/.installed

define conda-install
	@command -v micromamba >/dev/null || { \
		echo "micromamba is not on PATH. It is needed to install $(1) from conda-forge." >&2; \
		echo "Install it (https://mamba.readthedocs.io) and run this again." >&2; exit 1; }
	rm -rf "$(@D)"
	micromamba create --yes --quiet --prefix "$(@D)" --override-channels --channel conda-forge $(1)
	touch "$@"
endef

$(CONTROL_PLANE)/.installed:
	$(call conda-install,kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) etcd=$(ETCD_VERSION))

$(MOTO)/.installed:
	$(call conda-install,moto=$(MOTO_VERSION) flask flask-cors)

$(LINTER)/.installed:
	$(call conda-install,golangci-lint=$(GOLANGCI_LINT_VERSION))

$(KARPENTER)/.installed:
	go -C test/tools/karpenter build -o "$(@D)/karpenter" sigs.k8s.io/karpenter/kwok
	mkdir -p "$(@D)/crds"
	module=$$(go -C test/tools/karpenter list -m -f '{{.Dir}}' sigs.k8s.io/karpenter) && \
		install -m 644 "$$module"/pkg/apis/crds/*.yaml "$$module"/kwok/apis/crds/*.yaml "$(@D)/crds"
	touch "$@"

$(KWOK)/.installed:
	go -C test/tools/kwok build -o "$(@D)/kwok" sigs.k8s.io/kwok/cmd/kwok
	touch "$@"
