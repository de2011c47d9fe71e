package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxOutcome leaves room for the rest of the body around the largest result.
const maxOutcome = call.MaxResult + 1<<10

type executionRequest struct {
	Permit string    `json:"permit" example:"eyJhbGciOi..." doc:"The decision's permit."`
	Action string    `json:"action" example:"refund" doc:"The action that is about to run."`
	Args   call.Args `json:"args,omitzero" doc:"The arguments that it is about to run with. They must equal the permitted ones."`
}

type outcomeRequest struct {
	Outcome call.Outcome `json:"outcome" enum:"succeeded,failed,unknown" example:"succeeded"`
	Result  result       `json:"result,omitempty" doc:"What the call returned: any JSON, of up to 32 MiB."`
}

func (a *api) executionRoutes() {
	route(a, operation{
		route: "POST /v1/executions", id: "redeem", tag: "executions", status: http.StatusCreated, errors: []int{409},
		summary: "Redeem a permit",
		doc: "Spends one execution of the permit, durably. The gateway runs an upstream's action and returns its result. " +
			"Any other action is the caller's to run, and only a 201 allows that.",
	}, func(ctx context.Context, r *request[executionRequest]) (view.Execution, error) {
		return a.Runtime.Redeem(ctx, r.who, lifecycle.Redemption{Permit: r.in.Permit, Action: r.in.Action, Args: r.in.Args})
	})
	route(a, operation{
		route: "POST /v1/executions/{id}/outcome", id: "report", tag: "executions", errors: []int{409}, maxBody: maxOutcome,
		summary: "Report or settle an outcome",
		doc:     "Whoever redeemed the permit reports what came of it. An executor, an admin or a person with the role settles an unknown outcome.",
	}, func(ctx context.Context, r *request[outcomeRequest]) (view.Execution, error) {
		if len(r.in.Result) > call.MaxResult {
			return view.Execution{}, tooLarge(call.MaxResult)
		}
		return a.Runtime.Report(ctx, r.who, r.id, lifecycle.Report{Outcome: r.in.Outcome, Result: json.RawMessage(r.in.Result)})
	})
}
