package a2a

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var errUnreadable = errors.New("its answer is cut short, too large, or not A2A 1.0")

// unsent marks a failure that came before the request was made.
func unsent(err error) error { return fmt.Errorf("%w: %w", outbound.ErrNotSent, err) }

// exchange is the response to one request: one answer, or a stream of them.
type exchange struct {
	status int
	method string
	body   io.ReadCloser
	events *wire.Events // nil unless it streams
	read   bool
	scrub  func([]byte) []byte
	cancel context.CancelFunc
}

// lingering does not end with its job, but still tells the sender the job's deadline,
// after which no byte may leave.
type lingering struct {
	context.Context
	job context.Context
}

func (l lingering) Deadline() (time.Time, bool) { return l.job.Deadline() }

// ask sends one request. The exchange outlives ctx only if detach is called before ctx ends.
func (u *Upstream) ask(ctx context.Context, job lifecycle.Job, method string, params wire.Object) (x *exchange, detach func() bool, err error) {
	c := u.card.Load()
	if c == nil {
		if c, err = u.readCard(ctx, outbound.For(job)); err != nil {
			return nil, nil, unsent(err)
		}
	}
	if c.tenant != "" {
		params = params.With("tenant", wire.Quote(c.tenant))
	}
	if late := lifecycle.Late(ctx); late != nil {
		return nil, nil, unsent(late)
	}
	own, cancel := context.WithCancel(lingering{context.WithoutCancel(ctx), ctx})
	detach = context.AfterFunc(ctx, cancel)
	req, permit, err := request(own, job, c.endpoint, wire.Message{ID: wire.Quote(cmp.Or(job.Decision, "fact")), Method: method, Params: params.JSON()})
	if err != nil {
		cancel()
		return nil, nil, unsent(err)
	}
	resp, err := u.client.Do(req, outbound.For(job)) //nolint:bodyclose // The exchange closes it.
	if err != nil {
		cancel()
		return nil, nil, err
	}
	x = &exchange{status: resp.StatusCode, method: method, body: resp.Body, cancel: cancel, scrub: func(data []byte) []byte {
		if permit != "" {
			data = bytes.ReplaceAll(data, []byte(permit), []byte(call.Hidden))
		}
		return u.client.ScrubJSON(data)
	}}
	if wire.MediaType(resp.Header) == wire.TypeEvents {
		x.events = wire.NewEvents(resp.Body)
	}
	return x, detach, nil
}

func request(ctx context.Context, job lifecycle.Job, endpoint string, m wire.Message) (req *http.Request, permit string, err error) {
	if req, err = http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(m.Encode())); err != nil {
		return nil, "", errors.New("its address is not valid")
	}
	req.Header.Set("Content-Type", wire.TypeJSON)
	req.Header.Set("Accept", wire.TypeJSON)
	if m.Method == SendStreamingMessage || m.Method == SubscribeToTask {
		req.Header.Set("Accept", wire.TypeEvents+", "+wire.TypeJSON)
	}
	req.Header.Set(HeaderVersion, Version)
	if wanted := wire.AsObject(job.Envelope).Text("extensions"); wanted != "" && httpguts.ValidHeaderFieldValue(wanted) {
		req.Header.Set(HeaderExtensions, wanted)
	}
	if job.Permit != nil {
		if permit, err = job.Permit(); err != nil {
			return nil, "", err
		}
		req.Header.Set(outbound.HeaderPermit, permit)
		req.Header.Set("Idempotency-Key", job.Decision)
	}
	return req, permit, nil
}

// next returns the next answer, or io.EOF. An answer has one member: task, message,
// statusUpdate, artifactUpdate or error.
func (x *exchange) next() (wire.Object, error) {
	var data []byte
	var err error
	switch {
	case x.events != nil:
		// The JavaScript SDK gives an error's event a type of its own.
		if data, err = x.events.NextOf("message", "error"); errors.Is(err, io.EOF) {
			return nil, io.EOF
		}
	case x.read:
		return nil, io.EOF
	default:
		x.read = true
		data, err = wire.ReadAll(x.body, call.MaxResult)
	}
	if err != nil {
		return nil, errUnreadable
	}
	if _, err := call.ParseResult(data); err != nil {
		return nil, errUnreadable
	}
	response := wire.AsObject(x.scrub(data))
	answer := only(response.Object("result"), "task", "message", "statusUpdate", "artifactUpdate")
	switch {
	case response.Object("error").Get("code") != nil:
		return only(response, "error"), nil
	case x.method == GetTask || x.method == CancelTask:
		answer = wire.Object{}.With("task", response.Object("result").JSON())
	}
	if len(answer) != 1 || !wire.IsObject(answer[0].Value) || answer[0].Name == "task" && answer.Object("task").Text("id") == "" {
		return nil, errUnreadable
	}
	return answer, nil
}

func (x *exchange) close() {
	x.cancel()
	_ = x.body.Close()
}

// Stream is the Live of a caller that wants events. A message's execution ends with the
// first event, so that its taint is durable before any is shown; the rest wait here for Follow.
type Stream struct {
	mu       sync.Mutex
	exchange *exchange
	closed   bool
}

func (s *Stream) put(x *exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.exchange = x
	}
	return !s.closed
}

func (s *Stream) take() *exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.exchange
	s.exchange, s.closed = nil, true
	return x
}

// Open reports whether events wait to be followed.
func (s *Stream) Open() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exchange != nil
}

// Close lets go of events that were not followed. The task goes on.
func (s *Stream) Close() {
	if x := s.take(); x != nil {
		x.close()
	}
}
