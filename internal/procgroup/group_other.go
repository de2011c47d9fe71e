//go:build !unix

package eval

import "os/exec"

// endWithChildren does nothing where there are no process groups.
func endWithChildren(*exec.Cmd) {}

// askToEnd ends a started command, since there is no signal with which to ask.
func askToEnd(cmd *exec.Cmd) error { return cmd.Process.Kill() }
