package console

import "github.com/runtime-os/runtimeos/internal/call"

type session struct {
	Name             string
	Person, Overseer *call.Caller
	CSRF             string
}
