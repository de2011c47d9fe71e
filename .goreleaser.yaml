# `make release` builds these into dist/release. Nothing is published.
version: 2
project_name: runtimeos
dist: dist/release

builds:
  - main: ./cmd/runtimeos
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/runtime-os/runtimeos/internal/release.stamped=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    files: [LICENSE, README.md, SECURITY.md, ARCHITECTURE.md, docs, deploy, schemas, examples/policies, examples/refund-desk]

sboms:
  - artifacts: archive
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
