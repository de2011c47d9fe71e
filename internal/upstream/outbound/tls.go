package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"

	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/config"
)

// transport is a pool of connections, replaced whenever its TLS files change.
type transport struct {
	files  config.ClientTLS
	public bool // the system's authorities are trusted beside files.CA
	log    *slog.Logger

	mu      sync.Mutex
	seen    string
	current *http.Transport
}

func newTransport(files config.ClientTLS, public bool, log *slog.Logger) (*transport, error) {
	t := &transport{files: files, public: public, log: log}
	t.seen = t.look()
	secure, err := loadTLS(t.files, t.public)
	t.current = newHTTP(secure)
	return t, err
}

// pool returns the connections for the files as they now are. While those are
// unusable, as between the writing of a certificate and of its key, the old ones serve.
func (t *transport) pool() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := t.look(); now != t.seen {
		t.seen = now
		if secure, err := loadTLS(t.files, t.public); err != nil {
			t.log.Warn("keeping the earlier TLS files", "error", err)
		} else {
			t.current.CloseIdleConnections()
			t.current = newHTTP(secure)
		}
	}
	return t.current
}

func (t *transport) look() string {
	var state []byte
	for _, path := range []string{t.files.Cert, t.files.Key, t.files.CA} {
		if path == "" {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			state = fmt.Appendln(state, info.ModTime().UnixNano(), info.Size())
		}
	}
	return string(state)
}

// TLS reads an upstream's TLS files, for a protocol other than HTTP.
func TLS(files config.ClientTLS) (*tls.Config, error) { return loadTLS(files, false) }

// loadTLS leaves a certificate's dates to the server, so that one which has expired
// stops only its own upstream.
func loadTLS(files config.ClientTLS, public bool) (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if files.Cert != "" {
		pair, err := certs.ReadPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		// Left to choose, Go sends nothing to a server that lists other authorities.
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if files.CA != "" {
		secure.RootCAs = x509.NewCertPool()
		if public {
			if system, err := x509.SystemCertPool(); err == nil {
				secure.RootCAs = system
			}
		}
		if err := certs.Authorities(secure.RootCAs, files.CA); err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
	}
	return secure, nil
}
