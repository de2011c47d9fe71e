package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

const maxWait = 5 * time.Minute

type signalRequest struct {
	Action     string                     `json:"action" is:"name" example:"refund" doc:"The action's name in the policy."`
	Args       call.Args                  `json:"args,omitzero" doc:"The call's arguments. Numbers keep their digits."`
	Purpose    string                     `json:"purpose,omitempty" is:"name" doc:"What the call is for. It is checked against the agent's purposes."`
	Claims     json.RawMessage            `json:"claims,omitempty" doc:"What the agent says: its plan or its analysis. It is recorded, and no rule reads it."`
	Delegation string                     `json:"delegation,omitempty" doc:"The id of the delegation that the call is made under."`
	Execute    bool                       `json:"execute,omitempty" doc:"Have the gateway run the call as soon as it is permitted."`
	Paths      []string                   `json:"paths,omitempty" doc:"From a hook: the files that the call touches."`
	Agent      string                     `json:"agent,omitempty" is:"name" doc:"From an app: the agent that proposes."`
	Run        string                     `json:"run,omitempty" doc:"From an app: the run that the call belongs to."`
	Facts      map[string]json.RawMessage `json:"facts,omitempty" doc:"From an app: the facts that it vouches for, by name."`
}

type voteRequest struct {
	Vote     string           `json:"vote" enum:"approve,reject" example:"approve"`
	Comment  string           `json:"comment,omitempty" is:"text" doc:"The agent is shown it only on a rejection."`
	Args     *call.Args       `json:"args,omitempty" doc:"The whole arguments again, changed only where the action is editable. This cancels the decision and proposes a new one."`
	Shown    string           `json:"shown,omitempty" doc:"The decision's shown digest. If the decision has changed since, the vote is refused as stale."`
	Standing *standingRequest `json:"standing,omitempty" doc:"Also approve calls like this one, where its gates allow that."`
}

type decisionFilter struct {
	Status  string    `json:"status,omitempty" enum:"pending,permitted,used,stopped,rejected,expired,cancelled" doc:"Where the decision stands."`
	Outcome string    `json:"outcome,omitempty" enum:"running,succeeded,failed,unknown" doc:"The outcome of an execution."`
	Agent   string    `json:"agent,omitempty" doc:"The agent that proposed."`
	Action  string    `json:"action,omitempty" doc:"The action's name."`
	Run     string    `json:"run,omitempty" doc:"A run's id."`
	Target  string    `json:"target,omitempty" doc:"The call's target."`
	Voter   string    `json:"voter,omitempty" doc:"A person who voted."`
	Since   time.Time `json:"since,omitzero" doc:"Decided at or after this time."`
	Until   time.Time `json:"until,omitzero" doc:"Decided before this time."`
	paging
}

type decisionQuery struct {
	Wait duration `json:"wait,omitempty" example:"30s" doc:"Wait this long for the decision to leave pending. More than 5m is taken as 5m."`
}

func (a *api) decisionRoutes() {
	route(a, operation{
		route: "POST /v1/signals", id: "propose", tag: "decisions", errors: []int{404, 409},
		summary: "Propose a call",
		doc:     "The reply is 200 and a decision, whatever the verdict, and is sent only once the decision is durable. For an agent or an app.",
	}, a.propose)
	route(a, operation{
		route: "GET /v1/decisions", id: "listDecisions", tag: "decisions",
		summary: "List decisions",
		doc:     "Those that the caller may see and that match every filter, newest first.",
	}, a.decisions)
	route(a, operation{
		route: "GET /v1/decisions/{id}", id: "getDecision", tag: "decisions",
		summary: "Read a decision, or wait for its vote",
		doc:     "Only its proposer is shown the permit. An agent is never shown facts.",
	}, func(ctx context.Context, r *request[decisionQuery]) (view.Decision, error) {
		return a.Runtime.Decision(ctx, r.who, r.id, min(time.Duration(r.in.Wait), maxWait))
	})
	route(a, operation{
		route: "POST /v1/decisions/{id}/votes", id: "vote", tag: "decisions", errors: []int{409},
		summary: "Approve, edit or reject",
		doc:     "For a person whom one of the decision's gates names. The last approval decides the call again, on fresh facts.",
	}, func(ctx context.Context, r *request[voteRequest]) (view.Decision, error) {
		standing, err := r.in.Standing.request()
		if err != nil {
			return view.Decision{}, err
		}
		return a.Runtime.Vote(ctx, r.who, r.id, lifecycle.Ballot{
			Approve: r.in.Vote == "approve", Comment: r.in.Comment, Args: r.in.Args, Shown: r.in.Shown, Standing: standing,
		})
	})
	route(a, operation{
		route: "POST /v1/decisions/{id}/cancel", id: "cancel", tag: "decisions", errors: []int{409},
		summary: "Cancel a decision",
		doc:     "Ends a decision that waits, or whose permit is unused. Nothing runs afterwards.",
	}, func(ctx context.Context, r *request[none]) (view.Decision, error) {
		return a.Runtime.Cancel(ctx, r.who, r.id)
	})
	route(a, operation{
		route: "GET /v1/decisions/{id}/trace", id: "traceDecision", tag: "decisions",
		summary: "Read a decision's story",
		doc:     "Its records in ledger order, in plain words.",
	}, func(ctx context.Context, r *request[none]) (view.Trace, error) {
		return a.Runtime.Trace(ctx, r.who, r.id)
	})
}

func (a *api) propose(ctx context.Context, r *request[signalRequest]) (view.Decision, error) {
	in := &r.in
	return a.Runtime.Propose(ctx, r.who, lifecycle.Signal{
		Agent: in.Agent, Run: in.Run, Action: in.Action, Args: in.Args, Purpose: in.Purpose, Claims: in.Claims,
		Delegation: in.Delegation, Paths: in.Paths, Facts: in.Facts, Execute: in.Execute,
	})
}

func (a *api) decisions(ctx context.Context, r *request[decisionFilter]) (view.Page[view.Decision], error) {
	in := &r.in
	if !in.Until.IsZero() && in.Until.Before(in.Since) {
		return view.Page[view.Decision]{}, invalid(`The query parameter "until" is earlier than "since". Swap them.`)
	}
	if err := in.check(record.DecisionID); err != nil {
		return view.Page[view.Decision]{}, err
	}
	return a.Runtime.Decisions(ctx, r.who, lifecycle.Filter{
		Status: in.Status, Outcome: in.Outcome, Agent: in.Agent, Action: in.Action, Run: in.Run,
		Target: in.Target, Voter: in.Voter, Since: in.Since, Until: in.Until, Paging: lifecycle.Paging(in.paging),
	})
}
