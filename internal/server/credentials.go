package server

import (
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// outbound returns the sender of an upstream that is reached over HTTP.
func (s *Server) outbound(c config.Upstream) (*outbound.Client, error) {
	return outbound.New(c, nil, s.log)
}
