package mcp

import (
	"os/exec"
	"strconv"
	"syscall"
)

// confine keeps the console's Ctrl-C from the child, so that running calls can finish.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// terminate ends the child's whole tree, since npx is a script that starts the server.
func (p *process) terminate() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.cmd.Process.Pid)).Run() // kill follows if it fails.
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // It fails if the process has gone.
