VERSION := $(shell cat provider/VERSION)
PULUMI_VERSION := $(shell awk '$$1 == "github.com/pulumi/pulumi/pkg/v3" { print substr($$2, 2) }' tools/pulumi/go.mod)

# Where Pulumi would download the plugin, such as github://api.github.com/OWNER/REPOSITORY.
PLUGIN_DOWNLOAD_URL ?=
# More flags for `go test`, such as -v.
TESTFLAGS ?=
# Builds the wheel.
PYTHON ?= python3

PLUGIN := bin/pulumi-resource-awsattach
NODE_MODULES := node_modules/.package-lock.json
NODE_SDK := sdk/nodejs/bin/index.js
GENERATED := schema.json sdk
SWEEP := 'TestEveryOperation|TestALargeFleet'

# The demo and `make install` use the CLI on PATH, or else the pinned one.
USER_PULUMI := $(shell command -v pulumi)
PULUMI := $(or $(USER_PULUMI),$(CURDIR)/bin/pulumi)

.DELETE_ON_ERROR:
.PHONY: build install demo test test-examples test-sweep test-race test-kernel test-systemd test-live bench bench-postgres debian-guests debian-guest debian-11-guest guest-kernel lint generate check-generated dist npm-package wheel tools node-sdk

## Using

build:
	go build -o $(PLUGIN) $(if $(PLUGIN_DOWNLOAD_URL),-ldflags "-X $(shell go list ./provider).PluginDownloadURL=$(PLUGIN_DOWNLOAD_URL)") ./cmd/pulumi-resource-awsattach

install: build $(if $(USER_PULUMI),,bin/pulumi)
	"$(PULUMI)" plugin install resource awsattach $(VERSION) --file $(PLUGIN) --reinstall

demo: build $(if $(USER_PULUMI),,tools)
	go run ./tests/demo -pulumi "$(PULUMI)"

## Checking

# End-to-end tests spend much of their time waiting, so more run at once than
# there are cores. They also read files that Go's test cache cannot see.
test: build tools
	go test $(TESTFLAGS) -count=1 -p 2 -parallel 18 -timeout 30m -skip $(SWEEP) \
		./tests/scenarios ./tests/convergence ./tests/fleet ./tests/live ./tests/contract ./tests/harness ./tests/release \
		./cmd/... ./internal/... ./provider/...

# The SDKs' generator, and the examples and the docs' programs on those SDKs.
test-examples: build tools node-sdk
	go test $(TESTFLAGS) -count=1 -parallel 8 -timeout 30m ./tests/examples
	go test -C tools/sdkgen $(TESTFLAGS) -count=1 ./...

# A fault at every call of every operation, and the largest fleets.
test-sweep:
	go test $(TESTFLAGS) -run $(SWEEP) ./tests/convergence ./tests/fleet

# The sweep moves one resource at a time, so it has little to race with.
test-race:
	go test $(TESTFLAGS) -race -timeout 40m -skip $(SWEEP) ./internal/... ./provider/... ./tests/convergence ./tests/fleet

# Boots Linux guests under QEMU. Needs Debian with the packages in tests/kernel/packages.txt.
test-kernel: build tools
	tests/kernel/build-guest.sh .cache/kernel
	AWSATTACH_TEST_KERNEL="$(CURDIR)/.cache/kernel" PATH="$$PATH:/usr/sbin:/sbin" \
		go test $(TESTFLAGS) -count=1 -timeout 40m ./tests/kernel

# Boots Debian under QEMU. Its images are built once, as root or with sudo, and kept in .cache.
ON_DEBIAN = AWSATTACH_TEST_DEBIAN="$(CURDIR)/.cache/debian" AWSATTACH_TEST_DEBIAN_11="$(CURDIR)/.cache/debian-11" \
	PATH="$$PATH:/usr/sbin:/sbin" go test -count=1 -timeout 40m ./tests/systemd
test-systemd: build tools node-sdk debian-guests
	$(ON_DEBIAN) $(TESTFLAGS)

bench-postgres: build tools debian-guest
	$(ON_DEBIAN) -run '^$$' -bench . -benchtime 3x

# Each build keeps one core busy.
debian-guests:
	$(MAKE) -j 2 debian-guest debian-11-guest

debian-guest: guest-kernel
	tests/kernel/build-debian.sh .cache/kernel .cache/debian 12

debian-11-guest: guest-kernel
	tests/kernel/build-debian.sh .cache/kernel .cache/debian-11 11

guest-kernel:
	tests/kernel/build-guest.sh .cache/kernel

# Creates billable resources in the AWS account of the current credentials.
test-live: build tools
	AWSATTACH_LIVE=1 go test -v -count=1 -timeout 90m ./tests/live

bench: build tools
	go run ./tests/bench $(BENCHFLAGS)

lint: bin/golangci-lint node-sdk
	go vet ./...
	go build -C sdk/go ./...
	bin/golangci-lint run
	cd tools/sdkgen && ../../bin/golangci-lint run
	cd examples/go && ../../bin/golangci-lint run
	cd tests/automation/go && ../../../bin/golangci-lint run
	npx tsc --strict --noEmit --project examples/typescript
	npx tsc --strict --noEmit --project examples/failover

## Generating

generate: build
	go run -C tools/sdkgen . "$(CURDIR)/$(PLUGIN)" "$(CURDIR)"

check-generated: generate
	@stale=$$(git status --porcelain -- $(GENERATED)) && test -z "$$stale" || \
		{ echo "Run 'make generate' and commit the result:"; echo "$$stale"; exit 1; }

## Packaging

# `make dist HOST_ONLY=1` builds this machine's archive instead of all six.
dist:
	@command -v goreleaser >/dev/null || { echo "make dist needs GoReleaser 2: https://goreleaser.com/install"; exit 1; }
	sed '$(if $(HOST_ONLY),s/targets: .*/targets: [$(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)]/)' .goreleaser.yaml | \
		VERSION=$(VERSION) PLUGIN_DOWNLOAD_URL=$(PLUGIN_DOWNLOAD_URL) goreleaser release --snapshot --clean --config -
	$(MAKE) npm-package wheel

npm-package: node-sdk
	mkdir -p dist
	npm pack --workspace sdk/nodejs --pack-destination dist --ignore-scripts --loglevel warn

# pip downloads setuptools, unless one that can build wheels is installed. It builds
# in the source folder, so it gets a copy.
wheel:
	rm -rf .cache/wheel && mkdir -p .cache && cp -R sdk/python .cache/wheel
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .cache/wheel \
		$$($(PYTHON) -c 'import setuptools.command.bdist_wheel' 2>/dev/null && echo --no-build-isolation)

## What the targets above need

tools: bin/pulumi bin/pulumi-language-yaml

node-sdk: $(NODE_SDK)

# The Automation API refuses a CLI that does not know its version. `go build`
# leaves an unchanged binary's time alone, hence each touch.
bin/pulumi: tools/pulumi/go.mod
	@echo "Building the Pulumi CLI $(PULUMI_VERSION). The first time, this takes several minutes."
	go build -C tools/pulumi -o ../../$@ \
		-ldflags "-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)" \
		github.com/pulumi/pulumi/pkg/v3/cmd/pulumi
	@touch $@

bin/pulumi-language-yaml: tools/yaml/go.mod
	go build -C tools/yaml -o ../../$@ github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml
	@touch $@

bin/golangci-lint: tools/lint/go.mod
	go build -C tools/lint -o ../../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

$(NODE_SDK): $(NODE_MODULES) schema.json
	npm run build --workspace sdk/nodejs
