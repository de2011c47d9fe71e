package server

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/witness"
)

func (s *Server) addWitnesses() error {
	s.workers = append(s.workers, func(ctx context.Context) {
		witness.Gather(ctx, witness.Options{Witnesses: s.config.Witnesses, Runtime: s.runtime, Keys: s.keys, Log: s.log})
	})
	return nil
}
