// Package email sends each person their notices through an SMTP server.
package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/notify"
)

const (
	// connections bounds those that are open at once, since relays refuse many.
	connections = 4
	// implicitTLS is the port that speaks TLS from the first byte.
	implicitTLS = 465
)

// Channel is an SMTP server.
type Channel struct {
	config config.Email
	// local allows a server without TLS.
	local bool
	// implicit speaks TLS from the first byte, in place of STARTTLS.
	implicit bool
	tls      *tls.Config
	slots    chan struct{}
}

// New returns the channel through a server.
func New(c config.Email) *Channel {
	return &Channel{
		config: c, local: c.Loopback(), implicit: c.Port == implicitTLS,
		tls: &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12}, slots: make(chan struct{}, connections),
	}
}

// Kind implements notify.Channel.
func (*Channel) Kind() notify.Kind { return notify.Personal }

// Name implements notify.Channel.
func (*Channel) Name() string { return "e-mail" }

// Destination leaves the server out, so that changing relays loses no notice.
func (*Channel) Destination() string { return "email" }

// Send returns the message's Message-ID, by which later ones join its thread.
func (c *Channel) Send(ctx context.Context, m notify.Message) (string, error) {
	id := m.ID + c.config.From.Address[strings.LastIndexByte(c.config.From.Address, '@'):]
	message, err := c.compose(m, id)
	if err != nil {
		return "", fmt.Errorf("%w: %w", notify.ErrPermanent, err)
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := mail.NewClient(c.config.Host, c.options(ctx)...)
	if err != nil {
		return "", err
	}
	// Once the server has taken the message, a failure to say goodbye does not matter.
	if err = client.DialAndSendWithContext(ctx, message); err == nil || message.IsDelivered() {
		return id, nil
	}
	if refusesMessage(err) {
		return "", fmt.Errorf("%w: %w", notify.ErrPermanent, err)
	}
	return "", err
}

// refusesMessage reports whether the server will never take this recipient or text.
// A refused sign-in, sender or relay is a setting to mend, so those are retried.
func refusesMessage(err error) bool {
	failed, ok := errors.AsType[*mail.SendError](err)
	if !ok || failed.ErrorCode() < 550 {
		return false
	}
	return failed.Reason == mail.ErrSMTPDataClose || failed.Reason == mail.ErrSMTPRcptTo && !strings.HasPrefix(failed.EnhancedStatusCode(), "5.7.")
}

// options set up one connection, which is closed when ctx ends.
func (c *Channel) options(ctx context.Context) []mail.Option {
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		connect := (&net.Dialer{}).DialContext
		if c.implicit {
			connect = (&tls.Dialer{Config: c.tls}).DialContext
		}
		conn, err := connect(dialing, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	// A relay on this machine seldom has a certificate for its loopback name.
	startTLS := mail.TLSMandatory
	if c.implicit || c.local {
		startTLS = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithTLSPolicy(startTLS), mail.WithTLSConfig(c.tls), mail.WithPort(c.config.Port), mail.WithDialContextFunc(dial),
	}
	if c.config.Username != "" {
		options = append(options, mail.WithUsername(c.config.Username), mail.WithPassword(c.config.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5))
	}
	return options
}
