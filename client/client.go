// Package client calls a Runtime: it proposes, waits, redeems and reports.
// [Govern] does all four around a function, and [Client.Require] makes an HTTP
// service demand a permit. It depends on the standard library alone.
//
// Numbers keep their digits: arguments and results are [encoding/json.RawMessage],
// and a number that is decoded into an interface is an [encoding/json.Number].
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
)

const defaultURL = "http://127.0.0.1:7400"

// Options say which Runtime to call, and as whom.
type Options struct {
	// URL is the Runtime's address. The default is http://127.0.0.1:7400.
	URL   string
	Token string
	// HTTP sends the requests, and its Timeout must allow for a wait of 30 seconds. The
	// default honours RUNTIMEOS_CA_FILE, RUNTIMEOS_CLIENT_CERT and RUNTIMEOS_CLIENT_KEY.
	HTTP *http.Client
}

// Client calls one Runtime with one token. It is safe for concurrent use.
type Client struct {
	base  *url.URL
	token string
	web   *http.Client
}

// New checks the options, and sends nothing.
func New(o Options) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(o.URL), defaultURL), "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the URL must be the Runtime's address, such as " + defaultURL)
	}
	token := strings.TrimSpace(o.Token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token must be one token and nothing else; `runtimeos token` issues one")
	}
	var web http.Client
	if o.HTTP != nil {
		web = *o.HTTP
	} else if web.Transport, err = transportFromEnv(base.Scheme == "https"); err != nil {
		return nil, err
	}
	web.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, web: &web}, nil
}

// FromEnv is New with RUNTIMEOS_URL and RUNTIMEOS_TOKEN.
func FromEnv() (*Client, error) {
	c, err := New(Options{URL: os.Getenv("RUNTIMEOS_URL"), Token: os.Getenv("RUNTIMEOS_TOKEN")})
	if err != nil {
		return nil, fmt.Errorf("reading RUNTIMEOS_URL and RUNTIMEOS_TOKEN: %w", err)
	}
	return c, nil
}

// WithToken returns a client that shares c's connections and holds another token, such as a run's.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.token = strings.TrimSpace(token)
	return &other
}

// URL returns the Runtime's address, with no slash at its end.
func (c *Client) URL() string { return c.base.String() }

// String names the Runtime, so that printing a client does not print its token.
func (c *Client) String() string { return "client of " + c.URL() }

// HTTP returns an HTTP client for the gateway's routes, such as /mcp and /models. It
// sends the token, reaches only the Runtime, follows no redirect and repeats nothing.
func (c *Client) HTTP() *http.Client {
	web := *c.web
	web.Transport = bearer{c}
	return &web
}

type bearer struct{ *Client }

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != b.base.Scheme || !strings.EqualFold(r.URL.Host, b.base.Host) {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, fmt.Errorf("this HTTP client holds a token, so it calls only %s", b.URL())
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	if b.web.Transport == nil {
		return http.DefaultTransport.RoundTrip(r)
	}
	return b.web.Transport.RoundTrip(r)
}
