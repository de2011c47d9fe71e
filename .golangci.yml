version: "2"

run:
  build-tags: [long]

linters:
  default: standard
  # misspell stays off: the project is written in British English.
  enable: [bodyclose, depguard, errorlint, gosec, nolintlint, revive]

  settings:
    errcheck:
      # A failed write to a terminal or a response has nowhere to be reported.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close

    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors.
        - G204 # Running the commands that the operator configures is a feature.
        - G702 # The same, found by taint analysis.
        - G304 # So is reading the files that the operator names.
        - G703 # The same, found by taint analysis.
      config:
        # Policies and exports are for sharing. Tests hold the keys and the store to 0600.
        G301: "0755"
        G302: "0644"
        G306: "0644"

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments

    # Imports point one way: inbound → lifecycle → decision → policy.
    depguard:
      rules:
        call:
          files: ["**/internal/call/**", "!$test"]
          deny:
            - pkg: github.com/runtime-os/runtimeos
              desc: every layer imports call, so it imports none of them
        client:
          files: ["**/client/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          deny:
            - pkg: github.com/runtime-os/runtimeos/internal/store
              desc: an export is verified without a store
        pure:
          files:
            - "**/internal/decision/**"
            - "**/internal/gate/**"
            - "**/internal/policy/**"
            - "**/internal/expr/**"
            - "!$test"
          deny:
            - pkg: github.com/runtime-os/runtimeos/internal/store
              desc: a decision is derived from its recorded input alone
            - pkg: github.com/runtime-os/runtimeos/internal/lifecycle
              desc: lifecycle calls the pure packages, never the reverse
            - pkg: net/http
              desc: deciding does no I/O
            - pkg: math/rand
              desc: the same input always gives the same decision
        lifecycle:
          files: ["**/internal/lifecycle/**", "!$test"]
          deny:
            - pkg: github.com/runtime-os/runtimeos/internal/inbound
              desc: the ways in call lifecycle, never the reverse
            - pkg: github.com/runtime-os/runtimeos/internal/upstream
              desc: an upstream implements an interface that lifecycle declares
            - pkg: github.com/runtime-os/runtimeos/internal/server
              desc: server wires lifecycle, never the reverse
            - pkg: github.com/runtime-os/runtimeos/internal/cli
              desc: commands call lifecycle, never the reverse
        inbound:
          files: ["**/internal/inbound/**", "!$test"]
          deny:
            - pkg: github.com/runtime-os/runtimeos/internal/store
              desc: every way in goes through lifecycle

  exclusions:
    rules:
      # Tests hold made-up credentials, seeded randomness and loose files on purpose.
      - path: _test\.go$
        linters: [gosec]
      # These two write only JSON, and say so. G705 takes that for XSS in some runs and not in
      # others, so a nolint comment would sometimes be reported as unused.
      - path: internal/inbound/(mcp/outlet|peer/peer)\.go
        text: G705
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
