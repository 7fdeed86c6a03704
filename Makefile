# docs/testing.md describes these targets.

KUBERNETES_VERSION    := 1.34.3
ETCD_VERSION          := 3.4.16
GOLANGCI_LINT_VERSION := 2.12.2
MOTO_VERSION          := 5.1.22
HELM_VERSION          := 4.2.0

# Tools live outside the checkout, in folders named after what they were made
# from, so that clones share them and a changed pin cannot find a stale one.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/replank
pins = $(firstword $(shell cat test/tools/$(1)/go.mod test/tools/$(1)/go.sum | cksum))

CONTROL_PLANE := $(CACHE)/kubernetes-$(KUBERNETES_VERSION)-etcd-$(ETCD_VERSION)
LINTER        := $(CACHE)/golangci-lint-$(GOLANGCI_LINT_VERSION)
MOTO          := $(CACHE)/moto-$(MOTO_VERSION)
HELM          := $(CACHE)/helm-$(HELM_VERSION)
KARPENTER     := $(CACHE)/karpenter-$(call pins,karpenter)
KWOK          := $(CACHE)/kwok-$(call pins,kwok)
NATS_CLI      := $(CACHE)/nats-$(call pins,nats)
PROVIDER      := $(CACHE)/provider-$(call pins,provider)

# RUN picks end-to-end tests, as go test -run does.
RUN ?= .
# ORACLE holds flags for the comparison with kube-scheduler, such as -seed=7 -clusters=100.
ORACLE ?=
# LINT picks the packages to lint.
LINT := ./...

.PHONY: build test lint generate check-generated test-report test-alerts e2e e2e-full e2e-aws e2e-chart e2e-oracle e2e-provider e2e-tools
.NOTPARALLEL:

build:
	go build -o bin/replank ./cmd/replank

test:
	go test ./...

test-report:
	@command -v chromium >/dev/null || { \
		echo "chromium is not on PATH. On Debian, run: apt-get install chromium" >&2; exit 1; }
	go test -count=1 -tags browser -run TestPage ./test/audit

# conda-forge's prometheus package has no promtool.
test-alerts:
	@command -v promtool >/dev/null || { \
		echo "promtool is not on PATH. On Debian, it is in the package promtool or, before 13, prometheus." >&2; exit 1; }
	promtool check rules deploy/replank/files/alerts.yaml
	promtool test rules deploy/alerts_test.yaml

lint: $(LINTER)/.installed
	go vet -tags browser,e2e,long $(LINT)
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
run-e2e = PATH="$(CURDIR)/bin:$(KARPENTER):$(KWOK):$(NATS_CLI):$(CONTROL_PLANE)/bin:$$PATH" \
	go test -count=1 -v -parallel=12 -run '$(RUN)' -tags $(1) -timeout $(2) ./test/e2e

e2e: build e2e-tools e2e-aws e2e-chart e2e-oracle
	$(call run-e2e,e2e,20m)

e2e-full: build e2e-tools e2e-aws e2e-chart e2e-oracle e2e-provider
	$(call run-e2e,'e2e long',60m)

e2e-aws: $(MOTO)/.installed
	PATH="$(MOTO)/bin:$$PATH" go test -count=1 -run TestMoto -tags e2e ./ingest/aws

e2e-chart: build e2e-tools $(HELM)/.installed
	go build -o bin/nats-server github.com/nats-io/nats-server/v2
	PATH="$(CURDIR)/bin:$(KARPENTER):$(KWOK):$(HELM)/bin:$(CONTROL_PLANE)/bin:$$PATH" \
		go test -count=1 -v -run '$(RUN)' -tags e2e -timeout 20m ./test/chart

e2e-oracle: $(CONTROL_PLANE)/.installed $(KARPENTER)/.installed
	PATH="$(KARPENTER):$(CONTROL_PLANE)/bin:$$PATH" go test -count=1 -v -tags e2e -timeout 60m ./test/oracle $(ORACLE)

e2e-provider: build e2e-tools $(MOTO)/.installed $(PROVIDER)/.installed
	PATH="$(CURDIR)/bin:$(PROVIDER):$(KARPENTER):$(KWOK):$(CONTROL_PLANE)/bin:$(MOTO)/bin:$$PATH" \
		go test -count=1 -v -tags e2e -timeout 20m ./test/provider

e2e-tools: $(CONTROL_PLANE)/.installed $(KARPENTER)/.installed $(KWOK)/.installed $(NATS_CLI)/.installed
	go build -o bin/subscriber ./docs/examples/subscriber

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

$(HELM)/.installed:
	$(call conda-install,kubernetes-helm=$(HELM_VERSION))

$(LINTER)/.installed:
	$(call conda-install,golangci-lint=$(GOLANGCI_LINT_VERSION))

$(KARPENTER)/.installed:
	go -C test/tools/karpenter build -o "$(@D)/karpenter" sigs.k8s.io/karpenter/kwok
	mkdir -p "$(@D)/crds"
	module=$$(go -C test/tools/karpenter list -m -f '{{.Dir}}' sigs.k8s.io/karpenter) && \
		install -m 644 "$$module"/pkg/apis/crds/*.yaml "$$module"/kwok/apis/crds/*.yaml "$(@D)/crds"
	touch "$@"

$(NATS_CLI)/.installed:
	go -C test/tools/nats build -o "$(@D)/nats" github.com/nats-io/natscli/nats
	touch "$@"

$(KWOK)/.installed:
	go -C test/tools/kwok build -o "$(@D)/kwok" sigs.k8s.io/kwok/cmd/kwok
	touch "$@"

$(PROVIDER)/.installed:
	go -C test/tools/provider build -o "$(@D)/karpenter-provider-aws" github.com/aws/karpenter-provider-aws/cmd/controller
	mkdir -p "$(@D)/crds"
	module=$$(go -C test/tools/provider list -m -f '{{.Dir}}' github.com/aws/karpenter-provider-aws) && \
		install -m 644 "$$module"/pkg/apis/crds/*.yaml "$(@D)/crds"
	touch "$@"
