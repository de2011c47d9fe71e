// This file keeps the Go sources that npm packages ship out of the project's ./...
module github.com/runtime-os/runtimeos/sdk/typescript

go 1.26.0
