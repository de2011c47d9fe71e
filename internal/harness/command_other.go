//go:build !unix

package harness

import "os/exec"

func shell() []string { return []string{"cmd", "/C"} }

// endWithChildren leaves the default, which ends only the command itself.
func endWithChildren(*exec.Cmd) {}
