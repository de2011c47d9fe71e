package outbound

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/runtime-os/runtimeos/internal/config"
)

// source yields the headers that prove who a request is from.
type source interface {
	// credential never returns rejected from a cache. It may return no headers.
	credential(ctx context.Context, o Options, rejected http.Header) (http.Header, error)
}

func (c *Client) configure(cfg config.Upstream, grants Grants, log *slog.Logger) (err error) {
	if c.transport, err = newTransport(cfg.Credentials.TLS, false, log); err != nil {
		return err
	}
	switch creds := cfg.Credentials; {
	case creds.Personal() && grants == nil:
		return errors.New("people's own accounts need a running Runtime")
	case creds.Personal():
		c.source = &personal{upstream: cfg.Name, grants: grants, listAs: creds.OAuth.ListAs, fixed: c.fixed.Get("Authorization") != "", scrubber: c.Scrubber}
	case creds.OAuth != nil:
		issuer, err := NewIssuer(cfg, c.Scrubber, log)
		if err != nil {
			return err
		}
		c.source = &clientCredentials{issuer: issuer}
	case creds.Helper != nil:
		c.source = &helper{Helper: *creds.Helper, upstream: cfg.Name, scrubber: c.Scrubber}
	}
	return nil
}

// NoCredential returns an ErrNoCredential that reads as the given sentences.
func NoCredential(format string, args ...any) error {
	return &failure{text: fmt.Sprintf(format, args...), cause: ErrNoCredential, unsent: true}
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// RenewAfter returns how much of a credential's life passes before it is renewed.
func RenewAfter(life time.Duration) time.Duration { return life - min(life/2, time.Minute) }

// lease is a credential, and how long it serves.
type lease struct {
	headers        http.Header
	renew, expires time.Time
}

func newLease(headers http.Header, life time.Duration) lease {
	now := time.Now()
	return lease{headers, now.Add(RenewAfter(life)), now.Add(life)}
}

// leases keeps credentials by key, and fetches each once however many requests wait.
type leases struct {
	flights singleflight.Group
	mu      sync.Mutex
	held    map[string]lease
}

func (l *leases) peek(key string, rejected http.Header) lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sameHeaders(l.held[key].headers, rejected) {
		delete(l.held, key)
	}
	return l.held[key]
}

// get returns the credential under a key. fetch outlives the request that began it, so it must bound itself.
func (l *leases) get(ctx context.Context, key string, rejected http.Header, fetch func(context.Context) (lease, error)) (http.Header, error) {
	if old := l.peek(key, rejected); time.Now().Before(old.renew) {
		return old.headers, nil
	}
	flight := l.flights.DoChan(key, func() (any, error) {
		old := l.peek(key, nil)
		if time.Now().Before(old.renew) {
			return old.headers, nil
		}
		fresh, err := fetch(context.WithoutCancel(ctx))
		now := time.Now()
		if err != nil && !errors.Is(err, ErrNoCredential) && now.Before(old.expires) {
			return old.headers, nil // Renewing early is what lets a short outage pass unseen.
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.held == nil {
			l.held = map[string]lease{}
		}
		l.held[key] = fresh
		maps.DeleteFunc(l.held, func(_ string, held lease) bool { return !now.Before(held.expires) })
		return fresh.headers, err
	})
	select {
	case result := <-flight:
		return result.Val.(http.Header), result.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("its credential did not come in time (%w)", ctx.Err())
	}
}
