package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

var errResend = errors.New("the connection ended before the reply")

func newHTTP(secure *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     secure,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 64,
		// Node and uvicorn close an idle connection at five seconds, and a call
		// that crossed that close would have an unknown outcome.
		IdleConnTimeout: 3 * time.Second,
	}
}

// attempt follows one request through net/http, which by itself sends again a GET,
// or anything with an Idempotency-Key, when a warm connection dies under it.
type attempt struct {
	read      bool
	connected atomic.Bool // from then on, bytes may have left
	wrote     atomic.Bool
}

type attemptKey struct{}

func (a *attempt) spent() bool { return !a.read && a.wrote.Load() }

// proxy is the one hook that HTTP/1 calls before each try and that can refuse it.
func proxy(req *http.Request) (*url.URL, error) {
	if a, ok := req.Context().Value(attemptKey{}).(*attempt); ok && a.spent() {
		return nil, errResend
	}
	return http.ProxyFromEnvironment(req)
}

// send sends a request, at most once unless it is a read. Its errors are failures.
func (t *transport) send(req *http.Request, read bool) (*http.Response, error) {
	a := &attempt{read: read}
	ctx, cancel := context.WithCancelCause(context.WithValue(req.Context(), attemptKey{}, a))
	req = req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			if late := lifecycle.Late(ctx); late != nil {
				// HTTP/1 would write all the same. Its connection is this request's alone.
				if secure, ok := info.Conn.(*tls.Conn); !ok || secure.ConnectionState().NegotiatedProtocol != "h2" {
					_ = info.Conn.Close()
				}
				cancel(late)
				return
			}
			a.connected.Store(true)
			// HTTP/2 tries again by itself, but looks at the context before it writes.
			if a.spent() {
				cancel(errResend)
			}
		},
		WroteHeaderField: func(string, []string) { a.wrote.Store(true) },
	}))
	if !read {
		req.GetBody = nil
	}
	resp, err := t.pool().RoundTrip(req)
	if err != nil {
		if errors.Is(context.Cause(ctx), errResend) {
			err = errResend
		}
		cancel(nil)
		return nil, &failure{text: describe(err), cause: err, unsent: !a.connected.Load() || refusedCertificate(err)}
	}
	resp.Body = &replyBody{resp.Body, cancel}
	return resp, nil
}

func (t *transport) close() { t.pool().CloseIdleConnections() }

// replyBody keeps addresses out of its errors, and ends its request when it is closed.
type replyBody struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b *replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	var op *net.OpError
	if errors.As(err, &op) {
		err = &failure{text: describe(err), cause: err}
	}
	return n, err
}

func (b *replyBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// failure is an error whose text is safe to show.
type failure struct {
	text   string
	cause  error
	unsent bool
}

func (f *failure) Error() string        { return f.text }
func (f *failure) Unwrap() error        { return f.cause }
func (f *failure) Is(target error) bool { return f.unsent && target == ErrNotSent }

// refusedCertificate reports whether the server ended the handshake over our
// certificate. In TLS 1.3 we hear so only after writing, but it has read nothing.
func refusedCertificate(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}

// describe words a transport's error without the addresses in it.
func describe(err error) string {
	var (
		lookup    *net.DNSError
		name      x509.HostnameError
		authority x509.UnknownAuthorityError
		system    *os.SyscallError
		op        *net.OpError
	)
	switch {
	case refusedCertificate(err):
		return `it wants a client certificate that it trusts; check the upstream's "tls"`
	case errors.As(err, &lookup):
		return "its host name could not be resolved"
	case errors.As(err, &name):
		return "its certificate is for another host name"
	case errors.As(err, &authority):
		return `its certificate is signed by an unknown authority; name that authority's file as "ca" under the upstream's "tls"`
	case errors.As(err, &system):
		return system.Err.Error()
	case errors.As(err, &op) && op.Timeout():
		return "the connection timed out"
	case errors.As(err, &op):
		for errors.As(op.Err, &op) {
			continue
		}
		return op.Err.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errResend.Error()
	}
	// What follows a quotation mark is the server's own bytes, perhaps part of a secret.
	text, _, _ := strings.Cut(err.Error(), ` "`)
	return strings.TrimPrefix(text, "net/http: ")
}
