PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS = -s -w -X github.com/joiner/joiner/internal/cli.version=$(VERSION)
LAB_PACKAGES = ./e2e ./bootstrap/remote ./internal/lab ./hwdetect/...
export CGO_ENABLED = 0
export VERSION PREFIX DESTDIR PLUGINDIR
PACKAGE = GO_LDFLAGS='$(LDFLAGS)' sh packaging/package.sh

.PHONY: build provider probe install uninstall deb dist test lint vulncheck generate lab e2e e2e-full bench demo

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/joiner

provider:
	go build -ldflags '-s -w' -o bin/ ./cmd/terraform-provider-joiner

# The NVML probe is the only part that needs a C compiler. Without it, joiner
# asks nvidia-smi.
probe:
	$(PACKAGE) probe

install: build provider
	$(PACKAGE) install

uninstall:
	$(PACKAGE) uninstall

# bin/joiner.deb, for this machine's architecture and with only its probe.
deb: build probe
	$(PACKAGE) deb

dist:
	$(PACKAGE) dist

test:
	go test ./...

lint:
	go vet -tags e2e,e2efull ./...
	golangci-lint run
	git ls-files -z '*.sh' .ci/run ':!templates' | xargs -0 shellcheck
	@# Each part of the node program is checked behind the library that it runs with.
	cd templates && for part in */*.sh; do \
		cat node/lib.sh $$part | shellcheck - || { echo "in templates/$$part, after node/lib.sh"; exit 1; }; \
	done

# Needs the network, for Go's vulnerability database. cgo brings in the probe.
vulncheck:
	CGO_ENABLED=1 go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./cmd/...

generate: build
	bin/joiner schema >joiner.schema.json
	UPDATE_REFERENCE=1 go test -count 1 -run TestReferenceIsCurrent ./internal/tfprovider

# The lab has no way out, so modules are downloaded first.
lab: build probe provider
	go mod download
	go build -o bin/ ./internal/lab/cmd/lab
	bin/lab install

e2e: lab deb
	bin/lab run -- go test -tags e2e -count 1 -p 1 -parallel 3 -timeout 20m $(TESTFLAGS) $(LAB_PACKAGES)

e2e-full: lab deb
	bin/lab install -vm
	bin/lab run -- go test -tags e2e,e2efull -count 1 -p 1 -parallel 3 -timeout 60m $(TESTFLAGS) $(LAB_PACKAGES)

bench: lab
	bin/lab install -ansible
	bin/lab run -- go test -tags e2e -count 1 -timeout 60m -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./e2e

demo: lab
	bin/lab demo
