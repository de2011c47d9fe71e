//go:build !linux

package main

import (
	"os"
	"os/exec"
)

func syncData(f *os.File) error { return f.Sync() }

func endWithParent(*exec.Cmd) {}
