//go:build unix

package outbound

import (
	"os/exec"
	"syscall"
)

// endWithChildren makes a timeout end what a script has started, and not the script alone.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
