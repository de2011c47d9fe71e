package server

import (
	"context"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/federation"
	inbound "github.com/runtime-os/runtimeos/internal/inbound/peer"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/upstream/peer"
)

func (s *Server) newPeer(c config.Upstream) (upstream, error) {
	client, err := s.outbound(c)
	if err != nil {
		return nil, err
	}
	return peer.New(c, client, s.log), nil
}

func (s *Server) addPeers() error {
	for name, u := range s.upstreams {
		p, ok := u.(*peer.Upstream)
		if !ok {
			continue
		}
		if ledger.OriginOf(p.Key) == s.runtime.Origin() {
			return fmt.Errorf(`upstream %q: its "key" is this Runtime's own; give the other organisation's`, name)
		}
		p.Join(s.runtime)
		s.workers = append(s.workers, func(ctx context.Context) { s.runtime.Lead(ctx, "peer "+name, p.Follow) })
	}
	handler := s.whenReady(&inbound.Handler{Runtime: s.runtime, Log: s.log})
	s.mux.Handle("GET "+federation.Path, handler)
	s.mux.Handle("POST "+federation.Path, handler)
	return nil
}
