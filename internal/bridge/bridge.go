// Package bridge lets a client that speaks MCP only over stdio use the gateway.
// It passes each message on as it is, once, and outlives restarts of the Runtime.
package bridge

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// Options say where the Runtime and the client are.
type Options struct {
	URL   string      // the Runtime's base URL
	Token string      // an agent's
	TLS   *tls.Config // nil trusts the system's authorities
	In    io.Reader
	Out   io.Writer
	Log   io.Writer // for people; it may be nil
}

type bridge struct {
	url    string
	client *http.Client
	log    *log.Logger
	tokens *tokens

	// streams ends with the client's input. Calls go on until they are answered.
	streams context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	watch   sync.Once

	writing sync.Mutex
	out     io.Writer

	mu                sync.Mutex
	revision, session string               // from initialize
	waiting           map[string]*outgoing // by request id
}

// Run relays messages until In ends and every call has its answer, or ctx ends.
// It does not need the Runtime to be up: each request gets its own error.
func Run(ctx context.Context, o Options) error {
	base, err := url.Parse(strings.TrimSuffix(strings.TrimRight(o.URL, "/"), "/mcp"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return fmt.Errorf("the Runtime's URL is %q; set RUNTIMEOS_URL to one such as http://127.0.0.1:7400", o.URL)
	}
	o.Token = strings.TrimSpace(o.Token)
	if !httpguts.ValidHeaderFieldValue(o.Token) {
		return errors.New("the token has a line break or a control character in it; set RUNTIMEOS_TOKEN to the token alone")
	}
	if o.Log == nil {
		o.Log = io.Discard
	}
	base.User = nil
	b := &bridge{url: base.String(), client: newClient(o.TLS), log: log.New(o.Log, "runtimeos mcp: ", 0), out: o.Out, waiting: map[string]*outgoing{}}
	b.session = "." + rand.Text() // A stateless client is given none, and a cancellation needs one.
	b.tokens = &tokens{b: b, agent: o.Token}
	defer b.client.CloseIdleConnections()

	calls, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	streams, endStreams := context.WithCancel(calls)
	b.streams, b.stop = streams, stop
	err = b.read(calls, o.In)
	endStreams()
	b.running.Wait()
	if err == nil && ctx.Err() == nil {
		return context.Cause(calls)
	}
	return err
}

func (b *bridge) read(ctx context.Context, in io.Reader) error {
	type input struct {
		line []byte
		err  error
	}
	inputs := make(chan input)
	go func() { // A read of standard input cannot be interrupted, so nothing waits for this.
		lines := wire.NewLines(in, call.MaxRequest)
		for {
			line, err := lines.Next()
			select {
			case inputs <- input{line, err}:
			case <-ctx.Done():
				return
			}
			if err != nil && !errors.Is(err, wire.ErrTooLarge) {
				return
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case next := <-inputs:
			switch {
			case errors.Is(next.err, wire.ErrTooLarge):
				b.write(wire.Failure(wire.FindID(next.line), jsonrpc.CodeInvalidRequest,
					"Not run: the request is larger than %d MiB. Send less in one call.", call.MaxRequest>>20).Encode())
			case errors.Is(next.err, io.EOF):
				return nil
			case next.err != nil:
				return fmt.Errorf("reading from the client: %w", next.err)
			default:
				b.dispatch(ctx, bytes.TrimSpace(bytes.TrimPrefix(next.line, []byte("\ufeff"))))
			}
		}
	}
}

// outgoing is a line from the client. One that cannot be decoded here is sent all
// the same, for the gateway to serve or to explain.
type outgoing struct {
	wire.Message
	line []byte

	cancelled atomic.Bool // by the client, which then wants no answer
	close     context.CancelFunc
}

func (b *bridge) dispatch(ctx context.Context, line []byte) {
	if len(line) == 0 {
		return
	}
	m, err := wire.Decode(line)
	switch {
	case err != nil:
		m.ID = wire.FindID(line)
	case m.Method == wire.Cancelled:
		b.cancel(ctx, &outgoing{Message: m, line: line})
		return
	case m.Method == wire.Initialized:
		b.watch.Do(func() { b.running.Go(func() { b.follow(b.streams, nil) }) })
	}
	o := &outgoing{Message: m, line: line}
	relay := b.relay
	if m.Method == wire.Listen && m.IsRequest() {
		ctx, relay = b.streams, b.follow
	}
	ctx, done := b.wait(ctx, o)
	b.running.Go(func() {
		defer done()
		relay(ctx, o)
	})
}

// wait returns a context that ends if the client cancels the request.
func (b *bridge) wait(ctx context.Context, o *outgoing) (_ context.Context, done func()) {
	if o.ID == nil || o.Result != nil || o.Error != nil {
		return ctx, func() {}
	}
	ctx, o.close = context.WithCancel(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting[string(o.ID)] = o
	return ctx, func() {
		o.close()
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.waiting[string(o.ID)] == o {
			delete(b.waiting, string(o.ID))
		}
	}
}

// cancel passes a cancellation on before it closes the request, since closing alone stops nothing.
func (b *bridge) cancel(ctx context.Context, notice *outgoing) {
	b.mu.Lock()
	o := b.waiting[string(wire.AsObject(notice.Params).Get("requestId"))]
	b.mu.Unlock()
	if o == nil || o.cancelled.Swap(true) {
		return
	}
	b.running.Go(func() {
		defer o.close()
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if resp, err := b.post(ctx, notice); err == nil {
			resp.Body.Close()
		}
	})
}

// write sends the client one message. If that fails, the bridge has no more use.
func (b *bridge) write(message []byte) {
	b.writing.Lock()
	defer b.writing.Unlock()
	if _, err := b.out.Write(append(wire.OneLine(message), '\n')); err != nil {
		b.stop(fmt.Errorf("writing to the client: %w", err))
	}
}
