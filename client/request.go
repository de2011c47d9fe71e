package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	attempts   = 5
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
)

// ErrUnreachable is wrapped by the error of a request that the Runtime did not
// answer, or could not serve, however often it was repeated.
var ErrUnreachable = errors.New("the Runtime cannot be reached")

// Problem is the Runtime's refusal of a request. A Stop is a decision, not a Problem.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`   // stable, such as "permit_used"; empty if it was a proxy that answered
	Detail string `json:"detail"` // for a person to read
}

func (p *Problem) Error() string { return p.Detail }

// Is makes a failure of the Runtime, or of a proxy before it, match [ErrUnreachable].
func (p *Problem) Is(target error) bool { return target == ErrUnreachable && p.Status >= 500 }

type idempotencyKey struct{}

// WithIdempotencyKey gives the POSTs made with ctx this key in place of a random one, so
// that a program which restarts gets its first answer again. A key names one request on each route.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// Do calls any route. It sends in as JSON, and decodes the reply into out; either may be
// nil. A GET, or a request under /v1/, is tried five times, with one Idempotency-Key.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("the path %q must start with /", path)
	}
	var body []byte
	if in != nil {
		var err error
		if body, err = encode(in); err != nil {
			return fmt.Errorf("encoding the request to %s: %w", path, err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL()+path, nil) //nolint:gosec // The host is the Runtime that the caller named.
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	if in != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	api := strings.HasPrefix(path, "/v1/")
	if method == http.MethodPost && api {
		key, _ := ctx.Value(idempotencyKey{}).(string)
		if key == "" {
			key = rand.Text()
		}
		req.Header.Set("Idempotency-Key", key)
	}
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		after, err := c.send(req, body, out)
		if !passing(err) || attempt == attempts || !api && method != http.MethodGet {
			return err
		}
		if ended := sleep(ctx, min(max(pause, after), maxPause)); ended != nil {
			return fmt.Errorf("%w, after: %w", ended, err)
		}
	}
}

// send makes one attempt, and returns how long the Runtime asked to be left alone.
func (c *Client) send(req *http.Request, body []byte, out any) (after time.Duration, err error) {
	req = req.Clone(req.Context())
	if len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	var data []byte
	resp, err := c.web.Do(req) //nolint:gosec // The host is the Runtime that the caller named.
	if err == nil {
		defer resp.Body.Close()
		data, err = io.ReadAll(resp.Body)
	}
	switch {
	case err != nil && req.Context().Err() != nil:
		return 0, req.Context().Err()
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return 0, fmt.Errorf("%w: %w; if a private authority issued its certificate, set RUNTIMEOS_CA_FILE", ErrUnreachable, err)
	case err != nil:
		return 0, fmt.Errorf("%w: %w", ErrUnreachable, err)
	case resp.StatusCode/100 != 2:
		p := &Problem{}
		if json.Unmarshal(data, p) != nil || p.Detail == "" {
			*p = Problem{Detail: fmt.Sprintf("%s answered HTTP %d, and not as a Runtime does.", c.URL(), resp.StatusCode)}
		}
		p.Status = resp.StatusCode
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return time.Duration(seconds) * time.Second, p
	case out == nil || resp.StatusCode == http.StatusNoContent:
		return 0, nil
	}
	if err := decode(data, out); err != nil {
		return 0, fmt.Errorf("reading the reply of %s: %w", req.URL.Path, err)
	}
	return 0, nil
}

// passing reports whether the same request may yet succeed.
func passing(err error) bool {
	if p, ok := errors.AsType[*Problem](err); ok && p.Status == http.StatusTooManyRequests {
		return true
	}
	return errors.Is(err, ErrUnreachable) && !errors.As(err, new(*tls.CertificateVerificationError))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func encode(v any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}
