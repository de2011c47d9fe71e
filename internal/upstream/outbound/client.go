// Package outbound is the one HTTP sender for all upstreams. It holds their
// credentials, sends an effect at most once, and hides credentials in replies.
package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// ErrNotSent matches a failure that came before any byte of the request left.
var ErrNotSent = errors.New("the request was not sent")

// ErrNoCredential matches a request that was not sent for want of its principal's
// credential. It says nothing of the upstream's health, and its text is for the model.
var ErrNoCredential = errors.New("there is no credential for the principal")

// Options say whose request it is, and whether it may be repeated.
type Options struct {
	Principal string
	// Read says that the request has no effect, so it may be sent again.
	Read bool
	// Own marks the Runtime's own request: a handshake, a listing or a fact. It
	// carries the Runtime's authority, or Principal's if that is all there is.
	Own bool

	job bool // it is a call or a fact
}

// For returns the options of a job's requests.
func For(job lifecycle.Job) Options {
	return Options{Principal: job.Principal, Read: job.Read, Own: job.Decision == "", job: true}
}

// Grants holds people's own OAuth grants for one upstream.
type Grants interface {
	// Token returns a person's access token and its expiry, which may be zero. It
	// renews one that is about to expire, or that equals rejected.
	Token(ctx context.Context, principal, rejected string) (string, time.Time, error)
}

// Client sends the requests of one upstream. It is safe for concurrent use.
type Client struct {
	*Scrubber
	fixed     http.Header
	source    source // nil where the fixed headers are all there is
	transport *transport

	mu     sync.Mutex
	health view.Health
}

// New returns the client of an upstream. It reads files, but sends nothing.
// grants may be nil unless people connect their own accounts.
func New(cfg config.Upstream, grants Grants, log *slog.Logger) (*Client, error) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	c := &Client{Scrubber: NewScrubber(cfg.Secrets), fixed: http.Header{}, health: view.Health{Transport: "http"}}
	for name, value := range cfg.Headers {
		c.fixed.Set(name, value)
	}
	return c, c.configure(cfg, grants, log.With("upstream", cfg.Name))
}

// Do sends a request with the upstream's credentials, which replace any headers
// of the same names. It follows no redirect. It sends again only a Read, or after
// a 401 with a renewed credential, and either needs req.GetBody if there is a body.
// Errors hold no credential or address; the response is not scrubbed.
func (c *Client) Do(req *http.Request, o Options) (*http.Response, error) {
	resp, err := c.exchange(req, o)
	if !errors.Is(err, ErrNoCredential) && !errors.Is(err, context.Canceled) {
		c.note(resp, err)
	}
	return resp, err
}

func (c *Client) exchange(req *http.Request, o Options) (*http.Response, error) {
	credential, err := c.credential(req.Context(), o, nil)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, &failure{text: c.Scrub(err.Error()), cause: err, unsent: true}
	}
	resp, err := c.send(req, req.Body, credential, o.Read)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || len(credential) == 0 {
		return resp, err
	}
	renewed, err := c.credential(req.Context(), o, credential)
	if errors.Is(err, ErrNoCredential) {
		// The upstream refused the request outright, and how to mend that matters more than its 401.
		_ = resp.Body.Close()
		return nil, &failure{text: c.Scrub(err.Error()), cause: err, unsent: true}
	}
	if err != nil || sameHeaders(renewed, credential) {
		return resp, nil
	}
	body := req.Body
	if hasBody(req) {
		if req.GetBody == nil {
			return resp, nil
		}
		if body, err = req.GetBody(); err != nil {
			return resp, nil
		}
	}
	_ = resp.Body.Close()
	return c.send(req, body, renewed, o.Read)
}

func (c *Client) credential(ctx context.Context, o Options, rejected http.Header) (http.Header, error) {
	if c.source == nil {
		return nil, nil
	}
	return c.source.credential(ctx, o, rejected)
}

func (c *Client) send(req *http.Request, body io.ReadCloser, credential http.Header, read bool) (*http.Response, error) {
	out := req.Clone(req.Context())
	out.Body = body
	if out.Header == nil {
		out.Header = http.Header{}
	}
	// The transport then asks for gzip and undoes it. A compressed reply could not be scrubbed.
	out.Header.Del("Accept-Encoding")
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "runtimeos")
	}
	propagation.TraceContext{}.Inject(req.Context(), propagation.HeaderCarrier(out.Header))
	if user := out.URL.User; user != nil {
		password, _ := user.Password()
		out.SetBasicAuth(user.Username(), password)
		c.Add(time.Time{}, out.Header.Get("Authorization")[len("Basic "):])
	}
	maps.Copy(out.Header, c.fixed)
	maps.Copy(out.Header, credential)
	if host := c.fixed.Get("Host"); host != "" {
		out.Host = host
	}
	resp, err := c.transport.send(out, read)
	var failed *failure
	if errors.As(err, &failed) {
		failed.text = c.Scrub(failed.text)
	}
	return resp, err
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

func sameHeaders(a, b http.Header) bool {
	return maps.EqualFunc(a, b, func(x, y []string) bool { return x[0] == y[0] })
}

func (c *Client) note(resp *http.Response, err error) {
	trouble := ""
	switch {
	case err != nil:
		trouble = err.Error()
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode/100 == 5:
		trouble = fmt.Sprintf("it answered HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &c.health
	if connected := err == nil; connected != h.Connected || h.Since.IsZero() {
		h.Connected, h.Since = connected, now
	}
	if h.Troubled = trouble != ""; h.Troubled {
		h.Error, h.ErrorAt = trouble, now
	}
}

// Personal reports whether the credential may depend on the principal, so that
// nothing which one person's request set up may serve another's.
func (c *Client) Personal() bool {
	_, shared := c.source.(*clientCredentials)
	return c.source != nil && !shared
}

// Health says how the last request went. Its Since is zero before the first.
func (c *Client) Health() view.Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.health
}

// Close ends the idle connections. Requests under way go on.
func (c *Client) Close() { c.transport.close() }
