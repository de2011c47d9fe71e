package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs"
)

// trusted holds a *tls.Config for each Runtime's URL that Trust was told of.
var trusted sync.Map

// Trust sets how every Client of the Runtime at a URL connects to it.
func Trust(address string, config *tls.Config) { trusted.Store(address, config) }

// TLS returns what Trust set for a URL, or nil for the system's defaults.
func TLS(address string) *tls.Config {
	stored, _ := trusted.Load(address)
	config, _ := stored.(*tls.Config)
	return config.Clone()
}

// web follows no redirect, which would turn a vote into a GET that seems to succeed.
func (c *Client) web() *http.Client {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     TLS(c.URL),
		TLSHandshakeTimeout: 10 * time.Second,
		DisableKeepAlives:   true,
	}
	if !c.Patient {
		transport.ResponseHeaderTimeout = 90 * time.Second
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// tlsMistake says how to mend a failure that ended a handshake. It is nil for any other.
func tlsMistake(err error) error {
	if distrust, ok := errors.AsType[*certs.Distrust](err); ok {
		return distrust
	}
	var alert *net.OpError
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it speaks plain HTTP; use http://, or restart it with `tls` in its configuration")
	case errors.As(err, &alert) && alert.Op == "remote error":
		return fmt.Errorf("it refused the handshake (%w); if it has tls.client_ca, set %s to a valid certificate from that authority", alert.Err, certs.EnvClientCert)
	}
	return nil
}
