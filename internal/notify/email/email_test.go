package email

import (
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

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
