package runtimetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Object is a JSON object. Put Raw in it for JSON whose digits matter.
type Object = map[string]any

// Raw is JSON text that is sent as it was written.
type Raw string

// MarshalJSON implements json.Marshaler.
func (r Raw) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// Client calls the HTTP API with one token. Do and Try may be called from any
// goroutine; the rest end the test on a failure, so only from the test's own.
type Client struct {
	Token string // the secret
	ID    string // of the token or its run, if it was issued here

	in  *Instance
	key string
}

// As returns a client that presents token, or nothing if it is empty.
func (in *Instance) As(token string) *Client { return &Client{Token: token, in: in} }

// WithKey returns a copy of c that sends an Idempotency-Key.
func (c *Client) WithKey(key string) *Client {
	keyed := *c
	keyed.key = key
	return &keyed
}

// Reply is an HTTP response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Code and Detail are set if the reply is a problem.
	Code, Detail string

	request string
	in      *Instance
}

func (r Reply) String() string {
	return fmt.Sprintf("%s: %d %s", r.request, r.Status, call.Shorten(string(bytes.TrimSpace(r.Body)), 2000))
}

// Try sends a request. A body that is a string or bytes is sent as it is, and
// any other but nil as JSON.
func (c *Client) Try(method, path string, body any) (Reply, error) {
	reply := Reply{request: method + " " + path, in: c.in}
	var data []byte
	var err error
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		if data, err = call.Marshal(body); err != nil {
			return reply, err
		}
	}
	req, err := http.NewRequest(method, c.in.URL+path, bytes.NewReader(data))
	if err != nil {
		return reply, err
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.key != "" {
		req.Header.Set("Idempotency-Key", c.key)
	}
	resp, err := c.in.http.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if reply.Body, err = io.ReadAll(resp.Body); err != nil {
		return reply, err
	}
	reply.Status, reply.Header = resp.StatusCode, resp.Header
	if resp.Header.Get("Content-Type") == "application/problem+json" && method != http.MethodHead {
		var problem struct{ Code, Detail string }
		err = json.Unmarshal(reply.Body, &problem)
		reply.Code, reply.Detail = problem.Code, problem.Detail
	}
	return reply, err
}

// Do is Try, but marks the test as failed when no reply comes.
func (c *Client) Do(method, path string, body any) Reply {
	c.in.t.Helper()
	reply, err := c.Try(method, path, body)
	if err != nil {
		c.in.t.Errorf("%s %s: %v", method, path, err)
	}
	return reply
}

// Want ends the test unless the reply has this status.
func (r Reply) Want(status int) Reply {
	r.in.t.Helper()
	if r.Status != status {
		r.in.t.Fatalf("want status %d from %s", status, r)
	}
	return r
}

// WantProblem ends the test unless the reply is a problem with this status and code.
func (r Reply) WantProblem(status int, code string) Reply {
	r.in.t.Helper()
	if r.Status != status || r.Code != code || r.Detail == "" {
		r.in.t.Fatalf("want the problem %d %s from %s", status, code, r)
	}
	return r
}

// Decode reads a successful reply, and ends the test on any other.
func Decode[T any](r Reply) (v T) {
	r.in.t.Helper()
	if r.Status/100 != 2 {
		r.in.t.Fatalf("want success from %s", r)
	}
	dec := json.NewDecoder(bytes.NewReader(r.Body))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		r.in.t.Fatalf("%v in %s", err, r)
	}
	return v
}

// Get makes a GET that must succeed.
func Get[T any](c *Client, path string) T {
	c.in.t.Helper()
	return Decode[T](c.Do(http.MethodGet, path, nil))
}

// Post makes a POST that must succeed.
func Post[T any](c *Client, path string, body any) T {
	c.in.t.Helper()
	return Decode[T](c.Do(http.MethodPost, path, body))
}
