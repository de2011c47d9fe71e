package api

import (
	"context"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

type erasureRequest struct {
	Decisions  []string `json:"decisions,omitempty" doc:"Erase these decisions."`
	Run        string   `json:"run,omitempty" doc:"Erase this run, with its decisions."`
	Target     string   `json:"target,omitempty" example:"cus_4821" doc:"Erase the decisions with this target."`
	Principal  string   `json:"principal,omitempty" doc:"Erase what was done for this person, and their tokens, runs and grants."`
	Mentioning []string `json:"mentioning,omitempty" itemMinLength:"3" doc:"Erase whatever holds one of these values, as a whole word in any letter case."`
	OlderThan  duration `json:"older_than,omitempty" example:"90d" doc:"Only what is at least this old."`
	Everything bool     `json:"everything,omitempty" doc:"Erase all that is older_than, with nothing else named."`
	Reason     string   `json:"reason,omitempty" is:"text" doc:"Why. It is kept for ever, so it may not name what is erased."`
	DryRun     bool     `json:"dry_run,omitempty" doc:"Say what would go, and erase nothing."`
}

type holdRequest struct {
	Decision   string `json:"decision,omitempty" doc:"Hold this decision."`
	Target     string `json:"target,omitempty" is:"text" example:"cus_4821" doc:"Hold the decisions with this target."`
	Principal  string `json:"principal,omitempty" is:"name" doc:"Hold what was done for this person, or voted on by them."`
	Everything bool   `json:"everything,omitempty" doc:"Hold all records."`
	Reason     string `json:"reason" is:"text" example:"Case 2026-114" doc:"Why. It is recorded."`
}

func (a *api) erasureRoutes() {
	route(a, operation{
		route: "POST /v1/erasures", id: "erase", tag: "ledger", errors: []int{404, 409},
		summary: "Erase the bodies of records",
		doc: "For an admin. It takes all that any field selects, with the copies of it, and lists what cannot go yet. " +
			"It reads the whole ledger. Repeating it is safe, and finishes what was interrupted.",
	}, func(ctx context.Context, r *request[erasureRequest]) (view.Erasure, error) {
		in := r.in
		// An empty target, as from a variable that was not set, must not widen the request to everyone.
		switch named := len(in.Decisions)+len(in.Mentioning) > 0 || in.Run+in.Target+in.Principal != ""; {
		case in.Everything && (named || in.OlderThan == 0):
			return view.Erasure{}, invalid(`The field "everything" needs "older_than", and no other selection.`)
		case !in.Everything && !named && in.OlderThan > 0:
			return view.Erasure{}, invalid(`This names only an age. To erase all that is so old, add "everything": true.`)
		}
		return a.Runtime.Erase(ctx, r.who, lifecycle.EraseRequest{
			Decisions: in.Decisions, Run: in.Run, Target: in.Target, Principal: in.Principal, Mentioning: in.Mentioning,
			OlderThan: time.Duration(in.OlderThan), Reason: in.Reason, DryRun: in.DryRun,
		})
	})
	route(a, operation{
		route: "POST /v1/holds", id: "placeHold", tag: "ledger", status: http.StatusCreated, errors: []int{404},
		summary: "Place a legal hold",
		doc:     "For an admin. Nothing that it covers is erased, by request or by age, until it is released.",
	}, func(ctx context.Context, r *request[holdRequest]) (view.Hold, error) {
		return a.Runtime.PlaceHold(ctx, r.who, lifecycle.HoldRequest(r.in))
	})
	route(a, operation{
		route: "GET /v1/holds", id: "listHolds", tag: "ledger",
		summary: "List legal holds",
		doc:     "Those in force, newest first. For an admin or an auditor.",
	}, list(record.HoldID, a.Runtime.Holds))
	route(a, operation{
		route: "DELETE /v1/holds/{id}", id: "releaseHold", tag: "ledger", status: http.StatusNoContent,
		summary: "Release a legal hold",
		doc:     "For an admin.",
	}, func(ctx context.Context, r *request[none]) (none, error) {
		return none{}, a.Runtime.ReleaseHold(ctx, r.who, r.id)
	})
}
