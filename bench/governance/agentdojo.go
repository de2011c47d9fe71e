package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// agentDojo runs agentdojo/run.py, which reads the flags, with the real binary and the example policies.
func agentDojo(ctx context.Context, args []string, out io.Writer) error {
	python, noPython := needs.Installed("long/governance", "python/agentdojo/bin/python")
	script, noScript := inCheckout("bench/governance/agentdojo/run.py")
	policies, noPolicies := inCheckout("examples/policies")
	if err := errors.Join(noPython, noScript, noPolicies); err != nil {
		return err
	}
	binary, err := child.Build()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, python, append([]string{"-B", script, "--binary", binary, "--policies", policies}, args...)...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // It has a Runtime to stop.
	return cmd.Run()
}
