export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath
# The linter's cache holds absolute paths: shared with another checkout, it reports that one's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

TAGS := system,vm,crash,bench
GOTEST := go run ./test/gotest -count=1
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
# The end-to-end tests whose outcome depends most on Ironic's version.
IRONIC_TESTS := ThreeMasters|Dell|IronicsPort|CannotStart|RunningIronic|Promise[126]|Trouble|Retry|Wipe
# The end-to-end tests in which most goroutines meet: installs, retries, putting back, and workers.
RACE_TESTS := ThreeMasters|SwappedEntries|InspectChecks|WorkersAreInstalled

.PHONY: help build dist image demo demo-fault lab test test-quick test-race test-system test-crash test-ironics test-vm bench reference lint lint-page components ironic podman clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/metalstrap
	go build -ldflags "$$(packaging/stamp.sh ldflags)" -o bin/metalstrap ./cmd/metalstrap

dist: ## Build the binaries, debs, rpms and checksums into dist/ (ARCHES="amd64 arm64")
	packaging/dist.sh $(or $(ARCHES),amd64 arm64)

image: ## Build the container image localhost/metalstrap (BUILDER="podman build")
	$(or $(BUILDER),podman build) --file Containerfile --tag localhost/metalstrap --build-arg LDFLAGS="$$(packaging/stamp.sh ldflags)" .

demo: ironic ## Install three simulated servers with real Ironic
	@go run ./test/demo $(ARGS)

demo-fault: ironic ## The same with one faulty server: a diagnosis, then a retry
	@go run ./test/demo -fault $(ARGS)

lab: ironic ## Rack three simulated servers, and open a shell in which to install them yourself
	@go run ./test/demo -shell

test: components ## Run every test that needs no root
	$(GOTEST) -timeout 25m -parallel 4 ./...

# Several packages mostly wait, so more of them run at once than there are cores.
test-quick: ## Run the package tests that start no Ironic, API server or other program
	$(GOTEST) -p 6 $$(go list ./internal/... | grep -Ev '/internal/(handoff|ironic)$$')

test-race: export CGO_ENABLED := 1
test-race: components ## Run the package tests and the main end-to-end tests under the race detector (needs gcc)
	$(GOTEST) -race -timeout 25m ./internal/...
	go build -race -o bin/lab/metalstrap-race ./cmd/metalstrap
	METALSTRAP_LAB_BINARY=$(CURDIR)/bin/lab/metalstrap-race GORACE=halt_on_error=1 CGO_ENABLED=0 \
		$(GOTEST) -timeout 25m -parallel 4 -run '$(RACE_TESTS)' ./test/e2e

test-system: components podman ## Run the tests that need root and the packages in .ci/packages.txt
	$(GOTEST) -timeout 25m -tags system ./test/system/...

test-crash: components ## Kill the daemon and Ironic around every change (SEED=N repeats a run)
	METALSTRAP_LAB_SEED=$(SEED) go test -v -count=1 -timeout 60m -parallel 10 -tags crash ./test/crash

test-ironics: components ## Run the main end-to-end tests on Debian sid's Ironic (SUITES="sid forky"; RUN=PATTERN picks tests)
	for suite in $(or $(SUITES),sid); do \
		METALSTRAP_LAB_IRONIC=$$(test/lab/component/fetch-ironic.sh $$suite) && export METALSTRAP_LAB_IRONIC && \
		$(GOTEST) -timeout 40m -parallel 4 -run '$(or $(RUN),$(IRONIC_TESTS))' ./test/e2e || exit; \
	done

test-vm: ironic ## Install emulated servers that run the real agent (needs root; RUN=PATTERN picks tests)
	test/vm/install-packages.sh
	go test -v -count=1 -timeout 60m -p 1 -tags vm -run '$(RUN)' ./test/vm/...

bench: ironic ## Measure the daemon beside its baselines (needs nginx, procps, curl and openssl; RUN=PATTERN picks some)
	go test -v -count=1 -timeout 90m -tags bench -run '$(RUN)' ./test/bench

reference: ## Write docs/reference/commands.md from the program's help
	go test ./internal/cli -count=1 -run TestTheCommandReferenceIsCurrent -rewrite-reference

lint: lint-page ## Run go vet, golangci-lint, shellcheck, flake8 and mypy
	go vet -tags $(TAGS) ./...
	$(GOLANGCI_LINT) run ./...
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
	git ls-files -z '*.py' | xargs -0 flake8
	git ls-files -z '*.py' | xargs -0 mypy --strict --ignore-missing-imports --cache-dir /dev/null

lint-page: ## Type-check and lint the status page (needs npm)
	cd internal/status/page && npx --yes --package typescript@5.9.3 tsc --project jsconfig.json
	cd internal/status/page && npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings

components: ironic ## Fetch Ironic, kube-apiserver, etcd and kubectl into the user's cache folder
	@test/lab/component/fetch-kubernetes.sh >/dev/null

ironic:
	@test/lab/component/fetch-ironic.sh >/dev/null

podman: ## Fetch podman, and build the lab's Ironic image, into the user's cache folder
	@test/lab/component/fetch-podman.sh >/dev/null

clean: ## Remove what was built
	rm -rf bin dist
