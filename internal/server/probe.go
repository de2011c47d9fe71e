package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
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

// Knock sends HEAD to an upstream's URL with its credentials, and returns the status.
// Upstreams with no handshake start without a word to their server.
func Knock(ctx context.Context, c config.Upstream) (status int, err error) {
	client, err := outbound.New(c, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, c.URL, nil)
	if err != nil {
		return 0, errors.New("its url is not an address")
	}
	resp, err := client.Do(req, outbound.Options{Own: true, Read: true})
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}
