# shellcheck shell=bash
# Open Policy Agent, a peer in the benchmarks.
go_program github.com/open-policy-agent/opa@v1.23.3
