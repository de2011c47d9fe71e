package api

import (
	"context"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

type tokenRequest struct {
	Role      call.Role `json:"role" enum:"agent,app,executor,person,auditor,admin,site,peer" example:"agent"`
	Name      string    `json:"name" is:"name" example:"support" doc:"The agent's or the person's id in the policy, or a label for any other role."`
	Principal string    `json:"principal,omitempty" is:"name" doc:"The person that an agent acts for."`
	OwnRuns   bool      `json:"own_runs,omitempty" doc:"Lets an agent's hook or bridge open its own runs."`
	Events    []string  `json:"events,omitempty" minItems:"1" maxItems:"64" itemMinLength:"1" doc:"For an app: the event types that it may send, as names or globs. It can then do nothing else."`
	Key       string    `json:"key,omitempty" doc:"For a peer: the public key of its ledger, under which its every call must be signed."`
	TTL       *duration `json:"ttl,omitempty" example:"30d" doc:"How long the token lasts. Without it, until it is revoked."`
}

type runRequest struct {
	Agent     string `json:"agent,omitempty" is:"name" example:"support" doc:"The agent that does the task. An agent that opens its own run may leave it out."`
	Task      string `json:"task,omitempty" doc:"The user's request. Values in it are trusted."`
	Purpose   string `json:"purpose,omitempty" is:"name" doc:"What the run's calls are for."`
	Principal string `json:"principal,omitempty" is:"name" doc:"The person that the agent acts for."`
	Cwd       string `json:"cwd,omitempty" is:"text" doc:"From a hook: the working folder."`
}

func (a *api) accessRoutes() {
	route(a, operation{
		route: "GET /v1/me", id: "me", tag: "access",
		summary: "Say who holds this token",
		doc:     "The token's id, role and name. For every role.",
	}, func(_ context.Context, r *request[none]) (call.Caller, error) { return r.who, nil })

	route(a, operation{
		route: "POST /v1/tokens", id: "issueToken", tag: "access", status: http.StatusCreated,
		summary: "Issue a token",
		doc:     "For an admin. The secret is in this reply only.",
	}, a.issueToken)
	route(a, operation{
		route: "GET /v1/tokens", id: "listTokens", tag: "access",
		summary: "List tokens",
		doc:     "Without their secrets. For an admin or an auditor.",
	}, list(record.TokenID, a.Runtime.Tokens))
	route(a, operation{
		route: "DELETE /v1/tokens/{id}", id: "revokeToken", tag: "access", status: http.StatusNoContent, errors: []int{409},
		summary: "Revoke a token",
		doc:     "For an admin. It takes effect at once.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.RevokeToken(ctx, r.who, r.id)
	})

	route(a, operation{
		route: "POST /v1/runs", id: "openRun", tag: "access", status: http.StatusCreated,
		summary: "Open a run",
		doc:     "For an app, or an agent whose token has own_runs. Hand the reply's token to the agent, which cannot leave the run.",
	}, func(ctx context.Context, r *request[runRequest]) (view.Run, error) {
		return a.Runtime.OpenRun(ctx, r.who, lifecycle.RunRequest{
			Agent: r.in.Agent, Task: r.in.Task, Purpose: r.in.Purpose, Principal: r.in.Principal, Cwd: r.in.Cwd,
		})
	})
	route(a, operation{
		route: "GET /v1/runs", id: "listRuns", tag: "access",
		summary: "List open runs",
		doc:     "Those that the caller may see, without their tokens.",
	}, list(record.RunID, a.Runtime.Runs))
	route(a, operation{
		route: "DELETE /v1/runs/{id}", id: "endRun", tag: "access", status: http.StatusNoContent, errors: []int{409},
		summary: "End a run",
		doc:     "Its token stops working. After a standing run ends, the agent's next call starts a clean one.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.EndRun(ctx, r.who, r.id)
	})
	route(a, operation{
		route: "GET /v1/runs/{id}/trace", id: "traceRun", tag: "access",
		summary: "Read a run's story",
		doc:     "The records of the run and of its decisions, in ledger order and plain words.",
	}, func(ctx context.Context, r *request[none]) (view.Trace, error) {
		return a.Runtime.RunTrace(ctx, r.who, r.id)
	})
}

func (a *api) issueToken(ctx context.Context, r *request[tokenRequest]) (view.Token, error) {
	token := lifecycle.TokenRequest{Role: r.in.Role, Name: r.in.Name, Principal: r.in.Principal, OwnRuns: r.in.OwnRuns, Events: r.in.Events, Key: r.in.Key}
	if r.in.TTL != nil {
		// To lifecycle zero is for ever, which is the opposite of what "0s" says.
		if token.TTL = time.Duration(*r.in.TTL); token.TTL == 0 {
			return view.Token{}, invalid(`The field "ttl" is zero. Leave it out for a token that lasts until it is revoked.`)
		}
	}
	return a.Runtime.IssueToken(ctx, r.who, token)
}
