# The three modules: the library, the command, and the tests that need more
# than the library may depend on.
MODULES := . codegen hack
NILSAFE := $(CURDIR)/bin/nilsafe

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

.PHONY: help build generate verify demo test race e2e bench vet lint

help: ## list the targets
	@grep -E '^[a-z0-9-]+:.*## ' Makefile | sed 's/:.*## /\t/' | expand -t 18

build: ## build bin/nilsafe
	go build -C codegen -o "$(NILSAFE)" ./cmd/nilsafe

verify: VERIFY := --verify
generate verify: build ## write the generated files; verify fails if one is stale
	"$(NILSAFE)" gen $(VERIFY) --allow-floats --decodable --crd-dir apis/flagger ./apis/flagger/...
	"$(NILSAFE)" gen $(VERIFY) ./apis/sealer/...
	cd hack && "$(NILSAFE)" gen $(VERIFY) --allow-floats --crd-dir test/fixtures/crds ./test/fixtures/...
	cd hack && "$(NILSAFE)" gen $(VERIFY) --decodable --crd-dir examples/pool/crds ./examples/pool/v1 ./examples/pool/v2
	cd hack/examples/quickstart && "$(NILSAFE)" gen $(VERIFY) --crd-dir config/crd/bases ./api/...
	cd hack/examples/site && "$(NILSAFE)" import $(VERIFY) --out imported upstream
	cd hack/examples/site && "$(NILSAFE)" gen $(VERIFY) --crd-dir crds ./v1
	rm -rf bin/_clients && NILSAFE="$(NILSAFE)" hack/test/clients.sh "$(CURDIR)/bin/_clients"
	$(if $(VERIFY),diff -r bin/_clients hack/test/clients,rm -rf hack/test/clients && mv bin/_clients hack/test/clients)

demo: export DEMO_FILE := $(value FILE)
unexport FILE
demo: build ## show what plain types lose; FILE=path takes any Flagger manifest
	"$(NILSAFE)" gen --allow-floats --decodable --crd-dir apis/flagger ./apis/flagger/...
	@go build -C hack -o "$(CURDIR)/bin/demo" ./examples/demo
	@echo; bin/demo "$$DEMO_FILE"

test: ## run the tests of every module; needs only Go
	for m in $(MODULES); do go test -C $$m -count 1 -timeout 30m ./... || exit 1; done

race: ## run the library's and the command's tests under the race detector
	for m in . codegen; do go test -C $$m -race -timeout 30m ./... || exit 1; done

# Set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd, or have micromamba fetch them.
ASSETS := $(or $(KUBEBUILDER_ASSETS),$(CURDIR)/bin/kube/bin)

e2e: $(ASSETS)/kube-apiserver ## run the end-to-end tests on a real kube-apiserver
	KUBEBUILDER_ASSETS="$(ASSETS)" go test -C hack -count 1 -timeout 30m ./test/e2e/... ./test/effect/...

.PHONY: e2e-oldest
e2e-oldest: $(ASSETS)/kube-apiserver ## run test/e2e/*_both_test.go on controller-runtime v0.22, under the race detector
	cd hack && KUBEBUILDER_ASSETS="$(ASSETS)" go test -modfile oldest.mod -tags oldest -race -count 1 -timeout 30m \
		test/e2e/main_test.go test/e2e/objects_test.go test/e2e/*_both_test.go test/e2e/*_oldest_test.go

$(CURDIR)/bin/kube/bin/kube-apiserver:
	micromamba create -y -q -p "$(CURDIR)/bin/kube" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd

BENCH ?= .
ROUNDS ?= 5

bench: ## measure beside the peers; BENCH=regexp picks some
	go test -C hack -c -o "$(CURDIR)/bin/bench.test" ./bench
	for round in $$(seq $(ROUNDS)); do \
		bin/bench.test -suites -test.run "$(BENCH)" -test.bench "$(BENCH)" -test.benchtime 300ms || exit 1; \
	done > bin/bench.txt || { tail -n 30 bin/bench.txt; exit 1; }
	go run -C hack ./internal/ratios < bin/bench.txt

vet: ## build and vet every module
	for m in $(MODULES); do go build -C $$m ./... && go vet -C $$m ./... || exit 1; done

lint: $(GOLANGCI_LINT) build ## run golangci-lint on every module, and nilsafe vet where there are kinds
	for m in . hack; do (cd $$m && "$(NILSAFE)" vet --fail-on warning ./...) || exit 1; done
	for m in $(MODULES); do (cd $$m && "$(GOLANGCI_LINT)" run --allow-parallel-runners ./...) || exit 1; done

$(GOLANGCI_LINT):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

.PHONY: dist install-test api api-check

dist: ## write the modules at HEAD to dist/, as a GOPROXY; VERSION=v0.1.0 names them
	rm -rf dist
	go run -C hack ./internal/dist -version "$(VERSION)"

install-test: dist ## follow the README from outside the checkout, from git and from dist/
	go test -C hack -count 1 -timeout 40m -v ./test/install -dist "$(CURDIR)/dist"

api: build ## record the public names and the command's flags in hack/api/
	go run -C hack ./internal/surface -write

api-check: build ## fail if something recorded in hack/api/ has gone or changed
	go run -C hack ./internal/surface
