package config

import (
	"encoding/base64"
	"net"
	"net/mail"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// DefaultSlackAPI is where Slack's Web API is.
const DefaultSlackAPI = "https://slack.com/api/"

// minWebhookKey is the shortest key, in bytes, that Standard Webhooks allows.
const minWebhookKey = 24

// Notify says where notices go. The zero value sends none.
type Notify struct {
	Slack    *Slack
	Email    *Email
	Webhooks []Webhook
}

// Slack is a Slack app, and the channel that it posts to.
type Slack struct {
	Token, SigningSecret, Channel string
	// API ends with a slash.
	API string
}

// Email is an SMTP server that relays notices.
type Email struct {
	Host               string
	Port               int
	From               mail.Address
	Username, Password string
	// Admins are the addresses that hear of every halt, unknown outcome and limit.
	Admins []string
}

// Loopback reports whether the server is on this machine, where TLS is not required.
func (e *Email) Loopback() bool { return Loopback(e.Host) }

// Webhook is an endpoint, and the key that signs what it is sent.
type Webhook struct {
	URL string // it may hold a credential
	Key []byte
}

func readNotify(n *document.Node) Notify {
	var c Notify
	n.Keys("slack", "email", "webhooks")
	if slack := n.Get("slack"); slack != nil {
		c.Slack = readSlack(slack)
	}
	if email := n.Get("email"); email != nil {
		c.Email = readEmail(email)
	}
	for _, item := range n.Get("webhooks").Items() {
		w := readWebhook(item)
		if w.URL != "" && slices.ContainsFunc(c.Webhooks, func(other Webhook) bool { return other.URL == w.URL }) {
			item.Get("url").Errorf("an earlier webhook has this URL; remove one of them")
		}
		c.Webhooks = append(c.Webhooks, w)
	}
	return c
}

func readSlack(n *document.Node) *Slack {
	n.Keys("token", "signing_secret", "channel", "url")
	s := &Slack{API: DefaultSlackAPI}
	s.Token, _ = filled(n.Require("token"), nil)
	s.SigningSecret, _ = filled(n.Require("signing_secret"), nil)
	s.Channel, _ = filled(n.Require("channel"), nil)
	api := n.Get("url")
	if text, ok := filled(api, nil); ok {
		if u := httpURL(api, text); u != nil && u.Scheme != "https" && !Loopback(u.Hostname()) {
			api.Errorf("the Slack token is sent to this URL, so it must start with https://")
		}
		s.API = strings.TrimRight(text, "/") + "/"
	}
	return s
}

func readEmail(n *document.Node) *Email {
	n.Keys("smtp", "from", "username", "password", "admins")
	e := &Email{}
	server := n.Require("smtp")
	if text, ok := filled(server, nil); ok {
		host, portText, err := net.SplitHostPort(text)
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if err != nil || portErr != nil || port == 0 || host == "" || strings.ContainsAny(host, "/@ ") {
			server.Errorf(`"smtp" must be a host and a port, such as smtp.example.com:587`)
		}
		e.Host, e.Port = host, int(port)
	}
	e.From = mailbox(n.Require("from"))
	if n.Get("username") != nil || n.Get("password") != nil {
		e.Username, _ = filled(n.Require("username"), nil)
		e.Password, _ = filled(n.Require("password"), nil)
	}
	for _, item := range n.Get("admins").OneOrMore() {
		e.Admins = append(e.Admins, mailbox(item).Address)
	}
	return e
}

func mailbox(n *document.Node) mail.Address {
	text, ok := expand(n, nil)
	if !ok {
		return mail.Address{}
	}
	address, err := mail.ParseAddress(text)
	if err != nil {
		n.Errorf("this must be one e-mail address, such as approvals@example.com")
		return mail.Address{}
	}
	return *address
}

func readWebhook(n *document.Node) Webhook {
	n.Keys("url", "secret")
	var w Webhook
	address, secret := n.Require("url"), n.Require("secret")
	if text, ok := filled(address, nil); ok && httpURL(address, text) != nil {
		w.URL = text
	}
	if text, ok := filled(secret, nil); ok {
		var err error
		if w.Key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_")); err != nil || len(w.Key) < minWebhookKey {
			secret.Errorf(`"secret" must be whsec_ and the base64 of at least %d random bytes; make one with: echo whsec_$(openssl rand -base64 32)`, minWebhookKey)
		}
	}
	return w
}
