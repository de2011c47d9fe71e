package server

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// Probe connects to one upstream as a server would, and returns what it offers. It
// calls no tool, and opens no store.
func Probe(ctx context.Context, cfg *config.Config, c config.Upstream) (tools []lifecycle.Tool, err error) {
	s := &Server{config: cfg, log: slog.New(slog.DiscardHandler)}
	all, err := s.newUpstreams([]config.Upstream{c})
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var offered []lifecycle.Tool
	first := all[c.Name].Start(func(_ context.Context, tools []lifecycle.Tool) error {
		mu.Lock()
		defer mu.Unlock()
		offered = tools
		return nil
	})
	select {
	case err = <-first:
	case <-ctx.Done():
		err = ctx.Err()
	}
	err = errors.Join(err, all.close())
	mu.Lock()
	defer mu.Unlock()
	return offered, err
}
