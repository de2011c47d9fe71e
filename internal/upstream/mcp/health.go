package mcp

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/view"
)

// Health says whether the server is connected, and what last went wrong.
func (u *Upstream) Health() view.Health {
	u.mu.Lock()
	defer u.mu.Unlock()
	h := u.health
	if h.Transport = "MCP over stdio"; u.cfg.URL != "" {
		h.Transport = "MCP over HTTP"
	}
	if u.cfg.MCP.SSE {
		h.Transport = "MCP over HTTP+SSE"
	}
	return h
}

// noteSession notes that a session began, or with nil that there is none.
func (u *Upstream) noteSession(s *session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if connected := s != nil; connected != u.health.Connected || u.health.Since.IsZero() {
		u.health.Connected, u.health.Since = connected, time.Now()
	}
	if s != nil {
		u.health.Revision = s.revision
	}
}

// noteTrouble notes an error, or with nil that the last one has passed.
func (u *Upstream) noteTrouble(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.health.Troubled = err != nil; err != nil {
		u.health.Error, u.health.ErrorAt = u.secrets.Scrub(err.Error()), time.Now()
	}
}
