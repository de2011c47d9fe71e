//go:build unix && !linux

package mcp

import "syscall"

// Here a child learns that the Runtime was killed only by the end of its input.
func dieWithParent(*syscall.SysProcAttr) {}
