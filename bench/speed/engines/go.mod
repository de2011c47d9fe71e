module github.com/runtime-os/runtimeos/bench/speed/engines

go 1.26.0

require (
	github.com/cedar-policy/cedar-go v1.9.4
	github.com/open-policy-agent/opa v1.23.3
)
