package client

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

func transportFromEnv(secure bool) (http.RoundTripper, error) {
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}
	var err error
	if secure {
		t.TLSClientConfig, err = tlsFromEnv()
	}
	return t, err
}

func tlsFromEnv() (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := os.Getenv("RUNTIMEOS_CA_FILE"); file != "" {
		data, err := readPEM(file)
		if err != nil {
			return nil, fmt.Errorf("RUNTIMEOS_CA_FILE: %w", err)
		}
		if c.RootCAs, _ = x509.SystemCertPool(); c.RootCAs == nil {
			c.RootCAs = x509.NewCertPool()
		}
		if !c.RootCAs.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("RUNTIMEOS_CA_FILE: %s holds no certificate; give the file that has BEGIN CERTIFICATE", file)
		}
	}
	cert, key := os.Getenv("RUNTIMEOS_CLIENT_CERT"), os.Getenv("RUNTIMEOS_CLIENT_KEY")
	switch {
	case cert == "" && key != "":
		return nil, errors.New("RUNTIMEOS_CLIENT_KEY is set without RUNTIMEOS_CLIENT_CERT; set that to the certificate's file")
	case cert == "":
		return c, nil
	}
	// The files are read at each handshake, since a service outlives its certificate.
	c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := readPair(cert, cmp.Or(key, cert))
		if err != nil {
			return nil, fmt.Errorf("RUNTIMEOS_CLIENT_CERT: %w", err)
		}
		return &pair, nil
	}
	_, err := c.GetClientCertificate(nil)
	return c, err
}

func readPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, err := readPEM(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

func readPEM(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}
