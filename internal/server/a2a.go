package server

import (
	"cmp"
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/a2a"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/a2a"
)

func (s *Server) newA2A(c config.Upstream) (upstream, error) {
	client, err := s.outbound(c)
	if err != nil {
		return nil, err
	}
	// The Runtime is opened after its upstreams are made, and before any is sent a job.
	earlier := func(ctx context.Context, job lifecycle.Job, id string) (*call.Result, error) {
		return s.runtime.Earlier(ctx, job, id)
	}
	return a2a.New(c, client, earlier, s.log), nil
}

func (s *Server) addA2A() error {
	agents := map[string]*a2a.Upstream{}
	for name, u := range s.upstreams {
		if agent, ok := u.(*a2a.Upstream); ok {
			agents[name] = agent
		}
	}
	s.mux.Handle(inbound.Mount, s.whenReady(&inbound.Handler{Runtime: s.runtime, URL: cmp.Or(s.config.URL, s.url), Agents: agents, Log: s.log}))
	return nil
}
