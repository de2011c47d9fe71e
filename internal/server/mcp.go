package server

import (
	"cmp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/mcp"
	"github.com/runtime-os/runtimeos/internal/sandbox"
	"github.com/runtime-os/runtimeos/internal/upstream/mcp"
)

func newMCP(s *Server, c config.Upstream) (upstream, error) {
	if c.URL == "" {
		c, err := sandbox.Upstream(s.config, c)
		if err != nil {
			return nil, err
		}
		return mcp.New(c, nil, s.log), nil
	}
	client, err := s.outbound(c)
	if err != nil {
		return nil, err
	}
	return mcp.New(c, client, s.log), nil
}

func (s *Server) addMCP() error {
	o := inbound.Options{
		Runtime: s.runtime, Upstreams: map[string]inbound.Upstream{}, Log: s.log,
		URL: identity.BrowserURL(cmp.Or(s.config.URL, s.url)), Site: s.identity.Site,
	}
	for name, u := range s.upstreams {
		if server, ok := u.(*mcp.Upstream); ok {
			o.Upstreams[name] = server
		}
	}
	gateway := s.whenReady(inbound.Handler(o))
	s.mux.Handle("/mcp", gateway)
	s.mux.Handle("/mcp/{$}", gateway) // Many clients' examples end the URL with a slash.
	s.mux.Handle("/mcp/sse", gateway) // Some take this ending as the sign of the oldest transport.
	return nil
}
