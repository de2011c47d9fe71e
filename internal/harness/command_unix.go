//go:build unix

package harness

func shell() []string { return []string{"/bin/sh", "-c"} }
