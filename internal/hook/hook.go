// Package hook governs a coding agent through its own hooks. Each event is one short
// process, so what a session has to remember is in a private file.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

// Timeout is the hook's own deadline. The agent is told to wait three times as long,
// since some agents let a call through when its hook is late.
const Timeout = 10 * time.Second

// exitBlock is the one exit code that every agent takes as a refusal.
const exitBlock = 2

// Options are what one run of the hook needs.
type Options struct {
	Agent *Agent
	// Connect returns a client with an own_runs token.
	Connect func() (*client.Client, error)
	Timeout time.Duration
	// Allow has a permitted call skip the agent's own permission prompt.
	Allow bool

	In       io.Reader
	Out, Log io.Writer
}

// Run answers one event, and returns the exit code. Whatever goes wrong before a tool,
// it denies the call within the timeout. It may leave a goroutine behind, so exit after it.
func Run(ctx context.Context, o Options) int {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	e, err := guarded(ctx, func() (*event, error) { return readEvent(o.In) })
	if err == nil && o.Agent.step(e.Name) == ignored {
		for _, other := range Agents {
			if other.step(e.Name) == beforeTool {
				err = fmt.Errorf("%s is an event of %s, and this is the hook for %s", e.Name, other.Title, o.Agent.Title)
			}
		}
	}
	if err != nil {
		reason := refusal(err, o.Timeout)
		fmt.Fprintln(o.Log, reason)
		_, _ = o.Out.Write(o.Agent.encode(deny(reason))) // The exit code says the same.
		return exitBlock
	}
	reply, err := guarded(ctx, func() (answer, error) { return o.handle(ctx, e) })
	switch {
	case err != nil && o.Agent.step(e.Name) == beforeTool:
		reply = deny(refusal(err, o.Timeout))
	case err != nil:
		reply = answer{text: "Runtime OS could not record this step: " + cause(err, o.Timeout) + "."}
	}
	if _, err := o.Out.Write(o.Agent.encode(reply)); err != nil && reply.verdict != "" {
		return exitBlock
	}
	return 0
}

// guarded turns a panic, and work that outlasts ctx, into errors.
func guarded[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("the hook failed: %v", p)
			}
			done <- r
		}()
		r.value, r.err = work()
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

func refusal(err error, timeout time.Duration) string {
	tell := "Tell the user"
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		tell += " to start it with `runtimeos serve`"
	}
	return "Not run: Runtime OS could not judge this call: " + cause(err, timeout) + ". " + tell + ", and do not try another way."
}

func cause(err error, timeout time.Duration) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "there was no answer within " + timeout.String()
	}
	return strings.TrimSuffix(err.Error(), ".")
}

func (o Options) handle(ctx context.Context, e *event) (reply answer, err error) {
	step := o.Agent.step(e.Name)
	if step == ignored {
		return reply, nil
	}
	if err := e.check(step); err != nil {
		return reply, err
	}
	c, err := o.Connect()
	if err != nil {
		return reply, err
	}
	s, err := openSession(ctx, o.Agent, c, e)
	if err != nil {
		return reply, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	switch step {
	case sessionStart:
		s.start()
	case prompt:
		err = s.hear(ctx)
	case beforeTool:
		reply, err = s.before(ctx)
		if o.Allow && err == nil && reply.verdict == "" && o.Agent == ClaudeCode {
			reply = answer{"allow", "Permitted by Runtime OS."}
		}
	case afterTool, toolFailed:
		reply, err = s.after(ctx)
	default:
		err = s.settle(ctx, step == sessionEnd)
	}
	return reply, err
}
