package outbound_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// authority is a private certificate authority.
type authority struct {
	cert *x509.Certificate
	key  ed25519.PrivateKey
	file string
}

func newAuthority(t *testing.T) *authority {
	ca := &authority{file: filepath.Join(t.TempDir(), "ca.pem")}
	cert, _ := ca.issue(t, "authority")
	must(t, os.WriteFile(ca.file, cert, 0o600))
	return ca
}

// issue returns a certificate and its key. The first is the authority's own.
func (ca *authority) issue(t *testing.T, name string) (cert, key []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: ca.cert == nil, BasicConstraintsValid: true,
	}
	if ca.cert == nil {
		ca.cert, ca.key = c, private
	}
	der, err := x509.CreateCertificate(rand.Reader, c, ca.cert, public, ca.key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})
}

// server returns one that has yet to start, and answers with its client's name.
func (ca *authority) server(t *testing.T, mutual bool) *httptest.Server {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}))
	t.Cleanup(s.Close)
	pair, err := tls.X509KeyPair(ca.issue(t, "server"))
	must(t, err)
	s.TLS, s.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	if mutual {
		own, err := os.ReadFile(ca.file)
		must(t, err)
		s.TLS.ClientAuth, s.TLS.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		s.TLS.ClientCAs.AppendCertsFromPEM(own)
	}
	return s
}

func withTLS(files config.ClientTLS) config.Upstream {
	return config.Upstream{Credentials: config.Credentials{TLS: files}}
}

func TestMutualTLSFollowsItsFiles(t *testing.T) {
	ca, dir := newAuthority(t), t.TempDir()
	s := ca.server(t, true)
	s.StartTLS()
	files := config.ClientTLS{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem"), CA: ca.file}
	cert, key := ca.issue(t, "first")
	must(t, os.WriteFile(files.Cert, []byte("\ufeff"+strings.ReplaceAll(string(cert), "\n", "\r\n")), 0o600))
	must(t, os.WriteFile(files.Key, key, 0o600))
	c := newClient(t, withTLS(files))
	wantReply(t, c, s.URL, outbound.Options{}, "first")

	cert, key = ca.issue(t, "second")
	must(t, os.WriteFile(files.Cert, cert, 0o600))
	wantReply(t, c, s.URL, outbound.Options{}, "first") // The pair is half written.
	must(t, os.WriteFile(files.Key, append(key, '\n'), 0o600))
	wantReply(t, c, s.URL, outbound.Options{}, "second")

	_ = wantUnsent(t, newClient(t, config.Upstream{}), s.URL, outbound.Options{}, "unknown authority")
	files.CA = newAuthority(t).file
	_ = wantUnsent(t, newClient(t, withTLS(files)), s.URL, outbound.Options{}, "unknown authority")
	// The server's alert may lose a race with its closing, and then all that is sure is the failure.
	if got, err := send(t, newClient(t, withTLS(config.ClientTLS{CA: ca.file})), http.MethodGet, s.URL, "", outbound.Options{}); err == nil {
		t.Errorf("with no certificate, the reply was %q", got)
	}
}

func TestBadTLSFilesStopTheStart(t *testing.T) {
	ca, empty := newAuthority(t), filepath.Join(t.TempDir(), "empty.pem")
	must(t, os.WriteFile(empty, nil, 0o600))
	for want, files := range map[string]config.ClientTLS{
		"tls.ca: cannot read":  {CA: empty + ".gone"},
		"is not a PEM file":    {CA: empty},
		"holds no private key": {Cert: ca.file, Key: ca.file},
	} {
		if _, err := outbound.New(withTLS(files), nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
