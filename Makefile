VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
TOOLS := $(CURDIR)/bin/tools
SDK_MODULES := test/sdk/node_modules/.package-lock.json
CONSOLE_MODULES := test/console/node_modules/.package-lock.json
PYTHON ?= python3
VENV := $(CURDIR)/bin/venv
VENV_READY := bin/venv/requirements-dev.txt
NAUTILUS_READY := bin/nautilus/requirements.txt
NAUTILUS2_READY := bin/nautilus2/requirements.txt
PYTHON_CLIENT := clients/python
PYTHON_PROTOS := $(filter-out %/inbox.proto %/service.proto,$(wildcard proto/truefill/v1/*.proto))
# The linter runs vet. Process tests share one build of the program, which Go's test cache cannot see.
GO_TEST := go test -vet=off
PROCESS_TEST := TRUEFILL_PROGRAM="$(CURDIR)/bin/truefill" TRUEFILL_PYTHON="$(VENV)/bin/python" $(GO_TEST) -count=1

BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_VTPROTO := github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.0

# $(call tool,PACKAGE@VERSION) installs a tool, unless that version is there.
tool = @go version -m "$(TOOLS)/$(notdir $(firstword $(subst @, ,$(1))))" 2>/dev/null \
	| grep -q '^.mod.*$(lastword $(subst @, ,$(1)))[[:space:]]' \
	|| { echo "go install $(1)"; GOBIN="$(TOOLS)" go install $(1); }
buf = cd proto && PATH="$(TOOLS):$$PATH" buf
# $(call protoc_python,FOLDER) writes the Python client's messages under a folder.
protoc_python = mkdir -p $(1) && "$(VENV)/bin/python" -m grpc_tools.protoc -Iproto --python_out=$(1) --pyi_out=$(1) $(PYTHON_PROTOS)

.PHONY: test-incidents test-crowd bench-distance run build engine secrets cluster-drill test test-python test-console lint lint-python lint-console generate generate-python bench bench-wide bin/tools/bench bench-console bench-tracing proto-tools bench-scale bench-takeover test-failover

run: build
	@exec bin/truefill up --demo --all-venues --data .truefill/demo --ports auto

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/truefill ./cmd/truefill

engine: build
	bin/truefill engine

.PHONY: dist check-dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist: build
	PYTHON="$(PYTHON)" deploy/dist.sh "$(or $(VERSION),devel)" $(PLATFORMS)

# Installs and runs the packages as a new user would. It downloads embedded ClickHouse afresh.
check-dist: dist engine
	cd test && $(PROCESS_TEST) -timeout 30m ./dist -platforms "$(PLATFORMS)" -python "$(PYTHON)"

# Builds each released commit, and holds today's build to its data, README and examples.
.PHONY: check-release
check-release: engine $(VENV_READY)
	cd test && $(PROCESS_TEST) -timeout 20m ./release -python "$(VENV)/bin/python"

secrets: build
	@bin/truefill deploy init

# For example: make cluster-drill ARGS="--seed 7 --json"
cluster-drill: engine bin/tools/docker-compose
	go build -o "$(TOOLS)/nats-server" github.com/nats-io/nats-server/v2
	cd test && go build -o "$(TOOLS)/cluster-drill" ./cluster/drill
	@"$(TOOLS)/cluster-drill" $(ARGS)

# The process tests of `make test`: they need no other program, and between them they cross the whole product.
QUICK := FromIntentToSQLAndThroughACrash TradingCommands EveryCallThroughEveryInterface TheDemoOnEveryVenue \
	PanicWithEverythingKilled EveryEarlierLedgerOpens VerifyReplayAndDoctor NothingLeavesBeforeTheFsync \
	ACrashAtEachPointConvergesOnOneOrder AWriterPausedBeforeItsAppendCannotAppend TheFeedHasEachEventOnceAcrossKills
QUICK_PATTERN = ^Test($(shell echo $(QUICK) | tr ' ' '|'))$$

.PHONY: test-all test-rest test-tools test-race test-fuzz test-seeds test-planted vet-macos
test: engine $(VENV_READY)
	$(GO_TEST) ./... ./test/simulation
	cd test && $(PROCESS_TEST) -p 1 -run '$(QUICK_PATTERN)' ./e2e ./crash
	$(MAKE) --no-print-directory test-python

test-all: test
	$(MAKE) --no-print-directory test-rest

test-tools: engine $(VENV_READY) $(NAUTILUS2_READY) $(SDK_MODULES) $(CONSOLE_MODULES) bin/tools/collector bin/tools/promtool bin/tools/docker-compose

# What test-all adds to test. Each package fills a small machine, so they take turns.
test-rest: test-tools
	cd test && $(PROCESS_TEST) -p 1 -skip '$(QUICK_PATTERN)' $$(go list ./... | grep -Ev '/(simulation|planted|dist|release)$$')
	$(MAKE) --no-print-directory test-console
	$(MAKE) --no-print-directory check-dist PLATFORMS=$$(go env GOOS)/$$(go env GOARCH)
	$(MAKE) --no-print-directory check-release

# The race detector needs a C compiler.
.PHONY: bin/truefill-race
bin/truefill-race:
	CGO_ENABLED=1 go build -race -o $@ ./cmd/truefill

test-race: engine bin/truefill-race
	CGO_ENABLED=1 $(GO_TEST) -race ./services/... ./pkg/store/... ./clients/go/...
	cd test && TRUEFILL_PROGRAM="$(CURDIR)/bin/truefill-race" $(GO_TEST) -count=1 -run '^TestAFloodOfOrdersAndReads$$' ./e2e

# Runs each fuzz target in the source. An input that fails is saved in its package's testdata.
FUZZ ?= -fuzztime 10000x -fuzzminimizetime 100x
test-fuzz:
	@grep -rEo --include='*_test.go' --exclude-dir=node_modules --exclude-dir=bin '^func Fuzz[A-Za-z0-9_]*' . | sort | sed 's/:func / /' | \
	while read -r file target; do \
		echo "$$target in $$(dirname $$file)"; \
		output=$$($(GO_TEST) -run '^$$' -fuzz "^$$target\$$" $(FUZZ) $$(dirname $$file) 2>&1 </dev/null) || { echo "$$output"; exit 1; }; \
	done

# The simulation, from a random seed or from SEED=. Those from 1,000,000,000 are of other kinds.
test-seeds:
	@seed=$(or $(SEED),$$(($$(od -An -N4 -tu4 /dev/urandom) % 900000000 + 1))); \
	echo "To repeat this run: make test-seeds SEED=$$seed"; \
	$(GO_TEST) -count=1 -v ./test/simulation -run 'Seeds$$' -from $$seed

# Each fault is built into a program of its own, so TRUEFILL_PROGRAM must name none.
test-planted: engine bin/tools/docker-compose
	cd test && TRUEFILL_PROGRAM= $(GO_TEST) -count=1 -timeout 20m -parallel 3 ./planted -drills 1

# Shows that the program and its tests compile for another system and processor.
vet-macos:
	GOOS=darwin GOARCH=arm64 go vet ./... ./test/...

# Every incident case on each venue, or on those of VENUES=.
VENUES ?= binance bybit okx
test-incidents:
	cd test && for venue in $(VENUES); do echo $$venue; go test -count=1 ./incidents -venue $$venue || exit 1; done

# Ten accounts on one address, for ten minutes. See docs/distance.md.
test-crowd:
	cd test && go test -count=1 -timeout 20m -v ./incidents -run TestTenAccounts -crowd 10m

# The times in docs/distance.md.
bench-distance:
	cd test && go test -count=1 -v ./incidents -run TestDistance -parallel 1 -timed

# The table in docs/profit.md.
.PHONY: bench-marking
bench-marking: engine
	cd test && go test ./e2e -run '^$$' -bench Marking -benchtime 1x -timeout 10m

test-console: build $(CONSOLE_MODULES)
	cd test/console && node --test --test-concurrency=3 --test-reporter=spec *.test.js

test-python: build $(VENV_READY)
	cd $(PYTHON_CLIENT) && "$(VENV)/bin/python" -m pytest -q

lint: lint-python lint-console proto-tools $(SDK_MODULES)
	$(call tool,$(GOLANGCI_LINT))
	"$(TOOLS)/golangci-lint" run --allow-parallel-runners ./...
	cd test && "$(TOOLS)/golangci-lint" run --allow-parallel-runners ./...
	cd test/collector && GOWORK=off "$(TOOLS)/golangci-lint" run --allow-parallel-runners ./...
	$(buf) lint
	$(buf) format --diff --exit-code
	rm -rf bin/.generated
	$(buf) generate --output ../bin/.generated/proto
	@for file in $$(cd bin/.generated && find pkg -type f) pkg/pb/*.pb.go; do \
		cmp -s $$file bin/.generated/$$file || { echo "$$file is out of date: run 'make generate'"; exit 1; }; \
	done
	go run ./pkg/core/codec/generate bin/.generated/codec.go
	@cmp -s bin/.generated/codec.go pkg/core/codec/messages.gen.go || { echo "the codec is out of date: run 'make generate'"; exit 1; }
	cd test/sdk && npm run --silent lint

lint-console: $(CONSOLE_MODULES)
	test/console/node_modules/.bin/eslint --config test/console/eslint.config.js app/console test/console
	test/console/node_modules/.bin/tsc --project app/console

lint-python: $(VENV_READY) $(NAUTILUS2_READY)
	cd $(PYTHON_CLIENT) && "$(VENV)/bin/ruff" check && "$(VENV)/bin/ruff" format --diff && "$(VENV)/bin/python" -m mypy
	cd test/bench && "$(VENV)/bin/ruff" check && "$(VENV)/bin/ruff" format --diff && "$(VENV)/bin/python" -m mypy
	cd test/nautilus && "$(VENV)/bin/ruff" check && "$(VENV)/bin/ruff" format --diff && "$(VENV)/bin/python" -m mypy
	rm -rf bin/.generated-python
	@$(call protoc_python,bin/.generated-python)
	@diff -rq -x __init__.py -x __pycache__ bin/.generated-python/truefill/v1 $(PYTHON_CLIENT)/src/truefill/v1 \
		|| { echo "the Python client's messages are out of date: run 'make generate'"; exit 1; }

generate: proto-tools
	$(buf) format --write
	$(buf) generate
	go generate ./pkg/core/codec
	$(MAKE) --no-print-directory generate-python

generate-python: $(VENV_READY)
	rm -f $(PYTHON_CLIENT)/src/truefill/v1/*_pb2.py*
	@$(call protoc_python,$(PYTHON_CLIENT)/src)

# BENCH holds flags, such as BENCH="-parts rate -runs 1". See docs/performance.md.
bench: engine bin/tools/bench $(SDK_MODULES) $(NAUTILUS_READY)
	bin/tools/bench $(BENCH)

bench-wide: engine bin/tools/bench $(VENV_READY)
	cd test && go test ./bench -run '^$$' -bench 'Wide/$(DEPLOYMENT)' -benchtime 1x -timeout 30m -v $(WIDE)
	bin/tools/bench -parts none $(BENCH)

bin/tools/bench:
	cd test && go build -o "$(TOOLS)/bench" ./bench

# It waits for the venues' rate limits, for a quarter of an hour or more.
.PHONY: soak-recovery
soak-recovery:
	cd test && go test -count=1 -v -timeout 1h ./recovery -lost-orders 200000

test-failover:
	cd test && go test -count=1 ./failover -args -slow

bench-scale: engine
	cd test && go test ./failover -run '^$$' -bench Scale -benchtime 1x -timeout 2m

bench-takeover: engine
	cd test && go test ./failover -run '^$$' -bench 'Takeover|Streams' -benchtime 1s -timeout 2m

bench-console: build $(CONSOLE_MODULES)
	cd test/console && node frames.js

bench-tracing: engine bin/tools/collector
	test/collector/cost.sh

bin/tools/collector: test/collector/main.go test/collector/go.mod
	cd test/collector && GOWORK=off go build -o "$(TOOLS)/collector" .

bin/tools/promtool:
	deploy/get-promtool.sh "$(TOOLS)"

bin/tools/docker-compose:
	deploy/get-compose.sh "$(TOOLS)"

proto-tools:
	$(call tool,$(BUF))
	$(call tool,$(PROTOC_GEN_GO))
	$(call tool,$(PROTOC_GEN_VTPROTO))

test/%/node_modules/.package-lock.json: test/%/package.json test/%/package-lock.json
	cd test/$* && npm ci --ignore-scripts --no-audit --no-fund

$(VENV_READY): $(PYTHON_CLIENT)/requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is required: name one with PYTHON=")'
	$(PYTHON) -m venv --clear "$(VENV)"
	"$(VENV)/bin/python" -m pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

# NautilusTrader needs Python 3.12. Unless PYTHON312 names one, micromamba fetches it from conda-forge.
$(NAUTILUS_READY): test/bench/requirements.txt
$(NAUTILUS2_READY): test/nautilus/requirements.txt
$(NAUTILUS_READY) $(NAUTILUS2_READY):
ifndef PYTHON312
	@command -v micromamba >/dev/null || { echo "name a Python 3.12 with PYTHON312=, or install micromamba"; exit 1; }
	test -x bin/python3.12/bin/python || micromamba create --quiet --yes --prefix "$(CURDIR)/bin/python3.12" --override-channels --channel conda-forge python=3.12
endif
	$(or $(PYTHON312),bin/python3.12/bin/python) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check --requirement $<
	cp $< $@
