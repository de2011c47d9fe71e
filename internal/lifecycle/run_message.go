package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Message is text that has reached a run's agent from outside its calls.
type Message struct {
	// Text is the user's own, and is trusted as the task is.
	Text string
	// Tainted says that the agent was also given text that nobody vouches for.
	Tainted bool
}

// AddMessage records a message. Only the own_runs token that opened the run may, since
// with the run's own token an agent could make any value trusted.
func (rt *Runtime) AddMessage(ctx context.Context, who call.Caller, id string, m Message) error {
	if err := allowHook(who, "add a message to a run"); err != nil {
		return err
	}
	if m == (Message{}) {
		return refuse(CodeInvalid, "The message is empty; give text, taints or both.")
	}
	body := RunRequest{Task: m.Text, Principal: who.Principal}.body(rt.keys)
	rt.shares.charge(who.Name, len(m.Text))
	_, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		run := t.Run(id)
		switch {
		case run == nil || run.Standing || run.By != who.Token:
			return "", notFound("run", id)
		case !run.Live(t.Now()):
			return "", refuse(CodeConflict, "The run has ended or expired. Open a new one.")
		case m.Text != "" || !run.Tainted:
			t.add(record.Record{
				Leaf:  ledger.Leaf{Kind: ledger.KindMessage, ID: id, Agent: run.Agent},
				Terms: &record.Message{Taints: m.Tainted, Previous: run.Message}, Body: body,
			})
		}
		return id, nil
	})
	return err
}

func allowHook(who call.Caller, what string) error {
	if who.Role != call.RoleAgent || !who.OwnRuns {
		return refuse(CodeForbidden, "Only an agent's token with own_runs can %s.", what)
	}
	return nil
}
