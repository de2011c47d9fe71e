//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// confine gives the child a process group of its own, so that a wrapper such as
// npx is stopped together with the server that it starts.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func (p *process) terminate() { p.signal(syscall.SIGTERM) }
func (p *process) kill()      { p.signal(syscall.SIGKILL) }

func (p *process) signal(sig syscall.Signal) {
	select {
	case <-p.exited: // The group's id may be another's by now.
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, sig) // It fails if all have gone.
	}
}
