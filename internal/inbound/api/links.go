package api

import (
	"context"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type linkRequest struct {
	Role call.Role `json:"role" enum:"person,auditor,admin" example:"person"`
	Name string    `json:"name,omitempty" is:"name" example:"ana@example.com" doc:"The person's id in the policy, or a label for any other role."`
	TTL  *duration `json:"ttl,omitempty" example:"1h" doc:"How long the link can be used. Without it, 15 minutes."`
}

func (a *api) linkRoutes() {
	route(a, operation{
		route: "POST /v1/links", id: "issueLink", tag: "access", status: http.StatusCreated,
		summary: "Issue a one-time sign-in link",
		doc:     "For an admin. The reply's token is no bearer token: it signs one browser in, at /sign-in/link?key=TOKEN.",
	}, func(ctx context.Context, r *request[linkRequest]) (view.Token, error) {
		link := lifecycle.TokenRequest{Role: r.in.Role, Name: r.in.Name}
		if r.in.TTL != nil {
			if link.TTL = time.Duration(*r.in.TTL); link.TTL == 0 {
				return view.Token{}, invalid(`The field "ttl" is zero. Leave it out for a link that lasts 15 minutes.`)
			}
		}
		return a.Runtime.IssueLink(ctx, r.who, link)
	})
}
