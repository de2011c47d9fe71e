//go:build !unix

package procgroup

import "os/exec"

// EndWithChildren does nothing where there are no process groups.
func EndWithChildren(*exec.Cmd) {}

// AskToEnd ends a started command, since there is no signal with which to ask.
func AskToEnd(cmd *exec.Cmd) error { return cmd.Process.Kill() }
