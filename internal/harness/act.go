package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

// sideBySide is the most reads that run at once.
const sideBySide = 8

// act makes a turn's calls: neighbouring reads together, and the others one by one, in
// the model's order. A call that waits for a person holds up none of the others.
func (r *run) act(ctx context.Context, t *turn) error {
	for rest := t.Calls; len(rest) > 0; {
		n := 1
		for n < len(rest) && r.tools.reads(rest[0].Name) && r.tools.reads(rest[n].Name) {
			n++
		}
		var group errgroup.Group
		group.SetLimit(sideBySide)
		for _, c := range rest[:n] {
			if c.out == nil {
				group.Go(func() error {
					err := r.perform(ctx, c, true)
					if c.out != nil {
						r.tell("tool", c.Decision, "%s", c.line())
					}
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		rest = rest[n:]
	}
	if err := r.unfinished(t.Calls); err != nil {
		return err
	}
	for _, c := range t.Calls {
		if d := r.latest(c.Decision); len(d.Reasons) > 0 && d.Reasons[0].Code == "halted" {
			t.Over = true
			return fail(LayerPolicy, "%s", d.Reasons[0].Message)
		}
	}
	return r.finish(t)
}

// unfinished returns a *waiting if any of the calls needs a person.
func (r *run) unfinished(calls []*toolCall) error {
	var w waiting
	for _, c := range calls {
		if c.out == nil {
			w.on = append(w.on, r.latest(c.Decision))
		}
	}
	if len(w.on) > 0 {
		return &w
	}
	return nil
}

// line tells a call that has ended in a few words.
func (c *toolCall) line() string {
	return fmt.Sprintf("%s %s: %s", c.Name, call.Shorten(string(c.Args), 160), c.out.gist())
}

// perform takes a call as far as it can go, and sets its output unless it needs a
// person. If it is not live it has ended before, and only its output is wanted.
func (r *run) perform(ctx context.Context, c *toolCall, live bool) (err error) {
	switch own := builtIn(c.Name); {
	case c.Refusal != "":
		c.out = failure(LayerModel, c.Refusal)
	case own != nil && r.tools.has(c.Name):
		c.out, err = own(r, ctx, c, live)
	case live || c.Decision != "":
		c.out, err = r.execute(ctx, c, client.Signal{Action: r.tools.action(c.Name), Claims: claim{Call: c.Key}})
	}
	return err
}

// execute has the gateway run a call, once. It returns nil while the call needs a person.
func (r *run) execute(ctx context.Context, c *toolCall, s client.Signal) (*output, error) {
	s.Args, s.Execute = c.Args, true
	d, err := r.propose(ctx, c, s)
	for pause := 20 * time.Millisecond; err == nil && (d.Status == client.Permitted || outcomeOf(d) == client.Running); pause = min(2*pause, time.Second) {
		if !sleep.For(ctx, pause) {
			return nil, ctx.Err()
		}
		d, err = r.follow(ctx, d.ID)
	}
	switch {
	case c.Refusal != "":
		return failure(LayerModel, c.Refusal), nil
	case err != nil, d.Status == client.Pending, outcomeOf(d) == client.Unknown && !r.tools.reads(c.Name):
		return nil, err
	}
	out := outputOf(d)
	switch first := claimOf(d); {
	case d.Replaces != "":
		out.note = "An approver changed the arguments to " + call.Shorten(string(d.Signal.Args), 2000) + "."
	case first.Call+first.Check != c.Key && d.Status == client.Used && !d.Erased:
		out.note = "This is the result of an equal call made earlier. It was not run again."
	}
	return out, nil
}

// propose returns a call's decision, and sends it only if it has none. What the
// Runtime cannot decide at all becomes the call's Refusal, as well as an error.
func (r *run) propose(ctx context.Context, c *toolCall, s client.Signal) (client.Decision, error) {
	if c.Decision != "" {
		return r.follow(ctx, c.Decision)
	}
	d, err := r.client.Propose(client.WithIdempotencyKey(ctx, c.Key), s)
	if p, ok := errors.AsType[*client.Problem](err); ok && (p.Status == http.StatusBadRequest || p.Status == http.StatusRequestEntityTooLarge) {
		c.Refusal = "Not run: " + p.Detail
	}
	if err != nil {
		return d, fmt.Errorf("proposing %s: %w", s.Action, err)
	}
	c.Decision = d.ID
	r.remember(d)
	return d, nil
}

// follow returns a decision as it stands, or the one that an approver edited it into.
func (r *run) follow(ctx context.Context, id string) (d client.Decision, err error) {
	for d.ReplacedBy = id; err == nil && d.ReplacedBy != ""; {
		d, err = r.decision(ctx, d.ReplacedBy)
	}
	return d, err
}

// decision reads a decision, unless it is known and can no longer change.
func (r *run) decision(ctx context.Context, id string) (client.Decision, error) {
	r.mu.Lock()
	d, known := r.decisions[id]
	r.mu.Unlock()
	if outcome := outcomeOf(d); known && d.Status != client.Pending && d.Status != client.Permitted && outcome != client.Running && outcome != client.Unknown {
		return d, nil
	}
	d, err := r.client.Decision(ctx, id)
	if err != nil {
		return d, fmt.Errorf("reading %s: %w", id, err)
	}
	r.remember(d)
	return d, nil
}

func (r *run) remember(d client.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decisions[d.ID] = d
}

// latest is follow on what is already known.
func (r *run) latest(id string) (d client.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for d.ReplacedBy = id; d.ReplacedBy != ""; {
		d = r.decisions[d.ReplacedBy]
	}
	return d
}

func lastExecution(d client.Decision) client.Execution {
	if n := len(d.Executions); n > 0 {
		return d.Executions[n-1]
	}
	return client.Execution{}
}

func outcomeOf(d client.Decision) client.Outcome { return lastExecution(d).Outcome }

// layerOf says which layer kept a call from running.
func layerOf(d client.Decision) (layer Layer) {
	for _, reason := range d.Reasons {
		switch {
		case d.Status != client.Stopped:
		case reason.Code == "args":
			layer = LayerModel
		case reason.Code == "limit", reason.Code == "amount_limit":
			layer = cmp.Or(layer, LayerBudget)
		}
	}
	return cmp.Or(layer, LayerPolicy)
}
