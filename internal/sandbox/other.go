//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

// Run refuses, since nothing here can isolate a command.
func Run(_ context.Context, o Options) (int, error) { return ExitRefused, Check(o) }

// Check says why Run refuses.
func Check(o Options) error {
	if err := o.validate(); err != nil {
		return err
	}
	return fmt.Errorf("the sandbox needs Linux on amd64 or arm64, and this is %s on %s; run it in a Linux virtual machine, or in WSL 2", runtime.GOOS, runtime.GOARCH)
}
