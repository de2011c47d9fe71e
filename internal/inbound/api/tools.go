package api

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type toolQuery struct {
	Upstream string `json:"upstream,omitempty" doc:"Only this upstream's."`
	Status   string `json:"status,omitempty" enum:"offered,held" doc:"Only those with this status."`
	paging
}

type acceptToolRequest struct {
	Action string `json:"action" example:"refund"`
	Digest string `json:"digest" example:"sha256:…" doc:"The digest of the definition that was read."`
}

func (a *api) toolRoutes() {
	route(a, operation{
		route: "GET /v1/tools", id: "listTools", tag: "operations",
		summary: "List the upstreams' tools",
		doc:     "By name, for an admin or an auditor. One that has changed is held, and comes with the difference.",
	}, func(ctx context.Context, r *request[toolQuery]) (view.Page[view.Tool], error) {
		return a.Runtime.Catalog(ctx, r.who, lifecycle.ToolFilter{Upstream: r.in.Upstream, Status: r.in.Status, Paging: lifecycle.Paging(r.in.paging)})
	})
	route(a, operation{
		route: "POST /v1/tools/accept", id: "acceptTool", tag: "operations", errors: []int{404, 409},
		summary: "Accept a changed tool",
		doc:     "For an admin. Agents see and may call the tool again.",
	}, func(ctx context.Context, r *request[acceptToolRequest]) (view.Tool, error) {
		return a.Runtime.AcceptTool(ctx, r.who, r.in.Action, r.in.Digest)
	})
}
