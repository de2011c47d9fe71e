package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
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
	secure, err := t.load()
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
		if secure, err := t.load(); err != nil {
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

func (t *transport) load() (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.files.Cert != "" {
		chain, err := readPEM("cert", t.files.Cert)
		if err != nil {
			return nil, err
		}
		key, err := readPEM("key", t.files.Key)
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(chain, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a PEM certificate and its key, with no passphrase: %w", t.files.Cert, t.files.Key, err)
		}
		// Left to choose, Go sends nothing to a server that lists other authorities.
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if t.files.CA != "" {
		authorities, err := readPEM("ca", t.files.CA)
		if err != nil {
			return nil, err
		}
		secure.RootCAs = x509.NewCertPool()
		if t.public {
			if system, err := x509.SystemCertPool(); err == nil {
				secure.RootCAs = system
			}
		}
		if !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate; convert a DER file with openssl x509 -inform der", t.files.CA)
		}
	}
	return secure, nil
}

func readPEM(key, path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading tls.%s: %w", key, err)
	}
	if text, err := document.Text(data); err == nil {
		data = []byte(text) // Windows tools add a byte order mark, or write UTF-16.
	}
	return data, nil
}
