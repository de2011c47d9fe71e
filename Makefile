RACE_FLAG := $(if $(filter 1,$(RACE)),-race)

.PHONY: build test test-long lint generate bench

build:
	CGO_ENABLED=0 go build -trimpath ./cmd/runtimeos

# RACE=1 adds the race detector, which needs a C compiler.
test:
	go test $(RACE_FLAG) ./...

test-long:
	.ci/install .ci/recipes/*.sh .ci/recipes/long/*.sh
	go test $(RACE_FLAG) -tags long -timeout 60m ./...

lint:
	go vet ./...
	golangci-lint run --build-tags long ./...
	cd test/node && npm run lint
	cd sdk/typescript && npm run lint
	.ci/lint-python

generate:
	go generate ./...

# BENCH takes flags and measures, as in: make bench BENCH="-quick gateway"
bench:
	.ci/install postgres long/opa long/gateways
	go run ./bench/speed $(BENCH)
