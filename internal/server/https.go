package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"strings"

	"github.com/runtime-os/runtimeos/internal/certs"
)

// ErrTLS means that the files under tls in the config cannot be served.
var ErrTLS = errors.New("cannot serve TLS")

// listen opens the port, with TLS if the config has it, and sets the server's URL.
func (s *Server) listen(ctx context.Context) (listener net.Listener, err error) {
	if files := s.config.TLS; files != nil {
		if s.certs, err = certs.NewServer(*files, s.log); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrTLS, err)
		}
	}
	if listener, err = listen(ctx, s.config.Listen); err != nil {
		return nil, err
	}
	s.url = s.config.Scheme() + strings.TrimPrefix(localURL(listener.Addr()), "http")
	if s.certs != nil {
		s.workers = append(s.workers, s.certs.Watch)
		return tls.NewListener(listener, s.certs.Config()), nil
	}
	if s.config.Exposed() {
		s.log.Warn("serving plain HTTP beyond loopback, so tokens cross the network in clear; add `tls` to the config, unless a proxy on a trusted network ends TLS", "listen", s.config.Listen)
	}
	return listener, nil
}

// errorLog takes what net/http has to say.
func (s *Server) errorLog() *log.Logger { return log.New(httpLog{s.log}, "", 0) }

type httpLog struct{ log *slog.Logger }

// Write keeps failed handshakes at the debug level: every port check by a load
// balancer makes one, and the client that has a real mistake is told of it.
func (l httpLog) Write(line []byte) (int, error) {
	level := slog.LevelWarn
	if bytes.HasPrefix(line, []byte("http: TLS handshake error")) {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, string(bytes.TrimSpace(line)))
	return len(line), nil
}
