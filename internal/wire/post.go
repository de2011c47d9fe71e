package wire

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// UnsentError is a failure that came before any byte of the message left.
type UnsentError struct{ Err error }

func (e *UnsentError) Error() string { return e.Err.Error() }
func (e *UnsentError) Unwrap() error { return e.Err }

// Unsent reports whether err proves that the other side never saw the message.
func Unsent(err error) bool {
	var unsent *UnsentError
	return errors.As(err, &unsent)
}

// NewClient returns an HTTP client that follows no redirect.
func NewClient() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			// Node and uvicorn close an idle connection at five seconds, and a call
			// that crossed that close would have an unknown outcome.
			IdleConnTimeout: 3 * time.Second,
		},
	}
}

// Post sends a message at most once, and fails with an UnsentError if none of it left.
func Post(ctx context.Context, client *http.Client, url string, h http.Header, message []byte) (*http.Response, error) {
	// net/http sends again only a body that it can rewind, and it cannot rewind this one.
	body := &watchedBody{r: bytes.NewReader(message)}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return nil, &UnsentError{err}
	}
	req.ContentLength = int64(len(message))
	req.Header = h.Clone()
	req.Header.Set("Content-Type", TypeJSON)
	req.Header.Set("Accept", TypeJSON+", "+TypeEvents)
	req.Host = h.Get("Host")
	resp, err := client.Do(req)
	if err == nil {
		return resp, nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // The outer error quotes the URL, which may hold a credential.
	}
	if !body.seal() {
		return nil, &UnsentError{err}
	}
	return nil, err
}

// Get opens an event stream.
func Get(ctx context.Context, client *http.Client, url string, h http.Header, lastEvent string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header = h.Clone()
	req.Header.Set("Accept", TypeEvents)
	req.Host = h.Get("Host")
	if lastEvent != "" {
		req.Header.Set(HeaderLastEvent, lastEvent)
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
