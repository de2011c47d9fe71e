package server

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/memory"
)

func (s *Server) newMemory(c config.Upstream) (upstream, error) {
	// The Runtime is opened after its upstreams are made, and before any is sent a job.
	return memory.New(c, func(ctx context.Context, job lifecycle.Job, most int) ([]lifecycle.Note, error) {
		return s.runtime.Notes(ctx, job, most)
	}), nil
}
