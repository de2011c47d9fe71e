package server

import (
	"github.com/runtime-os/runtimeos/internal/config"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/mcp"
	"github.com/runtime-os/runtimeos/internal/upstream/mcp"
)

func init() {
	makers[config.TypeMCP] = func(s *Server, c config.Upstream) (upstream, error) { return mcp.New(c, s.log), nil }
	parts = append(parts, (*Server).addMCP)
}

func (s *Server) addMCP() error {
	gateway := s.whenReady(inbound.Handler(s.runtime, s.log))
	s.mux.Handle("/mcp", gateway)
	s.mux.Handle("/mcp/{$}", gateway) // Many clients' examples end the URL with a slash.
	return nil
}
