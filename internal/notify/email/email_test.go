package email

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/notify"
)

type session struct{ ids chan<- string }

func (session) Reset()                               {}
func (session) Logout() error                        { return nil }
func (session) Mail(string, *smtp.MailOptions) error { return nil }
func (session) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (s session) Data(r io.Reader) error {
	m, err := mail.ReadMessage(r)
	if err == nil {
		s.ids <- m.Header.Get("Message-ID")
	}
	return err
}

// guarded takes mail only from a client that has signed in.
type guarded struct {
	session
	signedIn bool
}

func (*guarded) AuthMechanisms() []string { return []string{"PLAIN"} }

func (g *guarded) Next(response []byte) (challenge []byte, done bool, err error) {
	g.signedIn = string(response) == "\x00runtime\x00correct-horse"
	return nil, true, nil
}

func (g *guarded) Auth(string) (sasl.Server, error) { return g, nil }

func (g *guarded) Mail(string, *smtp.MailOptions) error {
	if !g.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func TestPort465SpeaksTLSFromTheFirstByte(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	ids := make(chan string, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &guarded{session: session{ids}}, nil }))
	server.ErrorLog = log.New(io.Discard, "", 0)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certified.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	channel := New(config.Email{Host: "127.0.0.1", Port: 465, Username: "runtime", Password: "correct-horse", From: mail.Address{Address: "a@example.com"}})
	channel.config.Port, channel.tls.RootCAs = listener.Addr().(*net.TCPAddr).Port, x509.NewCertPool() // Only root may listen on 465.
	message := notify.Message{ID: "msg_1", To: "b@example.com", Notices: []notify.Notice{{Event: notify.Waiting}}}
	if _, err := channel.Send(t.Context(), message); err == nil || !strings.Contains(err.Error(), "certificate") || len(ids) > 0 {
		t.Errorf("with an unknown certificate, got %v", err)
	}
	channel.tls.RootCAs.AddCert(certified.Certificate())
	if _, err := channel.Send(t.Context(), message); err != nil || <-ids != "<msg_1@example.com>" {
		t.Errorf("got %v, want the message under its own id", err)
	}
}

func TestAServerElsewhereMustProveItselfWithTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	for name, c := range map[string]struct {
		offered, trusted bool
		problem          string
	}{
		"no STARTTLS":            {problem: "STARTTLS"},
		"an unknown certificate": {offered: true, problem: "certificate"},
		"a trusted certificate":  {offered: true, trusted: true},
	} {
		t.Run(name, func(t *testing.T) {
			ids := make(chan string, 1)
			server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return session{ids}, nil }))
			if c.offered {
				server.TLSConfig = certified.TLS.Clone()
			}
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close() }()

			channel := New(config.Email{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, From: mail.Address{Address: "a@example.com"}})
			channel.local, channel.tls.RootCAs = false, x509.NewCertPool()
			if c.trusted {
				channel.tls.RootCAs.AddCert(certified.Certificate())
			}
			_, err = channel.Send(t.Context(), notify.Message{ID: "msg_1", To: "b@example.com", Notices: []notify.Notice{{Event: notify.Waiting}}})
			switch {
			case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || len(ids) > 0):
				t.Errorf("got %v, want an error about %s and no message", err, c.problem)
			case c.problem == "" && (err != nil || <-ids != "<msg_1@example.com>"):
				t.Errorf("got %v, want the message under its own id", err)
			}
		})
	}
}
