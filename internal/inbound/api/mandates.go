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

type standingRequest struct {
	Count  int      `json:"count" minimum:"1" example:"5" doc:"The most further calls that it approves."`
	Within duration `json:"within" example:"8h" doc:"How long it lasts."`
	Total  string   `json:"amount,omitempty" pattern:"^([0-9]+([.][0-9]+)?)?$" example:"2000" doc:"The most that their amounts may add up to. The default is count times this call's."`
}

func (s *standingRequest) request() (*lifecycle.StandingRequest, error) {
	if s == nil {
		return nil, nil
	}
	r := &lifecycle.StandingRequest{Count: s.Count, Within: time.Duration(s.Within)}
	if s.Total != "" {
		total, err := call.ParseDecimal(s.Total)
		if err != nil {
			return nil, invalid(`The field "standing.amount" must be a decimal string, such as "2000": %v.`, err)
		}
		r.Total = &total
	}
	return r, nil
}

type deputyRequest struct {
	Deputy string    `json:"deputy" is:"name" example:"ana@example.com" doc:"The person who stands in."`
	From   time.Time `json:"from,omitzero" doc:"When they begin. The default is now."`
	Until  time.Time `json:"until" doc:"When they end, within 90 days from now."`
}

func (a *api) mandateRoutes() {
	route(a, operation{
		route: "POST /v1/deputies", id: "nameDeputy", tag: "access", status: http.StatusCreated,
		summary: "Name a deputy",
		doc:     "For a person. The deputy votes in their place, with their roles and amount limit.",
	}, func(ctx context.Context, r *request[deputyRequest]) (view.Deputy, error) {
		return a.Runtime.NameDeputy(ctx, r.who, lifecycle.DeputyRequest(r.in))
	})
	route(a, operation{
		route: "GET /v1/deputies", id: "listDeputies", tag: "access",
		summary: "List deputies",
		doc:     "Those that a person gave or holds, or all for an admin or an auditor.",
	}, list(record.DeputyID, a.Runtime.Deputies))
	route(a, operation{
		route: "DELETE /v1/deputies/{id}", id: "endDeputy", tag: "access", status: http.StatusNoContent,
		summary: "End a deputyship",
		doc:     "For either person, or an admin.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.EndDeputy(ctx, r.who, r.id)
	})
	route(a, operation{
		route: "GET /v1/standing-approvals", id: "listStandingApprovals", tag: "access",
		summary: "List standing approvals",
		doc:     "A person's own that are in force, or all for an admin or an auditor. A vote gives one.",
	}, list(record.StandingID, a.Runtime.Standings))
	route(a, operation{
		route: "DELETE /v1/standing-approvals/{id}", id: "revokeStandingApproval", tag: "access", status: http.StatusNoContent,
		summary: "Revoke a standing approval",
		doc:     "For its giver, or an admin.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.RevokeStanding(ctx, r.who, r.id)
	})
}
