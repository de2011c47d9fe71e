package server

import (
	"github.com/runtime-os/runtimeos/internal/config"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/model"
	"github.com/runtime-os/runtimeos/internal/upstream/model"
)

func (s *Server) newModel(c config.Upstream) (upstream, error) {
	client, err := s.outbound(c)
	if err != nil {
		return nil, err
	}
	return model.New(c, client)
}

func (s *Server) addModels() error {
	providers := map[string]inbound.Provider{}
	for _, c := range s.config.Upstreams {
		if u, ok := s.upstreams[c.Name].(*model.Upstream); ok {
			providers[c.Name] = inbound.Provider{Action: u.Action(), Anthropic: c.Type == config.TypeAnthropic, Envelope: u.Envelope}
		}
	}
	s.mux.Handle(inbound.Prefix, s.whenReady(inbound.Handler(s.runtime, providers, s.log)))
	return nil
}
