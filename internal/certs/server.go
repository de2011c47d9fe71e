package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

// watchEvery is how often the files are read again.
const watchEvery = time.Second

// Server is the server's side of TLS. It follows its files as they are renewed.
type Server struct {
	files   config.TLS
	log     *slog.Logger
	current atomic.Pointer[tls.Config]

	mu       sync.Mutex
	reported string // the trouble that was last logged
}

// NewServer reads the files, and refuses any that clients could not use.
func NewServer(files config.TLS, log *slog.Logger) (*Server, error) {
	s := &Server{files: files, log: log}
	first, err := s.read()
	if err != nil {
		return nil, err
	}
	s.current.Store(first)
	return s, nil
}

// Config returns the settings for a listener. Each handshake gets the latest files.
func (s *Server) Config() *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.current.Load(), nil },
	}
}

// Certificate returns the certificate that is being served.
func (s *Server) Certificate() *x509.Certificate { return s.current.Load().Certificates[0].Leaf }

// Watch reloads the files until ctx ends.
func (s *Server) Watch(ctx context.Context) {
	for sleep.For(ctx, watchEvery) {
		s.reload()
	}
}

// reload keeps the last good files while the new ones do not load, as happens
// between the renewal of a certificate and that of its key.
func (s *Server) reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, err := s.read()
	if err != nil {
		if err.Error() != s.reported {
			s.reported = err.Error()
			s.log.Error("the TLS files were not reloaded, and the last good ones stay", "error", err)
		}
		return
	}
	last, leaf := s.current.Swap(next), next.Certificates[0].Leaf
	if s.reported != "" || !last.Certificates[0].Leaf.Equal(leaf) || !last.ClientCAs.Equal(next.ClientCAs) {
		s.reported = ""
		s.log.Info("the TLS files were reloaded", "expires", leaf.NotAfter)
	}
}

func (s *Server) read() (*tls.Config, error) {
	pair, err := Pair(s.files.Cert, s.files.Key, time.Now())
	if err != nil {
		return nil, err
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if s.files.ClientCA == "" {
		return c, nil
	}
	// The handler refuses a request with no certificate. It can say why, and let probes by.
	c.ClientAuth, c.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	return c, Authorities(c.ClientCAs, s.files.ClientCA)
}
