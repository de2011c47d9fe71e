//go:build unix

package pgtest

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

// unprivileged has cmd run in dir, and under root gives both to nobody: PostgreSQL refuses root.
func unprivileged(cmd *exec.Cmd, dir string) error {
	// In a group of its own, it is still there to clean up after the test's group is killed.
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(dir, nobody, nobody)
}
