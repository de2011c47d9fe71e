package api

import (
	"context"
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type stateRequest struct {
	Version int             `json:"version,omitempty" minimum:"0" doc:"The version of the state that this replaces, which is 0 at first."`
	State   json.RawMessage `json:"state" is:"object" example:"{\"step\": 3}" doc:"Any JSON object of up to 1 MiB."`
	Taints  bool            `json:"taints,omitempty" doc:"Says that it holds untrusted text which the agent will see, and taints the run."`
}

func (a *api) stateRoutes() {
	route(a, operation{
		route: "GET /v1/runs/{id}/state", id: "readRunState", tag: "access",
		summary: "Read a run's resume point",
		doc:     `It is the agent's claim. For whoever may see the run. To an agent, the id "current" is the run that it is in.`,
	}, func(ctx context.Context, r *request[none]) (view.RunState, error) {
		return a.Runtime.RunState(ctx, r.who, r.id)
	})
	route(a, operation{
		route: "PUT /v1/runs/{id}/state", id: "saveRunState", tag: "access", errors: []int{409}, maxBody: lifecycle.MaxState + 1<<10,
		summary: "Save a run's resume point",
		doc:     "For the run's agent, its opener or an app. It is refused if the state is no longer at the given version.",
	}, func(ctx context.Context, r *request[stateRequest]) (view.RunState, error) {
		return a.Runtime.SaveRunState(ctx, r.who, r.id, lifecycle.StateRequest{Version: int64(r.in.Version), State: r.in.State, Taints: r.in.Taints})
	})
	route(a, operation{
		route: "POST /v1/runs/{id}/resume", id: "resumeRun", tag: "access", errors: []int{409},
		summary: "Get an open run's token again",
		doc:     "For the token that opened the run, or an admin. The ledger records that it was handed out.",
	}, func(ctx context.Context, r *request[none]) (view.Run, error) {
		return a.Runtime.ResumeRun(ctx, r.who, r.id)
	})
}
