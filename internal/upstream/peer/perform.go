package peer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/federation"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// longestLook is how long the peer may hold one reply. It is under the idle limit of most proxies.
	longestLook = 25 * time.Second
	// quickLooks is how often a lost reply is asked for before the caller is told that the outcome is unknown.
	quickLooks = 3
)

// Perform implements lifecycle.Upstream. A call is proposed once. If the reply is lost, it is asked for by its id.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	defer sleep.Wake(u.nudge)
	m, errand, err := u.proposal(ctx, job)
	if err != nil {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It was not sent to %s: %v.", u.cfg.Name, err)}
	}
	reply, err := u.ask(ctx, m, errand)
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case errors.Is(err, outbound.ErrNotSent):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It did not reach %s: %v.", u.cfg.Name, err)}
	case ok && outbound.Refused(refused.status):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("%s refused it: %v.", u.cfg.Name, err)}
	}
	lost := err
	for try := 0; err != nil && job.Execution != "" && try < quickLooks && sleep.For(ctx, time.Duration(try)*200*time.Millisecond); try++ {
		reply, err = u.look(ctx, errand, 0, patience(ctx))
	}
	if err != nil {
		return lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("It was sent, but %s gave no answer: %v. It will be asked again.", u.cfg.Name, lost)}
	}
	return reply
}

// patience is how long the peer may hold a reply that must come before ctx ends.
func patience(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return min(time.Until(deadline)/2, longestLook)
}

func (u *Upstream) proposal(ctx context.Context, job lifecycle.Job) (m *federation.Message, errand lifecycle.Errand, err error) {
	if err := u.forked(ctx); err != nil {
		return nil, errand, err
	}
	errand.Action, errand.Args = job.Action, job.Args
	if errand.Until, _ = ctx.Deadline(); job.Execution != "" {
		if errand, err = u.Runtime.Errand(ctx, job.Execution); err != nil {
			return nil, errand, err
		}
	}
	m = federation.New(u.Key, federation.Propose)
	m.Proof.Execution, m.Proof.Action, m.Proof.Until = job.Execution, strings.TrimPrefix(job.Action, u.cfg.Prefix), errand.Until
	m.Args, m.Wait = job.Args, patience(ctx).Milliseconds()
	m.Bind(job.Args)
	return m, errand, u.Runtime.Vouch(ctx, job.Decision, m.Proof, nil)
}

// Withdraw implements lifecycle.Remote.
func (u *Upstream) Withdraw(ctx context.Context, e lifecycle.Errand) (lifecycle.Reply, error) {
	defer sleep.Wake(u.nudge)
	return u.look(ctx, e, 0, 0)
}

// look asks where a call stands, once it has a record past after. It withdraws one that is given up.
func (u *Upstream) look(ctx context.Context, e lifecycle.Errand, after int64, wait time.Duration) (lifecycle.Reply, error) {
	m := federation.New(u.Key, federation.Follow)
	if m.Proof.Execution, m.After, m.Wait = e.Execution, after, wait.Milliseconds(); e.GiveUp != "" {
		m.Proof.Step = federation.Withdraw
	}
	if err := u.Runtime.Vouch(ctx, e.Decision, m.Proof, nil); err != nil {
		return lifecycle.Reply{}, err
	}
	return u.ask(ctx, m, e)
}

// ask sends a step of a call, and turns the peer's leaves into its outcome here.
func (u *Upstream) ask(ctx context.Context, m *federation.Message, e lifecycle.Errand) (reply lifecycle.Reply, err error) {
	answer, side, err := u.send(ctx, m, federation.Answered)
	if err != nil {
		return reply, err
	}
	proof := answer.Proof
	if proof.Execution != e.Execution || !side.Cites(u.Runtime.Origin(), e.Decision, e.Execution) {
		return reply, errors.New("its answer is about another call")
	}
	if side.Decision == "" {
		if known, err := u.Read(ctx); err != nil || known.Fork != "" {
			return reply, cmp.Or(err, errors.New("it knows of no such call, but its ledger has lost records"))
		}
	} else if proof.Args != "" && proof.Args != proof.Digest([]byte(e.Args.SHA256())) || side.Action != strings.TrimPrefix(e.Action, u.cfg.Prefix) {
		return reply, errors.New("it decided on another action, or on other arguments")
	}
	reply.Proof = &lifecycle.Proof{Cites: side.Citation(), Crossing: proof, Until: e.Until}
	reply.Outcome, reply.NoEffect = side.Means()
	if answer.Content != "" && reply.Outcome != call.Running {
		if err := json.Unmarshal([]byte(answer.Content), &reply.Result); err != nil || reply.Result == nil || len(reply.Result.Raw) > call.MaxResult {
			return lifecycle.Reply{}, errors.New("its result cannot be read")
		}
		reply.Result.Raw = u.client.ScrubJSON(reply.Result.Raw)
	}
	if !bytes.Equal(receipt.Content(reply.Result), []byte(answer.Content)) {
		proof.Salt = nil // What is recorded is not what was signed, so no receipt may claim that.
	}
	if reply.Result == nil {
		reply.Error = u.explain(side, reply.Outcome, e.GiveUp, u.words(answer.Says))
	}
	return reply, nil
}

// explain says why a call has no result. While it waits it repeats none of the peer's words, so that it taints nothing.
func (u *Upstream) explain(side *receipt.Side, outcome call.Outcome, givenUp, says string) string {
	name, there := u.cfg.Name, fmt.Sprintf("(its decision %s).", side.Decision)
	var text string
	switch {
	case side.Decision == "":
		return fmt.Sprintf("It never reached %s, which will now refuse it.", name)
	case side.Status == view.Pending:
		return fmt.Sprintf("It waits for a person's approval at %s %s", name, there)
	case outcome == call.Running:
		return fmt.Sprintf("It is running at %s %s", name, there)
	case outcome == call.Unknown:
		text = name + " ran it, and does not know what came of it"
	case side.Outcome != "":
		text = fmt.Sprintf("%s says that it %s", name, outcome)
	case side.Status == view.Cancelled:
		text, says = "It was withdrawn at "+name, givenUp
	case side.Status == view.Expired:
		text = "Nobody at " + name + " approved it in time"
	default:
		text = fmt.Sprintf("%s %s it", name, side.Status)
	}
	return strings.TrimSpace(text + " " + there + " " + says)
}
