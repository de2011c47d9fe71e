//go:build unix

package procgroup

import (
	"os/exec"
	"syscall"
)

// EndWithChildren makes Cancel end the command's whole process group.
func EndWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// AskToEnd lets a started command and its children clean up.
func AskToEnd(cmd *exec.Cmd) error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
