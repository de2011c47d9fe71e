package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

type delegationRequest struct {
	To         string          `json:"to" is:"name" example:"triage" doc:"The agent that receives it."`
	Boundary   json.RawMessage `json:"boundary" is:"object" example:"{\"action\": [\"read\"]}" doc:"What is handed on, in the shape of a boundary in the policy."`
	Purpose    string          `json:"purpose,omitempty" is:"name" doc:"What it is handed on for."`
	Delegation string          `json:"delegation,omitempty" doc:"The delegation that this one hands on part of."`
	Agent      string          `json:"agent,omitempty" is:"name" doc:"From an app, or from its owner: the agent that delegates."`
	Run        string          `json:"run,omitempty" doc:"From an app: the run that delegated calls belong to."`
}

func (a *api) delegationRoutes() {
	route(a, operation{
		route: "POST /v1/delegations", id: "delegate", tag: "access", status: http.StatusCreated, errors: []int{404, 409},
		summary: "Hand on part of a boundary",
		doc:     "For an agent, an app or a person. The receiver names the reply's id in its signals, and can never do more than the delegator.",
	}, func(ctx context.Context, r *request[delegationRequest]) (view.Delegation, error) {
		return a.Runtime.Delegate(ctx, r.who, lifecycle.DelegationRequest{
			Agent: r.in.Agent, Run: r.in.Run, To: r.in.To, Boundary: r.in.Boundary, Purpose: r.in.Purpose, Delegation: r.in.Delegation,
		})
	})
	route(a, operation{
		route: "GET /v1/delegations", id: "listDelegations", tag: "access",
		summary: "List delegations",
		doc:     "Those in force that the caller may see.",
	}, list(record.DelegationID, a.Runtime.Delegations))
	route(a, operation{
		route: "DELETE /v1/delegations/{id}", id: "revokeDelegation", tag: "access", status: http.StatusNoContent, errors: []int{409},
		summary: "Revoke a delegation",
		doc:     "It also revokes every delegation below it.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.RevokeDelegation(ctx, r.who, r.id)
	})
}
