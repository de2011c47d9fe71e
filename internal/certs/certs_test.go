package certs

import (
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/config"
)

const month = 30 * 24 * time.Hour

func text(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	dir, ca := t.TempDir(), certstest.New(t)
	read := func(certFile, keyFile string) (string, string) { return text(t, certFile), text(t, keyFile) }
	cert, key := read(ca.Issue(filepath.Join(dir, "a"), month))
	old, oldKey := read(ca.Issue(filepath.Join(dir, "b"), -time.Hour))
	root := text(t, ca.File)
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(cert)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, c := range map[string]struct{ cert, key, want string }{
		"a chain":               {cert + root, key, ""},
		"one file":              {key + cert, cert + key, ""},
		"from Windows":          {"\ufeff" + strings.ReplaceAll(cert, "\n", "\r\n"), "\ufeff" + key, ""},
		"from PowerShell":       {wide, key, ""},
		"with openssl's notes":  {"Bag Attributes\n  localKeyID: 01\n" + cert, key, ""},
		"another's key":         {cert, oldKey, "is not the key of the first certificate"},
		"the chain upside down": {root + cert, key, "put any intermediates after it"},
		"swapped":               {key, cert, "holds no certificate"},
		"no key":                {cert, cert, "holds no private key"},
		"expired":               {old, oldKey, "expired at"},
		"half a chain":          {cert + root[:200], key, "cut off"},
		"DER":                   {"\x30\x82\x01\x00", key, "not a PEM file"},
		"empty":                 {"", key, "not a PEM file"},
		"a passphrase":          {cert, strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE"), "has a passphrase"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Pair(save(t, filepath.Join(dir, "cert"), c.cert), save(t, filepath.Join(dir, "key"), c.key), time.Now())
			wantError(t, err, c.want)
		})
	}
	_, err := Pair(filepath.Join(dir, "a.pem"), filepath.Join(dir, "a.key"), time.Now().AddDate(-1, 0, 0))
	wantError(t, err, "check this machine's clock")
}

func TestHalfARenewalKeepsTheLastGoodPair(t *testing.T) {
	dir, ca := t.TempDir(), certstest.New(t)
	cert, key := ca.Issue(filepath.Join(dir, "served"), month)
	var log strings.Builder
	s, err := NewServer(config.TLS{Cert: cert, Key: key}, slog.New(slog.NewTextHandler(&log, nil)))
	wantError(t, err, "")
	first := s.Certificate()
	nextCert, nextKey := ca.Issue(filepath.Join(dir, "next"), 2*month)
	save(t, cert, text(t, nextCert))
	s.reload()
	s.reload()
	if !s.Certificate().Equal(first) || strings.Count(log.String(), "not reloaded") != 1 {
		t.Errorf("want the first certificate, and one complaint; the log has %s", &log)
	}
	save(t, key, text(t, nextKey))
	if s.reload(); !s.Certificate().NotAfter.After(first.NotAfter) {
		t.Error("the renewed certificate is not served")
	}
}

func TestWhatAClientTrusts(t *testing.T) {
	dir, ca := t.TempDir(), certstest.New(t)
	good, goodKey := ca.Issue(filepath.Join(dir, "good"), month, "127.0.0.1")
	named, namedKey := ca.Issue(filepath.Join(dir, "named"), month, "runtime.example.com")
	old, oldKey := ca.Issue(filepath.Join(dir, "old"), -time.Hour, "127.0.0.1")
	for name, c := range map[string]struct{ cert, key, ca, own, want string }{
		"a private authority":       {good, goodKey, ca.File, "", ""},
		"an unknown authority":      {good, goodKey, "", "", "set RUNTIMEOS_CA_FILE"},
		"another authority":         {good, goodKey, certstest.New(t).File, "", "set RUNTIMEOS_CA_FILE"},
		"another name":              {named, namedKey, ca.File, "", "use a name that the certificate has"},
		"expired":                   {old, oldKey, ca.File, "", "renew it"},
		"its own, by another name":  {named, namedKey, "", named, ""},
		"its own, though expired":   {old, oldKey, "", old, ""},
		"not its own, but a fellow": {good, goodKey, "", named, "set RUNTIMEOS_CA_FILE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(EnvCA, c.ca)
			pair, err := tls.LoadX509KeyPair(c.cert, c.key)
			wantError(t, err, "")
			listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
			wantError(t, err, "")
			defer func() { _ = listener.Close() }()
			go func() {
				if conn, err := listener.Accept(); err == nil {
					_ = conn.(*tls.Conn).Handshake()
					_ = conn.Close()
				}
			}()
			trust, err := Client("127.0.0.1", c.own)
			wantError(t, err, "")
			conn, err := tls.Dial("tcp", listener.Addr().String(), trust)
			if wantError(t, err, c.want); err == nil {
				_ = conn.Close()
			}
		})
	}
}
