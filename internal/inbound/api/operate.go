package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

type haltRequest struct {
	Agent    string `json:"agent,omitempty" is:"name" doc:"Halt only this agent's calls."`
	Run      string `json:"run,omitempty" doc:"Halt only this run's calls."`
	Action   string `json:"action,omitempty" is:"name" doc:"Halt only this action."`
	Upstream string `json:"upstream,omitempty" is:"name" doc:"Halt only this upstream's actions."`
	Reason   string `json:"reason" is:"text" example:"Refunds look wrong." doc:"Why. It is recorded."`
}

type policyQuery struct {
	With string `json:"with,omitempty" enum:"source" doc:"Add the text of its files."`
}

type resumeQuery struct {
	Lost string `json:"lost,omitempty" enum:"forgive" doc:"After the store went back in time: take the lost records to have spent nothing. It is recorded."`
}

func (a *api) operatorRoutes() {
	route(a, operation{
		route: "POST /v1/halts", id: "halt", tag: "operations", status: http.StatusCreated, errors: []int{404},
		summary: "Halt calls",
		doc:     "For an admin. It stops the calls that match all that it names, and refuses their permits. With nothing named it halts everything.",
	}, func(ctx context.Context, r *request[haltRequest]) (view.Halt, error) {
		return a.Runtime.Halt(ctx, r.who, lifecycle.HaltRequest{
			Agent: r.in.Agent, Run: r.in.Run, Action: r.in.Action, Upstream: r.in.Upstream, Reason: r.in.Reason,
		})
	})
	route(a, operation{
		route: "GET /v1/halts", id: "listHalts", tag: "operations",
		summary: "List halts",
		doc:     "Those in force, newest first.",
	}, list(record.HaltID, a.halts))
	route(a, operation{
		route: "DELETE /v1/halts/{id}", id: "resume", tag: "operations", status: http.StatusNoContent, errors: []int{409},
		summary: "End a halt",
		doc:     "For an admin. Calls that it stopped stay stopped.",
	}, func(ctx context.Context, r *request[resumeQuery]) (none, error) {
		if r.in.Lost == "forgive" {
			return none{}, a.Runtime.Forgive(ctx, r.who, r.id)
		}
		return none{}, a.Runtime.Resume(ctx, r.who, r.id)
	})
	route(a, operation{
		route: "GET /v1/limits", id: "listLimits", tag: "operations",
		summary: "List the totals of limits",
		doc:     "One item for each limit and key that has a total in its present window.",
	}, func(ctx context.Context, r *request[paging]) (view.Page[view.Limit], error) {
		return a.Runtime.Limits(ctx, r.who, lifecycle.Paging(r.in))
	})
	route(a, operation{
		route: "GET /v1/policy", id: "getPolicy", tag: "operations",
		summary: "Name the active policy",
		doc:     "Its version, digest and warnings, and why the file on disk was not loaded if it was not.",
	}, func(ctx context.Context, r *request[policyQuery]) (view.Policy, error) {
		if r.in.With == "source" {
			return a.Runtime.PolicyWithSource(r.who)
		}
		return a.Runtime.Policy(ctx, r.who)
	})
}

// halts pages here, since lifecycle returns the few that are in force whole.
func (a *api) halts(ctx context.Context, who call.Caller, p lifecycle.Paging) (view.Page[view.Halt], error) {
	page, err := a.Runtime.Halts(ctx, who)
	if p.Cursor != "" {
		page.Items = slices.DeleteFunc(page.Items, func(h view.Halt) bool { return h.ID >= p.Cursor })
	}
	if p.Limit > 0 && len(page.Items) > p.Limit {
		page.Items, page.Next = page.Items[:p.Limit], page.Items[p.Limit-1].ID
	}
	return page, err
}
