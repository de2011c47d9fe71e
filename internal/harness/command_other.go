//go:build !unix

package harness

func shell() []string { return []string{"cmd", "/C"} }
