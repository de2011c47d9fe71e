RACE_FLAG := $(if $(filter 1,$(RACE)),-race)
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/runtimeos

.PHONY: build test test-race test-long lint lint-go lint-sdks generate bench release freeze

build:
	CGO_ENABLED=0 go build -trimpath ./cmd/runtimeos

# RACE=1 adds the race detector, which needs a C compiler.
test:
	go test $(RACE_FLAG) -timeout 20m ./...

# The packages whose goroutines share state. The detector slows SQLite tenfold,
# so all of the tests under it take too long for CI. Those skipped here are
# property tests that make one call at a time, and `make test` runs them.
test-race:
	CGO_ENABLED=1 go test -race -timeout 20m \
		-skip 'TestReplayUnderTheSamePolicy|TestTheLedgerAloneRebuilds|TestTotalsAreTheSum|TestErasuresChangeNoTotal' \
		$(addprefix ./internal/,lifecycle store server notify insight identity keys wire bridge inbound/... upstream/...)

test-long:
	.ci/install .ci/recipes/*.sh .ci/recipes/long/*.sh
	go test $(RACE_FLAG) -tags long -timeout 90m ./...

lint: lint-go lint-sdks

lint-go:
	go vet ./...
	golangci-lint run --build-tags long ./...

lint-sdks:
	cd test/node && npm run lint
	cd sdk/typescript && npm run lint
	.ci/lint-python

generate:
	go generate ./...

# BENCH takes flags and measures, as in: make bench BENCH="-quick gateway"
bench:
	.ci/install postgres long/opa long/gateways
	go run ./bench/speed $(BENCH)

# Archives, checksums and bills of materials, in dist/release. A tagged commit takes the tag's version.
release:
	.ci/install long/release
	PATH="$(CACHE)/conda/release/bin:$$PATH" goreleaser release --clean $$(git describe --tags --exact-match >/dev/null 2>&1 || echo --snapshot)

# Adds today's public names to those that may never break.
freeze:
	go test ./internal/cli ./test/compat -run Released -freeze
