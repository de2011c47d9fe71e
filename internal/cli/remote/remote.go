// Package remote calls a Runtime's HTTP API for the command line.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Client is one token at one Runtime.
type Client struct {
	URL   string // with no trailing slash
	Token string
	// Patient waits for an answer as long as the context lasts.
	Patient bool
}

// Problem is a request that the Runtime refused.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Error is one safe line, since a refusal may quote an agent.
func (p *Problem) Error() string { return screen.Safe(p.Detail) }

// Down is a Runtime that could not be connected to, so nothing was sent.
type Down struct {
	URL   string
	Cause error
}

func (d *Down) Error() string { return fmt.Sprintf("no Runtime answers at %s (%v)", d.URL, d.Cause) }
func (d *Down) Unwrap() error { return d.Cause }

// Path joins a route's segments, and escapes each so that an id stays an id.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + strings.ReplaceAll(url.PathEscape(segment), "..", "%2E%2E"))
	}
	return path.String()
}

// Get reads path into reply.
func (c *Client) Get(ctx context.Context, path string, reply any) error {
	return c.do(ctx, http.MethodGet, path, nil, reply)
}

// Post sends body to path as JSON, and reads the answer into reply.
func (c *Client) Post(ctx context.Context, path string, body, reply any) error {
	data, err := call.Marshal(body)
	if err != nil {
		return fmt.Errorf("encoding the request: %w", err)
	}
	return c.do(ctx, http.MethodPost, path, data, reply)
}

// Delete ends the token, run, delegation or halt at path.
func (c *Client) Delete(ctx context.Context, path string) error {
	return c.do(ctx, http.MethodDelete, path, nil, nil)
}

// End is Delete for a route that answers with what it ended.
func (c *Client) End(ctx context.Context, path string, reply any) error {
	return c.do(ctx, http.MethodDelete, path, nil, reply)
}

// Open streams what is at path. The caller closes it.
func (c *Client) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, path, nil)
}

// List reads every page of the list at path. The result is never nil.
func List[T any](ctx context.Context, c *Client, path string, filter url.Values) ([]T, error) {
	query := url.Values{}
	maps.Copy(query, filter)
	items := []T{}
	for {
		var page view.Page[T]
		if err := c.Get(ctx, strings.TrimSuffix(path+"?"+query.Encode(), "?"), &page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.Next == "" {
			return items, nil
		}
		query.Set("cursor", page.Next)
	}
}

func (c *Client) do(ctx context.Context, method, path string, body []byte, reply any) error {
	answer, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if reply == nil {
		return nil
	}
	if err := json.NewDecoder(answer).Decode(reply); err != nil {
		return fmt.Errorf("%s did not answer as a Runtime does: %w", c.URL, err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("making the request: %w", err)
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.web().Do(req)
	var dial *net.OpError
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.As(err, &dial) && dial.Op == "dial":
		return nil, &Down{URL: c.URL, Cause: dial.Err}
	case tlsMistake(err) != nil:
		return nil, fmt.Errorf("nothing was sent to %s: %w", c.URL, tlsMistake(err))
	case err != nil && method != http.MethodGet:
		return nil, fmt.Errorf("no answer came, so the request may or may not have been recorded: %w", err)
	case err != nil:
		return nil, fmt.Errorf("no answer came: %w", err)
	case resp.StatusCode >= http.StatusMultipleChoices:
		defer resp.Body.Close()
		return nil, c.problem(resp)
	}
	return resp.Body, nil
}

func (c *Client) problem(resp *http.Response) error {
	var p Problem
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // Part of a body is no problem's JSON.
	if bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server")) {
		return fmt.Errorf("%s speaks HTTPS; use https%s", c.URL, strings.TrimPrefix(c.URL, "http"))
	}
	if json.Unmarshal(body, &p) != nil || p.Code == "" || p.Detail == "" {
		return fmt.Errorf("%s answered %s, and not as a Runtime does; check the address", c.URL, resp.Status)
	}
	p.Status = resp.StatusCode
	return &p
}
