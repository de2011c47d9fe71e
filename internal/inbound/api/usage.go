package api

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const usagePage = 1000

type usageQuery struct {
	GroupBy   string    `json:"group_by,omitempty" pattern:"^[ ,]*((day|agent|run|principal|upstream|model)([ ,]+|$))*$" example:"agent,run" doc:"Any of day, agent, run, principal, upstream and model, joined by commas. The default is agent,principal,model."`
	Agent     string    `json:"agent,omitempty" is:"name" doc:"The agent that called."`
	Run       string    `json:"run,omitempty" is:"name" doc:"A run's id."`
	Principal string    `json:"principal,omitempty" is:"name" doc:"The person that the agent acted for."`
	Upstream  string    `json:"upstream,omitempty" is:"name" doc:"The upstream's name."`
	Model     string    `json:"model,omitempty" is:"name" doc:"The model, as the request named it."`
	Since     time.Time `json:"since,omitzero" doc:"Begun at or after this time."`
	Until     time.Time `json:"until,omitzero" doc:"Begun before this time."`
	paging
}

func (a *api) usageRoutes() {
	route(a, operation{
		route: "GET /v1/usage", id: "listUsage", tag: "operations",
		summary: "Total the calls, tokens and cost of models",
		doc:     "The latest day first, and then the dearest. For an admin or an auditor. A person is shown their agents' calls, and those made on their behalf.",
	}, a.usage)
}

func (a *api) usage(ctx context.Context, r *request[usageQuery]) (page view.Page[view.Usage], err error) {
	in := r.in
	skip, err := strconv.Atoi(cmp.Or(in.Cursor, "0"))
	if err != nil || skip < 0 {
		return page, in.foreign()
	}
	rows, err := a.Runtime.Usage(ctx, r.who, lifecycle.UsageQuery{
		Agent: in.Agent, Run: in.Run, Principal: in.Principal, Upstream: in.Upstream, Model: in.Model, Since: in.Since, Until: in.Until,
		GroupBy: strings.Fields(strings.ReplaceAll(in.GroupBy, ",", " ")),
	})
	if err != nil {
		return page, err
	}
	page.Items = rows[min(skip, len(rows)):]
	if size := min(cmp.Or(in.Limit, usagePage), usagePage); len(page.Items) > size {
		page.Items, page.Next = page.Items[:size], strconv.Itoa(skip+size)
	}
	return page, nil
}
