package bridge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// newClient returns an HTTP client that follows no redirect.
func newClient(secure *tls.Config) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			TLSClientConfig:     secure,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			// A call that crossed a proxy's closing of an idle connection would get no answer.
			IdleConnTimeout: 3 * time.Second,
		},
	}
}

// postOnce sends a message at most once, and fails with a wire.UnsentError if none of it left.
func postOnce(ctx context.Context, client *http.Client, url string, h http.Header, message []byte) (*http.Response, error) {
	// net/http sends again only a body that it can rewind, and it cannot rewind this one.
	body := &watchedBody{r: bytes.NewReader(message)}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return nil, &wire.UnsentError{Err: err}
	}
	req.ContentLength = int64(len(message))
	req.Header = h.Clone()
	req.Header.Set("Content-Type", wire.TypeJSON)
	req.Header.Set("Accept", wire.TypeJSON+", "+wire.TypeEvents)
	resp, err := client.Do(req)
	if err == nil {
		return resp, nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // The outer error quotes the URL, which may hold a credential.
	}
	if !body.seal() {
		return nil, &wire.UnsentError{Err: err}
	}
	return nil, err
}

// openEvents opens an event stream.
func openEvents(ctx context.Context, client *http.Client, url string, h http.Header, lastEvent string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header = h.Clone()
	req.Header.Set("Accept", wire.TypeEvents)
	if lastEvent != "" {
		req.Header.Set(wire.HeaderLastEvent, lastEvent)
	}
	resp, err := client.Do(req)
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return resp, err
}

// watchedBody notes whether it was read. The transport may go on reading after
// it has reported a failure, so the answer holds only once the body is sealed.
type watchedBody struct {
	mu           sync.Mutex
	r            *bytes.Reader
	read, sealed bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sealed {
		return 0, http.ErrBodyReadAfterClose
	}
	b.read = true
	return b.r.Read(p)
}

func (b *watchedBody) seal() (read bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealed = true
	return b.read
}
