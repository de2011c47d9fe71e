package mcp

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// do sends a request with the credentials of the session's owner. Only a GET may
// be sent again from below: whether a message is, try decides.
func (s *session) do(ctx context.Context, method, address string, h http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, &wire.UnsentError{Err: errors.New("its url is not valid")}
	}
	req.Header = h
	as := s.upstream.as
	as.Read = method == http.MethodGet
	resp, err := s.upstream.client.Do(req, as)
	switch {
	case errors.Is(err, outbound.ErrNotSent):
		return nil, &wire.UnsentError{Err: err}
	case err != nil:
		return nil, lost(err)
	}
	return resp, nil
}

func (s *session) post(ctx context.Context, address string, h http.Header, m wire.Message) (*http.Response, error) {
	h.Set("Content-Type", wire.TypeJSON)
	h.Set("Accept", wire.TypeJSON+", "+wire.TypeEvents)
	return s.do(ctx, http.MethodPost, address, h, m.Encode())
}

func (s *session) get(ctx context.Context, address string, h http.Header, lastEvent string) (*http.Response, error) {
	h.Set("Accept", wire.TypeEvents)
	if lastEvent != "" {
		h.Set(wire.HeaderLastEvent, lastEvent)
	}
	return s.do(ctx, http.MethodGet, address, h, nil)
}

// within resolves an address that a server gives, and reports whether it stays in
// the origin that the credentials are for.
func within(base, reference string) (address string, home bool) {
	from, err := url.Parse(base)
	if err != nil {
		return "", false
	}
	to, err := from.Parse(reference)
	if err != nil || reference == "" || to.Scheme != from.Scheme || to.Host != from.Host {
		return "", false
	}
	to.User = from.User
	return to.String(), true
}
