package server

import (
	"cmp"

	"github.com/runtime-os/runtimeos/internal/config"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/openapi"
	"github.com/runtime-os/runtimeos/internal/rest"
	"github.com/runtime-os/runtimeos/internal/upstream/openapi"
)

func (s *Server) newREST(c config.Upstream) (upstream, error) {
	client, err := s.outbound(c)
	if err != nil {
		return nil, err
	}
	return openapi.New(c, client, s.log)
}

func (s *Server) addREST() error {
	apis := map[string]inbound.API{}
	for _, c := range s.config.Upstreams {
		if u, ok := s.upstreams[c.Name].(*openapi.Upstream); ok {
			apis[c.Name] = inbound.API{API: u.API(), Prefix: c.Prefix}
		}
	}
	s.mux.Handle(rest.Mount, s.whenReady(&inbound.Handler{Runtime: s.runtime, URL: cmp.Or(s.config.URL, s.url), APIs: apis, Log: s.log}))
	return nil
}
