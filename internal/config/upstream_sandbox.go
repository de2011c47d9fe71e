package config

import (
	"math"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Sandbox confines an upstream's command. What it leaves out is zero.
type Sandbox struct {
	Write  string
	Read   []string
	Memory int64
}

func (f folder) readSandbox(n *document.Node) *Sandbox {
	s := &Sandbox{}
	switch {
	case n == nil, n.Kind() == document.Scalar && !n.Bool():
		return nil
	case n.Kind() == document.Scalar:
		return s
	case n.Kind() != document.Map:
		n.Errorf(`write sandbox: true, or give it "write", "read" or "memory"`)
		return s
	}
	n.Keys("write", "read", "memory")
	if write := n.Get("write"); write != nil {
		s.Write = f.path(write, ".")
	}
	if read := n.Get("read"); read != nil {
		for _, item := range read.OneOrMore() {
			s.Read = append(s.Read, f.path(item, "."))
		}
	}
	s.Memory = size(n.Get("memory"))
	return s
}

// SecretPaths returns the files and folders that no agent may see.
func (c *Config) SecretPaths() []string {
	paths := []string{c.Path, c.Keys}
	if !c.Postgres() {
		paths = append(paths, c.Store)
	}
	if c.TLS != nil {
		paths = append(paths, c.TLS.Key)
	}
	for _, u := range c.Upstreams {
		if key := u.Credentials.TLS.Key; key != "" {
			paths = append(paths, key)
		}
	}
	return paths
}

// ParseSize reads a number of bytes above zero, such as 512MiB or 1.5 GB.
func ParseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	bytes := number * units[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || bytes < 1 || bytes > math.MaxInt64/2 {
		return 0, false
	}
	return int64(bytes), true
}
