package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// settleTime bounds a redemption or a report, which the caller's context does not
// interrupt: a spent permit with no report would be left for a person to settle.
const settleTime = time.Minute

var (
	// ErrUnknown is for a governed function to wrap when it cannot tell whether its effect happened.
	ErrUnknown = errors.New("the outcome is unknown")
	// ErrUnreported is returned, with the function's result, when the function ran but
	// the Runtime could not be told. Do not run it again.
	ErrUnreported = errors.New("the call ran, but its outcome was not recorded")
)

// Func is a function that runs only on a redeemed permit.
type Func[In, Out any] struct {
	// Signal is proposed with each call's arguments. Set its Purpose or Delegation before use.
	Signal Signal
	// Waiting, if set, is told of an Ask before the wait for it. Keep the ID, to [Func.Resume] it.
	Waiting func(Decision)

	client *Client
	run    func(context.Context, In) (Out, error)
}

// Govern puts a function under the policy's action. In must encode as a JSON object.
// The function is given what the permitted arguments decode to, so it sees an
// approver's edit, and no field that JSON leaves out.
func Govern[In, Out any](c *Client, action string, run func(context.Context, In) (Out, error)) *Func[In, Out] {
	return &Func[In, Out]{Signal: Signal{Action: action}, client: c, run: run}
}

// Call proposes, waits for any Ask until ctx ends, redeems, runs and reports. A refusal is
// a [*NotRunError]. Where the Runtime answers with an earlier decision that has succeeded,
// Call returns the recorded result and runs nothing.
func (f *Func[In, Out]) Call(ctx context.Context, args In) (out Out, err error) {
	s := f.Signal
	s.Args, s.Execute = args, false
	d, err := f.client.Propose(ctx, s)
	if err != nil {
		return out, err
	}
	return f.finish(ctx, d)
}

// Resume goes on with a call that was left waiting, in this process or a later one.
func (f *Func[In, Out]) Resume(ctx context.Context, decisionID string) (out Out, err error) {
	d, err := f.client.Decision(ctx, decisionID)
	if err != nil {
		return out, err
	}
	if d.Signal.Action != f.Signal.Action {
		return out, fmt.Errorf("decision %s is about %q, and this function is %q", d.ID, d.Signal.Action, f.Signal.Action)
	}
	return f.finish(ctx, d)
}

// Permit proposes, and waits for any Ask until ctx ends. Send the decision's Permit and
// its Signal.Args to a service that redeems it. A refusal is a [*NotRunError].
func (c *Client) Permit(ctx context.Context, s Signal) (Decision, error) {
	d, err := c.Propose(ctx, s)
	if err != nil {
		return d, err
	}
	return c.permitted(ctx, d)
}

func (c *Client) permitted(ctx context.Context, d Decision) (Decision, error) {
	if d.Status == Pending || d.ReplacedBy != "" {
		last, err := c.Wait(ctx, d.ID)
		if last.ID != "" {
			d = last
		}
		if err != nil && d.Status == Pending {
			return d, &NotRunError{Decision: d, cause: err}
		} else if err != nil {
			return d, err
		}
	}
	// A permit for several executions is spent again only after a failure.
	if d.Status != Permitted || slices.ContainsFunc(d.Executions, func(e Execution) bool { return e.Outcome != Failed }) {
		return d, &NotRunError{Decision: d}
	}
	return d, nil
}

func (f *Func[In, Out]) finish(ctx context.Context, d Decision) (out Out, err error) {
	if d.Status == Pending && f.Waiting != nil {
		f.Waiting(d)
	}
	if d, err = f.client.permitted(ctx, d); errors.Is(err, ErrUsed) {
		return recorded[Out](d)
	} else if err != nil {
		return out, err
	}
	var args In
	if err := decode(d.Signal.Args, &args); err != nil {
		return out, fmt.Errorf("not run: the arguments of decision %s do not fit the function: %w", d.ID, err)
	}
	if err := ctx.Err(); err != nil {
		return out, err
	}
	// The decoded value is what is redeemed, so one that decoding has changed is refused.
	redeeming, cancel := detach(ctx)
	defer cancel()
	e, err := f.client.Redeem(redeeming, d.Permit, f.Signal.Action, args)
	if p, ok := errors.AsType[*Problem](err); ok && p.Code == "permit_used" {
		if now, err := f.client.Decision(ctx, d.ID); err == nil {
			return recorded[Out](now)
		}
		d.Status = Used
		return out, &NotRunError{Decision: d}
	}
	if err != nil {
		return out, err
	}
	if e.Outcome != Running { // The action is an upstream's, and the gateway has run it.
		d.Status, d.Permit, d.Executions = Used, "", append(d.Executions, e)
		return recorded[Out](d)
	}
	return f.execute(ctx, e.ID, args)
}

func (f *Func[In, Out]) execute(ctx context.Context, id string, args In) (out Out, err error) {
	outcome, result := Unknown, any(nil) // as it stays after a panic
	defer func() {
		if problem := f.client.settle(ctx, id, outcome, result); problem != nil {
			err = errors.Join(err, fmt.Errorf("%w (execution %s): %s", ErrUnreported, id, problem.Error()))
		}
	}()
	if out, err = f.run(ctx, args); err == nil {
		outcome, result = Succeeded, out
	} else if result = map[string]string{"error": err.Error()}; !inDoubt(err) {
		outcome = Failed
	}
	return out, err
}

// inDoubt reports whether an error leaves open whether the effect happened.
func inDoubt(err error) bool {
	var slow interface{ Timeout() bool }
	return errors.Is(err, ErrUnknown) || errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &slow) && slow.Timeout()
}

// recorded returns the result of a decision that has been run.
func recorded[Out any](d Decision) (out Out, err error) {
	if n := len(d.Executions); n > 0 {
		if e := d.Executions[n-1]; e.Outcome == Succeeded && e.Format == "" && (e.Result == nil || decode(e.Result, &out) == nil) {
			return out, nil
		}
	}
	var none Out
	return none, &NotRunError{Decision: d}
}

// settle reports an outcome, even if its result cannot be recorded.
func (c *Client) settle(ctx context.Context, id string, outcome Outcome, result any) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	const omitted = "[a result that could not be recorded]"
	if _, err := encode(result); err != nil {
		result = omitted
	}
	_, err := c.Report(ctx, id, outcome, result)
	if p, ok := errors.AsType[*Problem](err); ok && (p.Status == http.StatusBadRequest || p.Status == http.StatusRequestEntityTooLarge) {
		_, err = c.Report(ctx, id, outcome, omitted)
	}
	return err
}

// detach also drops the caller's Idempotency-Key, under which a second redemption would look like the first.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(WithIdempotencyKey(context.WithoutCancel(ctx), ""), settleTime)
}
