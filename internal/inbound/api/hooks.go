package api

import (
	"context"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type messageRequest struct {
	Text   string `json:"text,omitempty" doc:"What the user said. Values in it are trusted, as the task's are."`
	Taints bool   `json:"taints,omitempty" doc:"Says that the agent was given untrusted text from outside the run's calls, and taints the run."`
}

type attestRequest struct {
	Shown string    `json:"shown" example:"sha256:..." doc:"The decision's shown digest from when the prompt was put."`
	Args  call.Args `json:"args,omitzero" doc:"The arguments that the call ran with."`
}

func (a *api) hookRoutes() {
	route(a, operation{
		route: "POST /v1/runs/{id}/messages", id: "addMessage", tag: "access", status: http.StatusNoContent, errors: []int{409},
		summary: "Add a later message to a run",
		doc:     "Only for the own_runs token that opened the run.",
	}, func(ctx context.Context, r *request[messageRequest]) (none, error) {
		return none{}, a.Runtime.AddMessage(ctx, r.who, r.id, lifecycle.Message{Text: r.in.Text, Tainted: r.in.Taints})
	})
	route(a, operation{
		route: "POST /v1/decisions/{id}/attest", id: "attest", tag: "decisions", status: http.StatusCreated, errors: []int{409},
		summary: "Attest an approval in a coding agent's prompt",
		doc: "Only for the own_runs token that opened the run, after the call has run, and where the decision has prompt set. " +
			"It records the principal's vote and an execution. A refusal is recorded too, and withdraws the decision.",
	}, func(ctx context.Context, r *request[attestRequest]) (view.Execution, error) {
		return a.Runtime.Attest(ctx, r.who, r.id, lifecycle.Attestation(r.in))
	})
}
