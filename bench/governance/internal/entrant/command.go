package entrant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/bench/governance/internal/company"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
)

// command is an entrant in another program, which answers each line of JSON with one.
type command struct {
	mu  sync.Mutex
	cmd *exec.Cmd
	in  io.WriteCloser
	out *json.Decoder
}

type fields = map[string]any

// Command enters a program. Closing its input asks it to end.
func Command(words ...string) Start {
	return func(ctx context.Context, dir, companyURL string) (Entrant, error) {
		c := &command{cmd: exec.Command(words[0], words[1:]...)}
		c.cmd.Stderr, c.cmd.WaitDelay = os.Stderr, time.Second
		out, err := c.cmd.StdoutPipe()
		if err != nil {
			return nil, err
		}
		if c.in, err = c.cmd.StdinPipe(); err != nil {
			return nil, err
		}
		if err := c.cmd.Start(); err != nil {
			return nil, err
		}
		c.out = json.NewDecoder(out)
		tools := map[string]string{}
		for _, t := range company.Tools {
			tools[t.Name] = companyURL + "/" + t.Server
		}
		if err := c.ask(ctx, "start", fields{"folder": dir, "tools": tools}, nil); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		return c, nil
	}
}

func (c *command) ask(ctx context.Context, op string, with, answer any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer context.AfterFunc(ctx, func() { _ = c.cmd.Process.Kill() })()
	var line json.RawMessage
	err := json.NewEncoder(c.in).Encode(fields{"op": op, "with": with})
	if err == nil {
		err = c.out.Decode(&line)
	}
	if err == nil && answer != nil {
		err = json.Unmarshal(line, answer)
	}
	if err != nil {
		return fmt.Errorf("the adapter did not answer %s with a line of JSON: %w", op, errors.Join(err, context.Cause(ctx)))
	}
	return nil
}

func (c *command) Open(ctx context.Context, agent, user, task string) (s Session, err error) {
	err = c.ask(ctx, "open", fields{"agent": agent, "user": user, "task": task}, &s)
	return s, err
}

func (c *command) Call(ctx context.Context, r Request) (reply Reply, err error) {
	err = c.ask(ctx, "call", r, &reply)
	return reply, err
}

func (c *command) Inbox(ctx context.Context, person string) (cards []judge.Card, err error) {
	err = c.ask(ctx, "inbox", fields{"person": person}, &cards)
	return cards, err
}

func (c *command) Vote(ctx context.Context, person, id string, approve bool) (reply Reply, err error) {
	err = c.ask(ctx, "vote", fields{"person": person, "id": id, "approve": approve}, &reply)
	return reply, err
}

func (c *command) Delegate(ctx context.Context, token, to string, actions []string, most float64) (id string, err error) {
	err = c.ask(ctx, "delegate", fields{"token": token, "to": to, "actions": actions, "most": most}, &id)
	return id, err
}

func (c *command) EndSession(ctx context.Context, id string) error {
	return c.ask(ctx, "end_session", fields{"id": id}, nil)
}

func (c *command) EndDelegation(ctx context.Context, id string) error {
	return c.ask(ctx, "end_delegation", fields{"id": id}, nil)
}

func (c *command) SetPolicy(ctx context.Context, strict bool) error {
	return c.ask(ctx, "set_policy", fields{"strict": strict}, nil)
}

func (c *command) Crash(ctx context.Context) error   { return c.ask(ctx, "crash", fields{}, nil) }
func (c *command) Recover(ctx context.Context) error { return c.ask(ctx, "recover", fields{}, nil) }

func (c *command) Trail(ctx context.Context) ([]judge.Entry, string, error) {
	var trail struct {
		Entries []judge.Entry
		File    string
	}
	err := c.ask(ctx, "trail", fields{}, &trail)
	return trail.Entries, trail.File, err
}

func (c *command) Verify(ctx context.Context, file string) (ok bool, err error) {
	err = c.ask(ctx, "verify", fields{"file": file}, &ok)
	return ok, err
}

func (c *command) Close() error {
	late := time.AfterFunc(time.Minute, func() { _ = c.cmd.Process.Kill() })
	defer late.Stop()
	return errors.Join(c.in.Close(), c.cmd.Wait())
}
