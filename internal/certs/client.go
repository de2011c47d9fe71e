package certs

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"
)

// The variables that say what a client trusts, and what it shows.
const (
	EnvCA         = "RUNTIMEOS_CA_FILE"
	EnvClientCert = "RUNTIMEOS_CLIENT_CERT"
	EnvClientKey  = "RUNTIMEOS_CLIENT_KEY"
)

// Distrust is a server's certificate that a client refused, so nothing was sent.
type Distrust struct {
	Cause error
	Fix   string
}

func (d *Distrust) Error() string {
	return fmt.Sprintf("its certificate is not trusted (%v); %s", d.Cause, d.Fix)
}

func (d *Distrust) Unwrap() error { return d.Cause }

// Client returns the settings for reaching the Runtime on a host. It trusts the
// system's authorities and those that the environment names.
//
// own, if set, is the file of that Runtime's certificate. A server that holds this
// very certificate is trusted whatever its names, issuer and dates, so that its
// operator can always reach it, and halt it.
func Client(host, own string) (*tls.Config, error) {
	var roots *x509.CertPool // nil is the system's
	if file := os.Getenv(EnvCA); file != "" {
		if roots, _ = x509.SystemCertPool(); roots == nil {
			roots = x509.NewCertPool()
		}
		if err := Authorities(roots, file); err != nil {
			return nil, fmt.Errorf("%s: %w", EnvCA, err)
		}
	}
	c := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does the whole check.
		VerifyConnection: func(state tls.ConnectionState) error {
			// The file is read each time, since a bridge outlives a certificate.
			if mine, err := readCertificates(own); err == nil && mine[0].Equal(state.PeerCertificates[0]) {
				return nil
			}
			return verify(state.PeerCertificates, cmp.Or(state.ServerName, host), roots)
		},
	}
	cert, key := os.Getenv(EnvClientCert), os.Getenv(EnvClientKey)
	switch {
	case cert == "" && key != "":
		return nil, fmt.Errorf("%s is set without %s; set that to the certificate's file", EnvClientKey, EnvClientCert)
	case cert == "":
		return c, nil
	}
	c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := Pair(cert, cmp.Or(key, cert), time.Now())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", EnvClientCert, err)
		}
		return &pair, nil
	}
	_, err := c.GetClientCertificate(nil)
	return c, err
}

func verify(chain []*x509.Certificate, host string, roots *x509.CertPool) error {
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(options)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case err == nil:
		return nil
	case isInvalid && invalid.Reason == x509.Expired:
		return &Distrust{err, "renew it on the server, or correct this machine's clock"}
	case errors.As(err, new(x509.HostnameError)):
		return &Distrust{err, "use a name that the certificate has, in RUNTIMEOS_URL"}
	default:
		return &Distrust{err, "if a private authority issued it, set " + EnvCA + " to that authority's PEM file"}
	}
}
