package outbound

import (
	"log/slog"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/config"
)

func (c *Client) configure(config.Upstream, Grants, *slog.Logger) error {
	c.transport = &transport{current: newHTTP(nil)}
	return nil
}

type transport struct{ current *http.Transport }

func (t *transport) pool() *http.Transport { return t.current }
