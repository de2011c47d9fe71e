package notify

import (
	"errors"
	"net/http"
	"net/url"
)

// HTTPClient returns a client for a channel. It follows no redirect, which would
// take a notice, or a token, somewhere that nobody configured.
func HTTPClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// WithoutURL takes the URL, which may hold a credential, out of a request's error.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
