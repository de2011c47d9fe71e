// Package certs reads certificates for both ends of a TLS connection,
// and says in plain words what is wrong with them.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

// RenewBy returns when a certificate should have been renewed: two weeks before its
// end, or with a quarter of its life left if that is later.
func RenewBy(c *x509.Certificate) time.Time {
	return c.NotAfter.Add(-min(14*24*time.Hour, c.NotAfter.Sub(c.NotBefore)/4))
}

// Pair is ReadPair, and refuses a certificate that is not valid now.
func Pair(certFile, keyFile string, now time.Time) (tls.Certificate, error) {
	switch pair, err := ReadPair(certFile, keyFile); {
	case err != nil:
		return tls.Certificate{}, err
	case now.After(pair.Leaf.NotAfter):
		return tls.Certificate{}, fmt.Errorf("the certificate in %s expired at %s; renew it", certFile, stamp(pair.Leaf.NotAfter))
	case now.Before(pair.Leaf.NotBefore):
		return tls.Certificate{}, fmt.Errorf("the certificate in %s is not valid until %s; check this machine's clock", certFile, stamp(pair.Leaf.NotBefore))
	default:
		return pair, nil
	}
}

// ReadPair reads a certificate and its key, which may share a file.
func ReadPair(certFile, keyFile string) (tls.Certificate, error) {
	chain, err := readCertificates(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readKey(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	var encoded []byte
	for _, c := range chain {
		encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	pair, err := tls.X509KeyPair(encoded, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s is not the key of the first certificate in %s (%w); give the key that it was issued for, and put any intermediates after it", keyFile, certFile, err)
	}
	pair.Leaf = chain[0]
	return pair, nil
}

// Authorities adds the certificates in a file to pool.
func Authorities(pool *x509.CertPool, file string) error {
	found, err := readCertificates(file)
	for _, c := range found {
		pool.AddCert(c)
	}
	return err
}

func readCertificates(file string) ([]*x509.Certificate, error) {
	blocks, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	var found []*x509.Certificate
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d in %s is damaged (%w); save it again", len(found)+1, file, err)
		}
		found = append(found, c)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no certificate, but a block named %q; give the file that has BEGIN CERTIFICATE", file, blocks[0].Type)
	}
	return found, nil
}

func readKey(file string) ([]byte, error) {
	blocks, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "":
			return nil, fmt.Errorf("the key in %s has a passphrase; save it without one, with: openssl pkey -in OLD -out NEW", file)
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			return pem.EncodeToMemory(block), nil
		}
	}
	return nil, fmt.Errorf("%s holds no private key, but a block named %q; give the file that has BEGIN PRIVATE KEY", file, blocks[0].Type)
}

// readPEM returns a file's blocks, of which there is at least one. It refuses a
// file with a broken block, since half a chain would load and fail only at clients.
func readPEM(file string) ([]*pem.Block, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", file, errors.Unwrap(err))
	}
	text, _ := document.Text(data) // What is not text has no blocks.
	var blocks []*pem.Block
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	switch {
	case len(blocks) < strings.Count(text, "-----BEGIN "):
		return nil, fmt.Errorf("%s has a PEM block that is damaged or cut off; save all of it again", file)
	case len(blocks) == 0:
		return nil, fmt.Errorf("%s is not a PEM file, which is text with a -----BEGIN line; convert it with openssl", file)
	}
	return blocks, nil
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
