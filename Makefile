VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
TOOLS := $(CURDIR)/bin/tools
SDK_MODULES := test/sdk/node_modules/.package-lock.json

BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_CONNECT := connectrpc.com/connect/cmd/protoc-gen-connect-go@v1.21.1
PROTOC_GEN_VTPROTO := github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.0

# $(call tool,PACKAGE@VERSION) installs a tool, unless that version is there.
tool = @go version -m "$(TOOLS)/$(notdir $(firstword $(subst @, ,$(1))))" 2>/dev/null \
	| grep -q '^.mod.*$(lastword $(subst @, ,$(1)))[[:space:]]' \
	|| { echo "go install $(1)"; GOBIN="$(TOOLS)" go install $(1); }
buf = cd proto && PATH="$(TOOLS):$$PATH" buf

.PHONY: run build engine test lint generate bench proto-tools

run: build
	@bin/truefill engine || echo "Running without analytics. To turn them on, run 'make engine' and start again."
	@exec bin/truefill up --demo --data .truefill/demo --ports auto

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/truefill ./cmd/truefill

engine: build
	bin/truefill engine

# The end-to-end tests build the program themselves, which Go's test cache cannot see.
# Each of their packages fills a small machine, so they take turns.
test: engine $(SDK_MODULES)
	go test ./...
	cd test && go test -count=1 -p 1 ./...

lint: proto-tools $(SDK_MODULES)
	$(call tool,$(GOLANGCI_LINT))
	"$(TOOLS)/golangci-lint" run --allow-parallel-runners ./...
	cd test && "$(TOOLS)/golangci-lint" run --allow-parallel-runners ./...
	$(buf) lint
	$(buf) format --diff --exit-code
	rm -rf bin/.generated
	$(buf) generate --output ../bin/.generated/proto
	@for file in $$(cd bin/.generated && find pkg -type f) pkg/pb/*.pb.go; do \
		cmp -s $$file bin/.generated/$$file || { echo "$$file is out of date: run 'make generate'"; exit 1; }; \
	done
	cd test/sdk && npm run --silent lint

generate: proto-tools
	$(buf) format --write
	$(buf) generate

bench: engine
	bin/truefill bench

proto-tools:
	$(call tool,$(BUF))
	$(call tool,$(PROTOC_GEN_GO))
	$(call tool,$(PROTOC_GEN_VTPROTO))
	$(call tool,$(PROTOC_GEN_CONNECT))

$(SDK_MODULES): test/sdk/package.json test/sdk/package-lock.json
	cd test/sdk && npm ci --ignore-scripts --no-audit --no-fund
