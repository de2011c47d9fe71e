package config

import "github.com/runtime-os/runtimeos/internal/document"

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
